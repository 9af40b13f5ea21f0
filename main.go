// Usher is a Kubernetes admission server that runs YAML policies.
package main

import (
	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

func main() {
	cli.Main(admission.NewMux(), cli.Name("usher"))
}
