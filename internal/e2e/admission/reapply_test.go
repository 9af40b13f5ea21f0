//go:build e2e

package admission_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

// A namespace goes from one policy to the next by its label.
func stages() string {
	const rules = `namespaceSelector: {matchLabels: {stage: %[1]s}}
name: %[1]s
rules:
  - {name: probe, match: {kinds: [Secret]}, deny: %[1]s is in force}
  - {name: spot, match: {kinds: [Deployment]}, append: [{path: $pod.spec.tolerations, value: {key: spot, operator: Exists}}]}
  - {name: mirror, match: {kinds: [Deployment]}, rewriteImages: [{from: docker.io, to: mirror.example.com/hub}]}
  - {name: proxy, match: {kinds: [Deployment]}, inject: {sidecars: [{name: proxy, image: "envoy:1"}]}}
  - {name: pool, match: {kinds: [Job]}, append: [{path: $pod.spec.tolerations, value: {key: pool, value: %[1]s}}]}
  - {name: job-mirror, match: {kinds: [Job]}, rewriteImages: [{from: docker.io, to: %[1]s.example.com}]}
`
	return fmt.Sprintf(rules, "first") + "---\n" + header + fmt.Sprintf(rules, "second") +
		"  - {name: team, match: {kinds: [Deployment]}, default: [{path: $pod.metadata.labels.team, value: a}]}\n"
}

func TestAnUnchangedManifestAppliesAfterThePolicyHasChanged(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.Install(t, e2e.Options{Policy: writePolicy(t, stages())})
	spec := "tolerations: [{key: own, operator: Exists}], " + app("redis:7", "")
	workloads := deployment("own", 0, spec) + "\n" + deployment("plain", 0, app("example.com/app:1", ""))
	manifests := workloads + "\n" + job("once", "", "", spec)
	for _, flag := range []string{"--server-side=false", "--server-side=true"} {
		kubectl := cluster.NewNamespace(t, "stage=first")
		templates := func() string {
			return kubectl.Must(t, "get", "deployments,jobs", "-o=jsonpath={.items[*].spec.template}")
		}
		kubectl.Apply(t, manifests, flag)
		stored := templates()
		kubectl.Must(t, "label", "namespace", kubectl.Namespace, "stage=second", "--overwrite")
		e2e.Await(t, "the second policy", func() bool {
			return strings.Contains(kubectl.Try(t, "create", "secret", "generic", "probe", "--dry-run=server").Stderr, "second is in force")
		})

		kubectl.Apply(t, manifests, flag)
		assert.Equal(t, stored, templates(), flag)
		kubectl.Stdin(workloads).Must(t, "replace", "-f", "-")
		assert.Equal(t, stored, templates(), "replace")

		kubectl.Apply(t, deployment("own", 0, strings.Replace(spec, "redis:7", "redis:8", 1)))
		assert.Equal(t, "a mirror.example.com/hub/library/redis:8",
			kubectl.Field(t, "deployment/own", "{.spec.template.metadata.labels.team} {.spec.template.spec.containers[0].image}"), "a real change gets the new rule")
	}
}

func TestAPodsOwnProfileStaysUnderADefault(t *testing.T) {
	cluster := e2e.Shared(t)
	var policies []string
	owners := map[string]string{"of-pod": "$pod.spec", "of-container": "$container"}
	for name, owner := range owners {
		policies = append(policies, policyFor(name, fmt.Sprintf(`[{name: profiles, match: {kinds: [Pod, Deployment]}, default: [
  {path: %[1]s.securityContext.seccompProfile.type, value: RuntimeDefault}, {path: %[1]s.securityContext.appArmorProfile.type, value: RuntimeDefault}]}]`, owner)))
	}
	cluster.Install(t, e2e.Options{Policy: writePolicy(t, strings.Join(policies, "---\n"+header))})
	const (
		containers = `containers: [{name: app, image: "a:1"}, {name: other, image: "a:1"}]`
		chosen     = `annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/p, container.seccomp.security.alpha.kubernetes.io/app: localhost/p,
  container.apparmor.security.beta.kubernetes.io/app: localhost/p}`
	)
	for name := range owners {
		kubectl := cluster.NewNamespace(t, name+"=enforced")
		kubectl.Apply(t, pod("web", chosen, containers)+"\n"+strings.Replace(deployment("web", 1, containers), "template: {metadata: {", "template: {metadata: {"+chosen+", ", 1))
		for _, made := range awaitPods(t, kubectl, "", 2) {
			own := made.Spec.Containers[0].SecurityContext
			assert.EqualValues(t, "Localhost", own.AppArmorProfile.Type, name)
			assert.Nil(t, own.SeccompProfile, name)
			assert.Nil(t, made.Spec.SecurityContext.SeccompProfile, name)
			others := made.Spec.SecurityContext.AppArmorProfile
			if name == "of-container" {
				others = made.Spec.Containers[1].SecurityContext.AppArmorProfile
			}
			assert.EqualValues(t, "RuntimeDefault", others.Type, name)
		}
	}
}
