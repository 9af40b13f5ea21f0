//go:build e2e

package offline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/admissiontest"
	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/patch"
)

const shapesGroup = "shapes.example.com"

// A diary has what handlers were shown.
type diary struct {
	sync.Mutex
	calls []string
}

func (d *diary) keep(_ context.Context, r *admission.Request[patch.Document]) error {
	d.Lock()
	defer d.Unlock()
	d.calls = append(d.calls, fmt.Sprintf(`{"object":%s,"old":%s}`, undrawn(r.Object.JSON()), undrawn(r.OldObject.JSON())))
	return nil
}

func (d *diary) take() string {
	d.Lock()
	defer d.Unlock()
	calls := d.calls
	d.calls = nil
	return "[" + strings.Join(calls, ",") + "]"
}

// undrawn leaves out what the API server draws or counts.
func undrawn(text []byte) string {
	object, _ := patch.Parse(text) // else it is null
	for _, name := range []string{"uid", "creationTimestamp", "generation", "managedFields", "resourceVersion"} {
		object.Remove("metadata", name)
	}
	return string(object.JSON())
}

// obey writes the members that an annotation holds, and removes it.
func obey(_ context.Context, r *admission.Request[patch.Document]) error {
	order := r.Object.Get("metadata", "annotations", "write")
	if order == nil {
		return nil
	}
	members, err := patch.Parse(order.Text())
	r.Object.Remove("metadata", "annotations")
	for name, value := range members.Members() {
		if err := r.Object.Set(value, name); err != nil {
			return err
		}
	}
	return err
}

func asJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

// Handlers before and after a mutator, and a validator, each in a version of its own, see the same offline as in a cluster.
func TestADefinitionPrunesAndDefaultsOfflineAsInACluster(t *testing.T) {
	const kinds, objects = 12, 10
	g := shaper{rand.New(rand.NewPCG(25, 0))}
	cluster, seen := e2e.Shared(t), &diary{}
	mux := admission.NewMux()
	mux.SetLogger(slog.New(slog.DiscardHandler))
	before, mutator, after := mux.Group("a-before"), mux.Group("b-mutator"), mux.Group("c-after")
	version := func() string { return fmt.Sprint("v", 1+g.IntN(2)) }
	definitions := make([]string, kinds)
	for i := range definitions {
		kind, withStatus := fmt.Sprint("Shape", i), i%3 > 0
		definitions[i] = asJSON(t, g.definition(shapesGroup, kind, strings.ToLower(kind)+"s", i%2, withStatus))
		targets := func() []string {
			to := path.Join(shapesGroup, version(), kind)
			return []string{"CREATE,UPDATE,DELETE " + to, to + "/status"}[:1+min(i%3, 1)]
		}
		name := strings.ToLower(kind)
		admission.Mutate(before, "before-"+name, seen.keep, targets()...)
		admission.Mutate(mutator, "obey-"+name, obey, targets()...)
		admission.Mutate(after, "after-"+name, seen.keep, targets()...)
		admission.Validate(after, "judge-"+name, seen.keep, targets()...)
	}
	file := write(t, "definitions.yaml", strings.Join(definitions, "\n---\n"))
	cluster.ApplyCRDs(t, file)
	t.Cleanup(func() { cluster.Must(t, "delete", "-f", file, "--wait=false") })
	namespace := cluster.NewNamespace(t, "model=yes").Namespace
	table := handlers.Of(mux).Table()
	serve(t, cluster, table)
	model, err := apiserver.New(table, "usher-system", dispatch.Options{})
	require.NoError(t, err)

	for i, definition := range definitions {
		kind, withStatus := fmt.Sprint("Shape", i), i%3 > 0
		model.Learn(apiserver.Client{}, "apiextensions.k8s.io/v1", "CustomResourceDefinition", parse(t, definition))
		generate := func(name string, mutated, status bool) jsonObject {
			object := jsonObject{"apiVersion": shapesGroup + "/" + version(), "kind": kind, "metadata": g.metadata(name), "unknown": 1}
			written := jsonObject{"added": 1}
			for _, field := range []string{"spec", "status"} {
				if (field == "spec" || status) && g.chance(85) {
					object[field] = g.value("box", 2, 15)
				}
				if g.chance(50) {
					written[field] = g.value("box", 2, 0) // validation would refuse a mutator's null
				}
			}
			if mutated {
				object["metadata"].(jsonObject)["annotations"] = jsonObject{"write": asJSON(t, written)}
			}
			return object
		}
		// compare sends a request to the cluster, to the model of check, and to admissiontest. It returns the object's version in the cluster.
		compare := func(operation target.Operations, subresource string, object, old jsonObject) (resourceVersion string) {
			method, subject, query := http.MethodPost, object, ""
			switch operation {
			case target.Update:
				method, query = http.MethodPut, "?dryRun=All"
			case target.Delete:
				method, subject = http.MethodDelete, old
			}
			to, name := target.Of(subject["apiVersion"].(string), kind), subject["metadata"].(jsonObject)["name"].(string)
			to.Subresource = subresource
			url := path.Join("/apis", to.APIVersion(), "namespaces", namespace, to.Resource)
			spec := review.Spec{Target: to, Operation: operation, Namespace: namespace, Name: name}
			request := admissiontest.Request{Target: path.Join(to.APIVersion(), kind, subresource), Namespace: namespace, Objects: []any{definition}}
			if object != nil {
				spec.Object, request.Object = []byte(asJSON(t, object)), object
			}
			if old != nil {
				spec.OldObject, request.OldObject, url = []byte(asJSON(t, old)), old, path.Join(url, name, subresource)
			}
			about := fmt.Sprintf("%s %s\n%s\nold: %s\n%s", method, url, spec.Object, spec.OldObject, definition)

			reply, err := cluster.Request(method, url+query, string(spec.Object))
			require.NoError(t, err, about)
			calls := seen.take()
			require.GreaterOrEqual(t, parse(t, calls).Len(), 3, about)

			req, err := review.New(spec)
			require.NoError(t, err)
			outcome, err := model.Admit(t.Context(), req)
			require.NoError(t, err, about)
			require.JSONEq(t, calls, seen.take(), "check: %s", about)
			if object != nil {
				require.JSONEq(t, undrawn([]byte(reply)), undrawn(outcome.Stored(builtin.Routine)), "as stored: %s", about)
			}

			require.True(t, admissiontest.Admit(t, mux, request).Allowed, about)
			require.JSONEq(t, calls, seen.take(), "admissiontest: %s", about)
			return parse(t, reply).Get("metadata", "resourceVersion").Text()
		}
		for n := range objects {
			compare(target.Create, "", generate(fmt.Sprint("new-", n), true, true), nil)

			name := fmt.Sprint("old-", n)
			old := generate(name, false, !withStatus) // a cluster would not store the status that it was created with
			resourceVersion := compare(target.Create, "", old, nil)
			for _, subresource := range []string{"", "status"}[:1+min(i%3, 1)] {
				object := generate(name, true, true)
				object["metadata"].(jsonObject)["resourceVersion"] = resourceVersion
				compare(target.Update, subresource, object, old)
			}
			compare(target.Delete, "", nil, old)
		}
	}
}
