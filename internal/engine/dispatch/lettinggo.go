package dispatch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/target"
)

// A condition that costs too much to evaluate fails. An object with more than this many
// finalizers, owner references or members at its top makes a call instead.
const mostCompared = 32

// notLettingGo returns the condition that spares a call for an update which only removes finalizers or
// owner references, if the targets allow one. Deletions then finish while the server is down.
//
// It has no Holds: the routes admit such an update anyway, so offline they can still give their warnings.
func notLettingGo(routeTargets []routeTarget) []Condition {
	var called []string
	spares := false
	for _, c := range routeTargets {
		switch {
		case c.route.GoHandler:
			return nil
		case c.Subresource != "" || c.Watches() || !c.Operations.Has(target.Update):
		case c.route.LetsGo:
			spares = true
		case c.IsWildcard():
			return nil
		default:
			called = append(called, c.Group+"/"+c.Resource)
		}
	}
	if !spares {
		return nil
	}
	terms := []string{`request.operation == "UPDATE"`, `request.?subResource.orValue("") == ""`}
	if slices.Sort(called); called != nil {
		terms = append(terms, `!((request.resource.group + "/" + request.resource.resource) in `+celList(slices.Compact(called))+`)`)
	}
	const lists = `["finalizers", "ownerReferences"]`
	now, was := "object.?metadata[?k].orValue([])", "oldObject.?metadata[?k].orValue([])"
	terms = append(terms,
		fmt.Sprintf("%s.exists(k, size(%s) < size(%s))", lists, now, was),
		// Nothing is added, not even a second time.
		fmt.Sprintf("%[1]s.all(k, size(%[2]s) <= size(%[3]s) && size(%[3]s) <= %[4]d && %[2]s.all(i, i in %[3]s && %[2]s.exists_one(j, j == i)))", lists, now, was, mostCompared),
		fmt.Sprintf("size(object) == size(oldObject) && size(object) <= %d", mostCompared),
		`object.all(k, k == "metadata" || object[?k] == oldObject[?k])`,
		`[object.metadata, oldObject.metadata].all(m, m.all(k, k in ["finalizers", "ownerReferences", "managedFields", "resourceVersion", "generation"] || object.metadata[?k] == oldObject.metadata[?k]))`,
	)
	// Single quotes need no escapes in the manifests. The names of resources have none of either kind.
	return []Condition{{Name: "not-only-letting-go", Expression: "!(" + strings.ReplaceAll(strings.Join(terms, " && "), `"`, "'") + ")"}}
}
