package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/usher/usher/internal/engine/dispatch"
)

// Registrar says who puts the policy's entries into the webhook configurations.
type Registrar string

// The registrars. The zero value is the manifests.
const (
	ByManifests Registrar = "manifests"
	ByServer    Registrar = "server"
)

// RegisterAnnotation is on the Deployment when the server registers. The Deployment is applied
// before the configurations, so a running server learns in time that they are about to lose their entries.
const RegisterAnnotation = "usher.internal/register"

// DefaultRegistrar is the server wherever it can be. But a folder of earlier manifests keeps its registrar,
// since a switch with no replica alive drops the entries. The folder may be empty.
func DefaultRegistrar(certs Certs, folder string) Registrar {
	earlier, err := os.ReadFile(filepath.Join(folder, "50-deployment.yaml"))
	if certs == Static || folder != "" && err == nil && !bytes.Contains(earlier, []byte(RegisterAnnotation)) {
		return ByManifests
	}
	return ByServer
}

func (r Registrar) validate(certs Certs) error {
	switch {
	case r != "" && r != ByManifests && r != ByServer:
		return fmt.Errorf("the webhooks cannot be registered by %q; use %s or %s", r, ByManifests, ByServer)
	case r == ByServer && certs == Static:
		return fmt.Errorf("with static certificates the server may not write its webhook configurations; --register %s needs --certs %s or %s", ByServer, Self, CertManager)
	}
	return nil
}

// configurationsYAML returns both configurations, as they are to be applied.
func (in Install) configurationsYAML(webhooks []*dispatch.Webhook) (string, error) {
	if in.Register == ByServer {
		webhooks = nil
	}
	mutating, validating := Webhooks(in, webhooks)
	if in.Register == ByServer {
		// The server adds it. A platform may own that field, and then a server-side apply of it would conflict.
		mutating.Webhooks[0].NamespaceSelector = nil
	}
	first, firstErr := toYAML(mutating)
	second, secondErr := toYAML(validating)
	if in.Register == ByServer {
		// `kubectl replace` empties one after the other. A check must not outlive the mutation that it counts on.
		first, second = second, first
	}
	return first + "---\n" + second, errors.Join(firstErr, secondErr)
}
