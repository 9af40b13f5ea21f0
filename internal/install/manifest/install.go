// Package manifest describes how a program is installed in a cluster: as YAML
// files for kubectl, and as the two webhook configurations that a managing
// server keeps up to date.
package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/kube/image"
)

// Certs says where an install's certificates come from.
type Certs string

// The sources of certificates.
const (
	Self        Certs = "self"         // the server makes and renews them
	Static      Certs = "static"       // the certs command made them
	CertManager Certs = "cert-manager" // cert-manager makes and renews them
)

// An Install is one program in one namespace.
type Install struct {
	// Name is that of the Deployment, Service, ServiceAccount, RBAC objects,
	// Lease and both webhook configurations.
	Name      string
	Namespace string
	Image     string
	Certs     Certs
	Register  Registrar
	// Program is the name of the command, which is also what its server takes Name to be unless told.
	Program string
	Network Network
	// Excluded are namespaces that no entry covers, beside the install's own.
	Excluded Namespaces
	Audit    Audit
	// Args follow the container's own arguments.
	Args []string
	// OwnFlags are the names of all the program's own flags.
	OwnFlags []string
	Rights   Rights
}

// FlagPrefix goes before a built-in flag whose name a program has taken for a flag of its own.
const FlagPrefix = "usher-"

// yieldFlags renames the built-in flags in a template's list of arguments.
func (in Install) yieldFlags(template string) string {
	return regexp.MustCompile(`- --[a-z-]+`).ReplaceAllStringFunc(template, func(item string) string {
		if name := strings.TrimPrefix(item, "- --"); slices.Contains(in.OwnFlags, name) {
			return "- --" + FlagPrefix + name
		}
		return item
	})
}

// SecretName is the name of the Secret that holds the certificates.
func (in Install) SecretName() string { return in.Name + "-tls" }

// PolicyName is the name of the ConfigMap that holds the policy.
func (in Install) PolicyName() string { return in.Name + "-policy" }

// StateName is the name of the Secret in which replicas agree on the policy in force.
func (in Install) StateName() string { return in.Name + "-state" }

func (in Install) program() string { return cmp.Or(in.Program, in.Name) }

// managed reports whether the server keeps its webhook configurations itself.
func (in Install) managed() bool { return in.Certs != Static }

// unexpanded keeps an argument from the kubelet, which would expand a $(NAME), and halves $$.
func unexpanded(arg string) string { return strings.ReplaceAll(arg, "$", "$$") }

// moreArgs returns Args as lines of a list.
func (in Install) moreArgs() string {
	var lines []string
	for _, arg := range in.Args {
		lines = append(lines, "- "+scalar(unexpanded(arg)))
	}
	return strings.Join(lines, "\n            ")
}

func (in Install) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": in.Name}
}

// CheckName reports why an install cannot have this name.
func CheckName(name string) error {
	if problems := validation.IsDNS1035Label(name); len(problems) > 0 {
		return fmt.Errorf("the name %q cannot be a Service's: %s", name, problems[0])
	}
	return nil
}

func (in Install) validate() error {
	if err := cmp.Or(CheckName(in.Name), CheckName(in.program()), checkNamespace(in.Namespace), in.Network.validate(), in.Audit.validate(in.Certs)); err != nil {
		return err
	}
	if in.Namespace == "default" || strings.HasPrefix(in.Namespace, "kube-") {
		return fmt.Errorf("the namespace %q is Kubernetes' own, and an install restricts its namespace and deletes it on removal; use one such as %s-system", in.Namespace, in.Name)
	}
	if _, err := image.Parse(in.Image); err != nil {
		return fmt.Errorf("the image %q is not a reference such as registry.example.com/%s:1.0", in.Image, in.program())
	}
	switch in.Certs {
	case Self, Static, CertManager:
		return in.Register.validate(in.Certs)
	}
	return fmt.Errorf("certificates cannot come from %q; use %s, %s or %s", in.Certs, Self, Static, CertManager)
}
