//go:build e2e

package offline_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

func TestCheckAgreesWithTheAPIServer(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, e2e.Path(t, "internal/e2e/testdata/rollout-crd.yaml"))
	// The examples that look up other objects have a test of their own.
	policies := slices.DeleteFunc(glob(t, e2e.Path(t, "examples/policies/*/policy.yaml")), looksUp)
	for _, policy := range append(policies, glob(t, e2e.Path(t, "internal/e2e/offline/testdata/*/policy.yaml"))...) {
		t.Run(filepath.Base(filepath.Dir(policy)), func(t *testing.T) {
			cluster.Install(t, e2e.Options{Policy: policy, Certs: "static"})
			for _, input := range glob(t, filepath.Join(filepath.Dir(policy), "*.yaml")) {
				if input != policy && !strings.HasSuffix(input, ".old.yaml") {
					t.Run(filepath.Base(input), func(t *testing.T) { agree(t, cluster, policy, input) })
				}
			}
		})
	}
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

// agree submits each of a file's objects, in a namespace of the file's own.
func agree(t *testing.T, cluster *e2e.Cluster, policy, input string) {
	kubectl := cluster.NewNamespace(t)
	data, err := os.ReadFile(input)
	require.NoError(t, err)
	text := strings.ReplaceAll(string(data), "namespace: default", "namespace: "+kubectl.Namespace)
	args := []string{"--policy", policy, "--namespace", kubectl.Namespace}
	old := strings.TrimSuffix(input, ".yaml") + ".old.yaml"
	if _, err := os.Stat(old); err == nil {
		store(t, kubectl, old)
		args = append(args, "--old", old)
	}
	documents, results := strings.Split(text, "\n---\n"), checkJSON(t, text, args...).Results
	require.Len(t, results, len(documents))
	admitted := strings.Split("\n"+check(t, text, append(args, "-o=yaml")...), "\n---\n")[1:]

	for i, offline := range results {
		if saved := parse(t, documents[i]); saved.Get("kind").Text() == review.Kind {
			sameVerdict(t, offline, replay(t, kubectl, saved))
			continue
		}
		live := kubectl.In(offline.Object.Namespace).Stdin(documents[i]).Try(t, "apply", "--dry-run=server", "-o=json", "-f", "-")
		sameVerdict(t, offline, live)
		if offline.Verdict == report.Denied || live.ExitCode != 0 {
			continue
		}
		predicted := parse(t, admitted[0])
		admitted = admitted[1:]
		assert.ElementsMatch(t, offline.ChangedBy, changedBy(lastDryRun(t, cluster)), "the audit annotations")

		// No webhook is called in kube-system, so there the prediction gets only the
		// API server's own additions.
		require.NoError(t, predicted.Set("kube-system", "metadata", "namespace"))
		completed := cluster.Apply(t, string(predicted.JSON()), "--dry-run=server", "-o=json")
		if offline.Operation == "UPDATE" { // there the prediction is a new object, which lacks the stored status
			object := parse(t, completed)
			if status := parse(t, live.Stdout).Get("status"); status != nil {
				require.NoError(t, object.Set(status, "status"))
			}
			completed = string(object.JSON())
		}
		assert.JSONEq(t, essence(t, completed), essence(t, live.Stdout))

		if len(offline.ChangedBy) > 0 {
			applyAgain(t, kubectl.In(offline.Object.Namespace), documents[i])
		}
		if offline.Object.Kind == "Namespace" {
			cluster.Apply(t, documents[i])
			account := "/api/v1/namespaces/" + offline.Object.Name + "/serviceaccounts/default"
			e2e.Await(t, account, func() bool { return cluster.Exists(account) })
		}
	}
}

// store applies a file of stored objects, and waits until a claim in it is as bound as it says.
func store(t *testing.T, kubectl e2e.Kubectl, path string) {
	kubectl.Must(t, "apply", "-f", path)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	if strings.Contains(string(data), "phase: Bound") {
		e2e.Await(t, "the claim to be bound", func() bool { return kubectl.Field(t, "pvc", "{.items[*].status.phase}") == "Bound" })
	}
}

// applyAgain wants a manifest that rules change to be stored once, and then to change nothing.
func applyAgain(t *testing.T, kubectl e2e.Kubectl, manifest string) {
	const fields = "-o=jsonpath={.metadata.labels} {.spec} {.data}"
	stored := kubectl.Apply(t, manifest, fields)
	assert.Equal(t, stored, kubectl.Apply(t, manifest, fields), "applied again")
	assert.Equal(t, stored, kubectl.Apply(t, manifest, fields, "--server-side", "--force-conflicts"), "applied again by the server")
	kubectl.Stdin(manifest).Must(t, "delete", "-f", "-", "--wait=false")
}

func sameVerdict(t *testing.T, offline report.Result, live e2e.Result) {
	t.Helper()
	// With no kubelet, an exec that is admitted fails at the next step.
	passed := live.ExitCode == 0 || strings.Contains(live.Stderr, "does not have a host assigned")
	assert.Equal(t, offline.Verdict == report.Admitted, passed, "%s is %s offline; kubectl: %s", offline.Object, offline.Verdict, live.Stderr)
	var warnings []string
	for _, f := range offline.Findings {
		line := f.Rule[strings.Index(f.Rule, "/")+1:] + ": " + f.Text()
		if f.Action == report.Deny {
			assert.Contains(t, live.Stderr, line)
		} else {
			warnings = append(warnings, line)
		}
	}
	fromAPIServer := func(warning string) bool { return strings.Contains(warning, ": deprecated since v") }
	assert.ElementsMatch(t, warnings, slices.DeleteFunc(live.Warnings(), fromAPIServer))
}

func lastDryRun(t *testing.T, cluster *e2e.Cluster) e2e.AuditEvent {
	t.Helper()
	for _, event := range slices.Backward(cluster.Audit(t)) {
		if strings.Contains(event.URI, "dryRun=All") {
			return event
		}
	}
	require.Fail(t, "no dry run was audited")
	return e2e.AuditEvent{}
}

// replay stores the object that a saved request is about, and then sends the request.
func replay(t *testing.T, kubectl e2e.Kubectl, saved *patch.Document) e2e.Result {
	t.Helper()
	req, err := review.Decode(string(saved.JSON()))
	require.NoError(t, err)
	switch {
	case req.Subresource == "scale":
		kubectl.Must(t, "create", "deployment", req.Name, "--image=app:1", "--replicas="+req.OldObject.Get("spec", "replicas").Text())
	case req.Operation == target.Connect:
		kubectl.Apply(t, fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q},"spec":{"containers":[{"name":"app","image":"app:1"}]}}`, req.Name))
	case req.Operation != target.Create:
		kubectl.Apply(t, string(req.OldObject.JSON()))
	}
	return send(t, kubectl, saved)
}

// send makes the API server send a request like a saved one, as a dry run.
func send(t *testing.T, kubectl e2e.Kubectl, saved *patch.Document) e2e.Result {
	t.Helper()
	req, err := review.Decode(string(saved.JSON()))
	require.NoError(t, err)
	user := kubectl.As(req.User(), append(req.Groups(), "system:masters")...).Stdin(string(req.Object.JSON()))
	resource := req.Resource.Resource + "." + req.Resource.Group
	switch req.Operation {
	case target.Connect:
		path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/%s?stdout=true&command=sh", req.Namespace, req.Name, req.Subresource)
		return user.Try(t, "create", "--raw", path, "-f", "-")
	case target.Create:
		return user.Try(t, "create", "-f", "-", "--dry-run=server")
	case target.Delete:
		return user.Try(t, "delete", resource, req.Name, "--dry-run=server")
	}
	// A patch keeps what the API server has added to the stored object.
	change, err := jsonpatch.CreateMergePatch(req.OldObject.JSON(), req.Object.JSON())
	require.NoError(t, err)
	return user.Try(t, "patch", resource, req.Name, "--subresource="+req.Subresource, "--type=merge", "-p", string(change), "--dry-run=server")
}

func parse(t *testing.T, text string) *patch.Document {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	document, err := patch.Parse(data)
	require.NoError(t, err)
	return document
}

// essence is an object without what differs from one dry run to the next, and
// without the list items that built-in admission puts before or after the rules'.
func essence(t *testing.T, text string) string {
	t.Helper()
	object := parse(t, text)
	object.Get("metadata").RemoveFunc(func(field *patch.Document) bool {
		return !slices.Contains([]string{"name", "labels", "annotations"}, field.Name())
	})
	prune(object)
	return string(object.JSON())
}

func prune(value *patch.Document) {
	for _, member := range value.Members() {
		prune(member)
	}
	for _, item := range value.Items() {
		prune(item)
	}
	value.RemoveFunc(func(child *patch.Document) bool {
		id := cmp.Or(child.Get("name").Text(), child.Get("key").Text())
		return strings.HasPrefix(id, "kube-api-access-") || strings.HasPrefix(id, "node.kubernetes.io/") ||
			strings.HasSuffix(child.Name(), "controller-uid") || strings.HasSuffix(child.Name(), "/last-applied-configuration")
	})
}
