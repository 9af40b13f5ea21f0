//go:build e2e

package lifecycle

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

func TestTheReferencesExampleAsksTheClusterInEveryModeOfCertificates(t *testing.T) {
	t.Parallel()
	cluster, binary := e2e.Start(t), e2e.Build(t, "./examples/references")
	ingress, roles := e2e.Path(t, "examples/references/testdata/ingress.yaml"), e2e.Path(t, "examples/references/testdata/roles.yaml")
	const mayNotRead = `is "shop-tls", a Secret that bob may not read`

	for _, certs := range []string{"self", "static", "cert-manager"} {
		t.Run(certs, func(t *testing.T) {
			options := e2e.Options{Binary: binary, Certs: certs, ManifestArgs: []string{"--name=" + certs}}
			s := &site{Cluster: cluster, install: cluster.Prepare(t, options), apps: cluster.NewNamespace(t)}
			switch certs {
			case "cert-manager":
				s.applyWithCertManager(t)
			case "static":
				s.install.InjectCertificates(t)
				fallthrough
			default:
				s.apply(t)
			}
			s.startReplicas(t, 1)
			s.apps.Must(t, "apply", "-f", roles)
			alice, bob := s.apps.As("alice"), s.apps.As("bob")
			awaitRefusal := func(user e2e.Kubectl, text string) {
				t.Helper()
				e2e.Await(t, text, func() bool {
					return strings.Contains(user.Try(t, "create", "--dry-run=server", "-f", ingress).Stderr, text)
				})
			}

			awaitRefusal(bob, mayNotRead)
			e2e.Await(t, "alice's right", func() bool { return alice.Try(t, "create", "-f", ingress).ExitCode == 0 })
			bob.Must(t, "label", "ingress/shop", "team=shop")
			assert.Contains(t, bob.Refused(t, "patch", "ingress/shop", "--type=json", `--patch=[{"op":"add","path":"/spec/tls/0/hosts/-","value":"bob.example.com"}]`), mayNotRead)
			bob.Must(t, "delete", "ingress/shop")
			server := s.apps.As("system:serviceaccount:" + certs + "-system:" + certs)
			assert.Equal(t, "no\n", server.Try(t, "auth", "can-i", "get", "secret/shop-tls").Stdout)

			s.Must(t, "patch", "clusterrole", certs, "--type=json", `--patch=[{"op":"remove","path":"/rules/-1"}]`)
			awaitRefusal(alice, "the right to create subjectaccessreviews.authorization.k8s.io is missing")
			s.install.Replicas()[0].AwaitLog(t, "subjectaccessreviews.authorization.k8s.io is missing")
			if certs == "self" {
				e2e.Await(t, "status to report it", func() bool {
					status := cluster.Usher(t, "status", "--install", certs+"-system/"+certs)
					return status.ExitCode == 1 && strings.Contains(status.Stdout, "may not create subjectaccessreviews")
				})
			}
		})
	}

	t.Run("check --cluster", func(t *testing.T) {
		apps := cluster.NewNamespace(t)
		check := func(kubeconfig, user string) e2e.Result {
			return e2e.Try(t, binary, "check", ingress, "--cluster", "--kubeconfig", kubeconfig, "--namespace", apps.Namespace, "--user", user)
		}
		apps.Must(t, "apply", "-f", roles)
		e2e.Await(t, "alice's right", func() bool { return check(cluster.Kubeconfig(), "alice").ExitCode == 0 })
		assert.Contains(t, check(cluster.Kubeconfig(), "bob").Stdout, mayNotRead)

		cluster.Must(t, "create", "clusterrolebinding", "carol", "--clusterrole=view", "--user=carol")
		e2e.Await(t, "a user who may not ask to be told so", func() bool {
			result := check(cluster.KubeconfigAs(t, "carol"), "alice")
			return result.ExitCode == 2 && strings.Contains(result.Stdout+result.Stderr, "the right to create subjectaccessreviews")
		})
	})
}
