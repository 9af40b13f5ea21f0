//go:build e2e

// Package e2e_test compares conversions with the policies that they were made from, on a real API server.
package e2e_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/importer/internal/cel"
	"github.com/usher/usher/importer/internal/cel/celtest"
	"github.com/usher/usher/importer/internal/importtest"
	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/target"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// A sample is an entry of testdata/policies.yaml.
type sample struct {
	Kind       string                                            `json:"kind"`
	Operation  registration.OperationType                        `json:"operation"`
	Check      string                                            `json:"check"`
	Spec       registration.ValidatingAdmissionPolicySpec        `json:"spec"`
	Binding    registration.ValidatingAdmissionPolicyBindingSpec `json:"binding"`
	Namespaces []map[string]string                               `json:"namespaces"`
	Stored     map[string]string                                 `json:"stored"`
}

func (s sample) target() target.Target {
	return target.Of(celtest.New(0).Of(s.Kind)["apiVersion"].(string), s.Kind)
}

func (s sample) path(namespace string) string {
	kind, root := s.target(), "/apis/"
	if kind.Group == "" {
		root = "/api/"
	}
	return root + kind.APIVersion() + "/namespaces/" + namespace + "/" + kind.Resource
}

// documents are the policy and its binding.
func (s sample) documents(t *testing.T, name string) string {
	kind, spec, binding := s.target(), s.Spec.DeepCopy(), s.Binding.DeepCopy()
	spec.MatchConstraints = cmp.Or(spec.MatchConstraints, &registration.MatchResources{})
	spec.MatchConstraints.ResourceRules = []registration.NamedRuleWithOperations{{RuleWithOperations: registration.RuleWithOperations{
		Operations: []registration.OperationType{cmp.Or(s.Operation, registration.Create)},
		Rule:       registration.Rule{APIGroups: []string{kind.Group}, APIVersions: []string{kind.Version}, Resources: []string{kind.Resource}},
	}}}
	spec.Validations = []registration.Validation{{Expression: s.Check}}
	binding.MatchResources = cmp.Or(binding.MatchResources, &registration.MatchResources{})
	binding.MatchResources.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"sample": name}}
	binding.PolicyName, binding.ValidationActions = name, []registration.ValidationAction{registration.Deny}
	const form = "---\n" + `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": %q, "metadata": {"name": %q}, "spec": %s}` + "\n"
	return fmt.Sprintf(form, "ValidatingAdmissionPolicy", name, celtest.JSON(t, spec)) + fmt.Sprintf(form, "ValidatingAdmissionPolicyBinding", name, celtest.JSON(t, binding))
}

type request struct{ sample, method, path, body string }

// prepare makes the sample's namespaces and stored objects, and returns the requests to judge.
func (s sample) prepare(t *testing.T, c *e2e.Cluster, g celtest.Generator, name string, count int) (requests []request) {
	create := func(path string, object celtest.Object) {
		_, err := c.Request(http.MethodPost, path, celtest.JSON(t, object))
		require.NoError(t, err)
	}
	if s.Namespaces == nil {
		s.Namespaces = []map[string]string{{}}
	}
	for i, labels := range s.Namespaces {
		labels["sample"] = name
		create("/api/v1/namespaces", celtest.Object{"metadata": celtest.Object{"name": fmt.Sprint(name, "-", i), "labels": labels}})
	}
	if s.Stored != nil {
		create("/api/v1/namespaces/"+name+"-0/configmaps", celtest.Object{"metadata": celtest.Object{"name": "own"}, "data": s.Stored})
	}
	for i := range count {
		object := g.Of(s.Kind)
		r := request{sample: name, method: http.MethodPost, path: s.path(fmt.Sprint(name, "-", i%len(s.Namespaces)))}
		if s.Operation != "" {
			old, own := g.Of(s.Kind), fmt.Sprint("stored-", i)
			old["metadata"].(celtest.Object)["name"], object["metadata"].(celtest.Object)["name"] = own, own
			create(r.path, old)
			r.method, r.path = http.MethodPut, r.path+"/"+own
		}
		if r.body = celtest.JSON(t, object); s.Operation == registration.Delete {
			r.method, r.body = http.MethodDelete, ""
		}
		requests = append(requests, r)
	}
	return requests
}

// refused fails the test for any other error than one that names the judge.
func (r request) refused(t *testing.T, c *e2e.Cluster, judge string) bool {
	_, err := c.Request(r.method, r.path+"?dryRun=All", r.body)
	if err != nil {
		require.ErrorContains(t, err, judge, "%+v", r)
		require.NotContains(t, err.Error(), "compilation")
	}
	return err != nil
}

func TestSameVerdictsAsTheAPIServer(t *testing.T) {
	const perSample = 40
	var samples map[string]sample
	require.NoError(t, yaml.UnmarshalStrict([]byte(celtest.File(t, "testdata/policies.yaml")), &samples))
	objects, folder := celtest.File(t, "../testdata/cluster.yaml"), t.TempDir()
	t.Chdir("../../../..") // the harness works in Usher's module

	c, g := e2e.Shared(t), celtest.New(1)
	c.Apply(t, objects)
	var requests []request
	var originals string
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		requests, originals = append(requests, samples[name].prepare(t, c, g, name, perSample)...), originals+samples[name].documents(t, name)
	}
	converted := importtest.Text(t, importtest.Convert(t, originals+"---\n"+objects, cel.Source))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "policy.yaml"), []byte(converted), 0o600))

	// The API server sees policies in order, so once it acts on the last, it acts on all.
	last := sample{Kind: "Widget", Check: "false"}
	probe := last.prepare(t, c, g, "last", 1)[0]
	e2e.Await(t, "the last namespace's ServiceAccount, and Widgets", func() bool {
		return c.Exists("/api/v1/namespaces/last-0/serviceaccounts/default") && c.Exists(probe.path)
	})
	c.Stdin(originals+last.documents(t, "last")).Must(t, "create", "--validate=false", "-f", "-")
	const kubernetes = "ValidatingAdmissionPolicy '"
	e2e.Await(t, "the policies", func() bool { return probe.refused(t, c, kubernetes) })
	verdicts := make([]bool, len(requests))
	for i, r := range requests {
		verdicts[i] = r.refused(t, c, kubernetes)
	}

	const bindings = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings"
	for _, path := range []string{bindings + "?fieldSelector=metadata.name!=last", bindings + "/last"} {
		_, err := c.Request(http.MethodDelete, path, "")
		require.NoError(t, err)
	}
	e2e.Await(t, "the end of the policies", func() bool { return !probe.refused(t, c, kubernetes) })
	c.Install(t, e2e.Options{Policy: folder})

	refusals := map[string]int{}
	for i, r := range requests {
		if assert.Equal(t, verdicts[i], r.refused(t, c, "denied the request"), "%+v", r); verdicts[i] {
			refusals[r.sample]++
		}
	}
	for name := range samples {
		assert.True(t, 0 < refusals[name] && refusals[name] < perSample, "%s refuses %d of %d objects, and so shows nothing", name, refusals[name], perSample)
	}
	bodies := slices.DeleteFunc(slices.Clone(requests), func(r request) bool { return !strings.Contains(r.body, "[]") })
	assert.NotEmpty(t, bodies)
	t.Logf("%d policies, %d objects, %d with an empty list; refused: %v", len(samples), len(requests), len(bodies), refusals)
}
