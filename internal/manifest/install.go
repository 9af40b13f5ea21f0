// Package manifest describes how a program is installed in a cluster: as YAML
// files for kubectl, and as the two webhook configurations that a managing
// server keeps up to date.
package manifest

import (
	"fmt"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation"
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
}

// SecretName is the name of the Secret that holds the certificates.
func (in Install) SecretName() string { return in.Name + "-tls" }

func (in Install) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": in.Name}
}

func (in Install) validate() error {
	if problems := validation.IsDNS1035Label(in.Name); len(problems) > 0 {
		return fmt.Errorf("the name %q cannot be a Service's: %s", in.Name, problems[0])
	}
	if problems := validation.IsDNS1123Label(in.Namespace); len(problems) > 0 {
		return fmt.Errorf("the namespace %q is not valid: %s", in.Namespace, problems[0])
	}
	if in.Namespace == "default" || strings.HasPrefix(in.Namespace, "kube-") {
		return fmt.Errorf("the namespace %q is Kubernetes' own, and an install restricts its namespace and deletes it on removal; use one such as %s-system", in.Namespace, in.Name)
	}
	if _, err := reference.ParseNormalizedNamed(in.Image); err != nil {
		return fmt.Errorf("the image %q is not a reference such as registry.example.com/%s:1.0", in.Image, in.Name)
	}
	switch in.Certs {
	case Self, Static, CertManager:
		return nil
	}
	return fmt.Errorf("certificates cannot come from %q; use %s, %s or %s", in.Certs, Self, Static, CertManager)
}
