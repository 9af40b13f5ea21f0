//go:build e2e

package offline_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/review"
)

const objectsSuffix = ".objects.yaml"

// looksUp reports whether an example's cases have objects for its rules to look up.
func looksUp(policy string) bool {
	found, _ := filepath.Glob(filepath.Join(filepath.Dir(policy), "*"+objectsSuffix))
	return len(found) > 0
}

func TestFilesTheClusterAndTheServerAgreeOnLookUps(t *testing.T) {
	cluster := e2e.Shared(t)
	var policies []string
	for _, policy := range glob(t, e2e.Path(t, "examples/policies/*/policy.yaml")) {
		if looksUp(policy) {
			policies = append(policies, read(t, policy))
		}
	}
	require.GreaterOrEqual(t, len(policies), 7)
	policy := write(t, "policy.yaml", strings.Join(policies, "---\n"))
	cluster.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: platform}}") // for the Role that the manifests put there
	cluster.Install(t, e2e.Options{Policy: policy, Certs: "static"})

	for _, objects := range glob(t, e2e.Path(t, "examples/policies/*/*"+objectsSuffix)) {
		name := strings.TrimSuffix(objects, objectsSuffix)
		t.Run(filepath.Base(filepath.Dir(name))+"/"+filepath.Base(name), func(t *testing.T) {
			kubectl := cluster.NewNamespace(t)
			storeAll(t, cluster, kubectl, read(t, objects))
			text := strings.ReplaceAll(read(t, name+".yaml"), "namespace: default", "namespace: "+kubectl.Namespace)
			args := []string{"--policy", policy, "--namespace", kubectl.Namespace}
			fromFiles := checkJSON(t, text, append(args, "--objects", objects)...).Results
			fromCluster := checkJSON(t, text, append(args, "--cluster", "--kubeconfig", cluster.Kubeconfig(), "--explain")...).Results
			for i := range fromCluster {
				explained := slices.ContainsFunc(fromCluster[i].Explanation, func(s report.Stage) bool { return s.Title == "Other objects that rules looked up" })
				assert.True(t, explained || i > 0, "a later object may be one that the rule does not select")
				fromCluster[i].Explanation = nil
			}
			assert.Equal(t, fromFiles, fromCluster)

			for i, document := range strings.Split(text, "\n---\n") {
				offline, live := fromFiles[i], e2e.Result{}
				// The server's lists can lag a moment behind what was just stored.
				e2e.Await(t, "the server's findings on "+offline.Object.String(), func() bool {
					live = submit(t, kubectl.In(offline.Object.Namespace), document)
					return !slices.ContainsFunc(offline.Findings, func(f report.Finding) bool { return !strings.Contains(live.Stderr, f.Text()) })
				})
				sameVerdict(t, offline, live)
				for _, f := range offline.Findings {
					if _, elsewhere, found := strings.Cut(f.Others, "/"); found {
						assert.NotContains(t, live.Stderr, elsewhere, "a reply names no object of another namespace")
					}
				}
				if len(offline.ChangedBy) > 0 {
					admitted := parse(t, check(t, document, append(args, "--objects", objects, "-o=yaml")...))
					assert.JSONEq(t, string(admitted.Get("metadata", "labels").JSON()), string(parse(t, live.Stdout).Get("metadata", "labels").JSON()))
				}
			}
		})
	}
}

// storeAll applies objects, and deletes all but the Namespaces when the test ends.
func storeAll(t *testing.T, cluster *e2e.Cluster, kubectl e2e.Kubectl, objects string) {
	for document := range strings.SplitSeq(objects, "\n---\n") {
		object, in := parse(t, document), kubectl.Stdin(document)
		if object.Get("metadata", "namespace") != nil {
			in = in.In("")
		}
		in.Must(t, "apply", "-f", "-")
		if object.Get("kind").Text() != "Namespace" {
			t.Cleanup(func() { in.Must(t, "delete", "-f", "-", "--wait=false") })
			continue
		}
		account := "/api/v1/namespaces/" + object.Get("metadata", "name").Text() + "/serviceaccounts/default"
		e2e.Await(t, account, func() bool { return cluster.Exists(account) })
	}
}

// submit tries an object, or the request that a saved review stands for.
func submit(t *testing.T, kubectl e2e.Kubectl, document string) e2e.Result {
	saved := parse(t, document)
	if saved.Get("kind").Text() != review.Kind {
		return kubectl.Stdin(document).Try(t, "apply", "--dry-run=server", "-o=json", "-f", "-")
	}
	return send(t, kubectl, saved)
}
