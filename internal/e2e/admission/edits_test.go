//go:build e2e

package admission_test

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// An edit is what a rule of one line does. The tests make it themselves too, to ask the API server about the result.
type edit struct {
	verb string
	path fieldpath.Path
	// value is JSON.
	value string
}

// String is the verb as a rule has it.
func (e edit) String() string {
	if e.verb == "remove" {
		return fmt.Sprintf("remove: [%q]", e.path)
	}
	return fmt.Sprintf("%s: [{path: %q, value: %s}]", e.verb, e.path, e.value)
}

func (e edit) on(t *testing.T, object *patch.Document) *patch.Document {
	edited := object.Clone()
	var places []fieldpath.Place
	fieldpath.Walk(edited, e.path.Steps, func(place fieldpath.Place) bool {
		places = append(places, place)
		return true
	})
	for _, place := range places {
		switch names, reachable := place.Missing(); {
		case !reachable:
		case e.verb == "remove":
			place.At.Remove(names...)
		case e.verb == "append":
			require.NoError(t, place.At.Append(parse(t, e.value), names...))
		default:
			require.NoError(t, place.At.Set(parse(t, e.value), names...))
		}
	}
	return edited.Clone()
}

// editsOf lists a removal of each field within a value, and another value for each scalar.
func editsOf(value *patch.Document, steps ...fieldpath.Step) (edits []edit) {
	at := fieldpath.Path{Steps: slices.Clip(steps)}
	if len(steps) > 0 {
		edits = append(edits, edit{"remove", at, ""})
	}
	switch value.Kind() {
	case patch.String:
		edits = append(edits, edit{"set", at, `"node-a"`})
	case patch.Number:
		edits = append(edits, edit{"set", at, "7"})
	case patch.Bool:
		edits = append(edits, edit{"set", at, fmt.Sprint(value.Text() != "true")})
	}
	for name, member := range value.Members() {
		if !slices.Contains([]string{"apiVersion", "kind", "status", "managedFields", "resourceVersion", "creationTimestamp", "generation"}, name) || len(steps) > 2 {
			edits = append(edits, editsOf(member, append(at.Steps, fieldpath.Step{Name: name})...)...)
		}
	}
	for _, item := range value.Items() {
		edits = append(edits, editsOf(item, append(at.Steps, fieldpath.Step{Kind: fieldpath.Every})...)...)
	}
	return edits
}

func parse(t *testing.T, text string) *patch.Document {
	t.Helper()
	document, err := patch.Parse(text)
	require.NoError(t, err, text)
	return document
}

func kindOf(object *patch.Document) target.Target {
	return target.Of(object.Get("apiVersion").Text(), object.Get("kind").Text())
}

// collectionOf is the API's path for the objects of a kind.
func collectionOf(kind target.Target, namespace string) string {
	start := path.Join("/apis", kind.APIVersion())
	if kind.Group == "" {
		start = "/api/v1"
	}
	if kind.ClusterScoped() {
		return path.Join(start, kind.Resource)
	}
	return path.Join(start, "namespaces", namespace, kind.Resource)
}

// isValid reports whether the API server would create the object, if its name were free.
func isValid(t *testing.T, cluster *e2e.Cluster, kind target.Target, namespace string, object *patch.Document) bool {
	object = object.Clone()
	object.Remove("metadata", "resourceVersion")
	require.NoError(t, object.Set(kind.APIVersion(), "apiVersion"))
	require.NoError(t, object.Set(kind.Kind, "kind"))
	reply, err := cluster.Request(http.MethodPost, collectionOf(kind, namespace)+"?dryRun=All", string(object.JSON()))
	return err == nil || strings.Contains(reply, `"AlreadyExists"`)
}
