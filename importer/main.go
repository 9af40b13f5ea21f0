// Usher-import converts the policies of Kyverno, Gatekeeper and Kubernetes to Usher's. README.md says how it is built.
package main

import (
	"os"

	"github.com/usher/usher/importer/internal/command"
)

func main() { os.Exit(command.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
