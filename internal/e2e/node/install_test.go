//go:build e2e

package node

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// An install runs in the namespace NAME-system until the test ends. Its policy gives each Pod
// a memory limit of 256Mi, in the namespaces that have the label NAME=enabled.
type install struct {
	name, manifests string
	home            e2e.Kubectl
	// keepsLastPolicy is false with static certificates, since that server does not talk to the cluster.
	keepsLastPolicy bool
}

func TestEachInstallServesOnRealNodes(t *testing.T) {
	namedCluster(t)
	for name, test := range map[string]struct {
		install func(*testing.T) install
		more    map[string]func(*testing.T, e2e.Kubectl)
	}{
		"deploy": {fromDeploy, map[string]func(*testing.T, e2e.Kubectl){"a Job ends with its sidecar": jobEndsWithItsSidecar}},
		"static": {withStaticCertificates, nil},
		"chart":  {fromTheChart, map[string]func(*testing.T, e2e.Kubectl){"debug": debug, "exec": exec, "resize": resize}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := test.install(t)
			apps := in.await(t)
			assert.Subset(t, in.inTheWay(t), []string{
				"deployment.apps/" + in.name, "validatingwebhookconfiguration.admissionregistration.k8s.io/" + in.name,
				"namespace/" + in.home.Namespace, "namespace/" + apps.Namespace,
			}, "a second run would be refused")
			t.Run("a rolling restart fails no write", func(t *testing.T) { in.restartUnderLoad(t, apps) })
			t.Run("status follows the Pods and the Service", in.statusFollowsFaults)
			for name, run := range test.more {
				t.Run(name, func(t *testing.T) { run(t, apps) })
			}
		})
	}
}

// inTheWay lists the objects that the install would overwrite, and the namespaces that its policy would cover.
func (in install) inTheWay(t *testing.T) []string {
	t.Helper()
	cluster := namedCluster(t)
	found := cluster.Stdin(in.manifests).Must(t, "get", "-f", "-", "--ignore-not-found", "-o=name") +
		cluster.Must(t, "get", "namespace", in.home.Namespace, "--ignore-not-found", "-o=name") +
		cluster.Must(t, "get", "namespaces", "--selector", in.name+"=enabled", "-o=name")
	return slices.Compact(slices.Sorted(strings.FieldsSeq(found)))
}

// prepare stops the test if anything is in the install's way. Otherwise remove runs when the test ends, and must leave nothing.
func prepare(t *testing.T, name, manifests string, remove func()) install {
	t.Helper()
	in := install{name, manifests, namedCluster(t).In(name + "-system"), strings.Contains(manifests, "- --manage\n")}
	require.Empty(t, in.inTheWay(t), "the install %s would overwrite or affect these objects in %s, so it is not made", name, contextName())
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(in.home.Try(t, "get", "pods,events").Stdout)
			t.Log(in.home.Try(t, "logs", "--selector=app.kubernetes.io/name="+name, "--prefix", "--tail=40").Stdout)
		}
		remove()
		e2e.Await(t, "the last objects of "+name+" to go", func() bool { return len(in.inTheWay(t)) == 0 })
	})
	return in
}

func applyFolder(t *testing.T, name, dir string) install {
	t.Helper()
	cluster := namedCluster(t)
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	require.NoError(t, err)
	var manifests []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		manifests = append(manifests, string(text))
	}
	in := prepare(t, name, strings.Join(manifests, "\n---\n"), func() {
		cluster.Must(t, "delete", "-f", dir, "--ignore-not-found", timeout()) // a server removes some of these itself
	})
	assert.Empty(t, cluster.Try(t, "apply", "-f", dir).Stderr)
	return in
}

// fromDeploy changes nothing in deploy/ unless another image is named.
func fromDeploy(t *testing.T) install {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(e2e.Path(t, "deploy"))))
	path := filepath.Join(dir, "50-deployment.yaml")
	deployment, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(deployment), defaultImage, image(), 1)), 0o600))
	return applyFolder(t, "usher", dir)
}

func writePolicy(t *testing.T, name, moreRules string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `apiVersion: usher.internal/v1
kind: Policy
namespaceSelector: {matchLabels: {%s: enabled}}
rules:
  - {name: default-memory, defaultResources: {limits: {memory: 256Mi}}}
  - {name: memory, requireResources: {limits: [memory], max: {memory: 8Gi}}}
%s`, name, moreRules), 0o600))
	return path
}

func withStaticCertificates(t *testing.T) install {
	const name = "usher-test-static"
	usher, dir := e2e.Build(t, "."), t.TempDir()
	e2e.Command(t, usher, "manifests", "--certs=static", "--name", name, "--image", image(), "--policy", writePolicy(t, name, ""), "--out", dir)
	e2e.Command(t, usher, "certs", "--inject", dir)
	return applyFolder(t, name, dir)
}

func fromTheChart(t *testing.T) install {
	const name = "usher-test-chart"
	cluster := namedCluster(t)
	helm := func(command string, args ...string) string {
		return e2e.Command(t, "helm", slices.Concat([]string{command, name, "--kube-context", contextName(), "--namespace", name + "-system"}, args)...)
	}
	reference := regexp.MustCompile(`^(.*?)(?::([^:/@]+))?(?:@(.*))?$`).FindStringSubmatch(image())
	chart := []string{
		e2e.Path(t, "deploy", "chart"), "--set-file=policy=" + writePolicy(t, name, verdictRules),
		fmt.Sprintf("--set-string=image.repository=%s,image.tag=%s,image.digest=%s", reference[1], reference[2], reference[3]),
	}
	in := prepare(t, name, helm("template", chart...), func() {
		helm("uninstall", "--ignore-not-found")
		cluster.Must(t, "delete", "namespace", name+"-system", "--ignore-not-found", timeout())
	})
	helm("install", append(chart, "--create-namespace")...)
	return in
}

// await requires two ready replicas, and returns a new namespace in which their policy is in force.
func (in install) await(t *testing.T) e2e.Kubectl {
	t.Helper()
	awaitField(t, in.home, "deployment/"+in.name, "{.status.readyReplicas}", "2")
	apps := newNamespace(t, in.name+"=enabled")
	try := func(resources string) e2e.Result {
		return apps.Stdin(gatedPod(resources)).Try(t, "create", "-f", "-", "--dry-run=server", printLimit)
	}
	e2e.Await(t, "the policy to be in force", func() bool {
		return try("{}").Stdout == "256Mi\n" && strings.Contains(try("{limits: {memory: 9Gi}}").Stderr, "must be at most 8Gi")
	})
	return apps
}
