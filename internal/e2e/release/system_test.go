//go:build e2e

package release

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

const certificates = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: certificates.cert-manager.io}, spec: {
  group: cert-manager.io, scope: Namespaced, names: {plural: certificates, kind: Certificate},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`

func TestAHandlersCustomKindsAreCoveredInEveryNamespace(t *testing.T) {
	cluster, binary := e2e.Shared(t), e2e.Build(t, "./internal/e2e/release/testdata/system")
	cluster.ApplyCRDs(t, e2e.Path(t, "examples/memcached/crd.yaml"))
	cluster.Apply(t, certificates)
	e2e.Await(t, "Certificates to be served", func() bool { return cluster.Exists("/apis/cert-manager.io/v1/certificates") })
	install := cluster.Install(t, e2e.Options{Binary: binary, ManifestArgs: []string{"--exclude-namespace=kube-node-lease"}})
	own := install.Namespace
	object := func(kind, namespace, metadata string) string {
		return fmt.Sprintf("{apiVersion: %s, metadata: {name: a, namespace: %s, %s}}", kind, namespace, metadata)
	}
	const memcached, certificate = "cache.my.domain/v1, kind: Memcached", "cert-manager.io/v1, kind: Certificate"
	for _, c := range []struct {
		kind, namespace, label string
		refused                bool
	}{
		{memcached, own, "named", true},
		{memcached, "kube-system", "named", true},
		{memcached, "default", "wildcard", true},
		{memcached, own, "wildcard", false},
		{"v1, kind: ConfigMap", "kube-system", "wildcard", false},
		{certificate, "kube-system", "named", true},
		{certificate, own, "named", false},
		{memcached, "kube-node-lease", "named", false},
	} {
		manifest := object(c.kind, c.namespace, "labels: {"+c.label+": x}")
		result := cluster.Stdin(manifest).Try(t, "create", "-f", "-", "--dry-run=server")
		assert.Equal(t, c.refused, result.ExitCode != 0, "%s\n%s", manifest, result.Stderr)
		assert.Equal(t, c.refused, strings.Contains(result.Stderr, "must not be set"), "%s\n%s", manifest, result.Stderr)
		if c.namespace != "kube-node-lease" { // check is not told what an install excludes
			check := exec.Command(binary, "check", "-")
			check.Stdin = strings.NewReader(manifest)
			report, _ := check.CombinedOutput()
			assert.Equal(t, c.refused, strings.Contains(string(report), "must not be set"), "%s\n%s", manifest, report)
		}
	}

	cluster.Apply(t, object(memcached, own, "finalizers: [example.com/a]"))
	install.Replicas()[0].Kill()
	kubectl := cluster.In(own)
	assert.Contains(t, kubectl.Refused(t, "label", "memcached/a", "b=c"), "failed calling webhook")
	kubectl.Must(t, "delete", "memcached/a", "--wait=false")
	kubectl.Must(t, "patch", "memcached/a", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	kubectl.Must(t, "wait", "--for=delete", "memcached/a")
}
