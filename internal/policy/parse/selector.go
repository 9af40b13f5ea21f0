package parse

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

func selectorKeys() []string {
	return []string{
		"kinds", "operations", "namespaces", "names", "users", "userGroups", "labels", "annotations",
		"where", "containers", "images", "containerTypes",
	}
}

func (d document) selector(v yamlform.Value) tree.Selector {
	texts := func(key string) tree.List[string] { return list(v.Get(key), plainText) }
	s := tree.Selector{
		At: v.Position(), Kinds: list(v.Get("kinds"), d.target),
		Namespaces: texts("namespaces"), Names: texts("names"), Users: texts("users"), UserGroups: texts("userGroups"),
		Labels: pairs(v.Get("labels")), Annotations: pairs(v.Get("annotations")), Where: scope{}.where(v.Get("where")),
		Containers: texts("containers"), Images: texts("images"), ContainerTypes: list(v.Get("containerTypes"), containerType),
	}
	for _, item := range v.Get("operations").Choices() {
		operation, err := target.ParseOperation(item.Text())
		if err != nil {
			item.Fail("%v", err)
		}
		s.Operations |= operation
	}
	return s
}

// matchesNothing reports a match or an exception with a list that values have left empty.
func matchesNothing(v yamlform.Value) bool {
	for _, entry := range v.Entries() {
		if entry.Emptied() {
			return true
		}
	}
	return false
}

func list[T any](v yamlform.Value, read func(yamlform.Value) T) tree.List[T] {
	l := tree.List[T]{At: v.Position()}
	for _, item := range v.Choices() {
		l.Items = append(l.Items, read(item))
	}
	return l
}

func (d document) target(v yamlform.Value) target.Target {
	t, err := d.parseTarget(v.Text())
	if err != nil {
		v.Fail("%v", err)
	}
	return t
}

func (d document) parseTarget(text string) (target.Target, error) {
	t, err := d.targets.Parse(text)
	if err != nil {
		// The Kind of one of the document's workloads needs no group.
		start := strings.LastIndexAny(text, " ,") + 1
		kind, _, _ := strings.Cut(text[start:], "/")
		if i := slices.IndexFunc(d.workloads, func(w tree.Workload) bool { return w.Kind == kind }); i >= 0 {
			t, err = d.targets.Parse(text[:start] + d.workloads[i].APIVersion() + "/" + text[start:])
		}
	}
	if plural, given := d.plurals[t.Kind]; given && t.Guessed {
		t.Resource, t.Guessed = plural, false
	}
	return t, err
}

func containerType(v yamlform.Value) podview.ContainerType {
	return 1 << v.Choice(0, "init", "sidecar", "regular", "ephemeral")
}

func pairs(v yamlform.Value) []tree.Pair {
	var all []tree.Pair
	for key, entry := range v.Entries() {
		all = append(all, tree.Pair{Key: key, Value: plainText(entry)})
	}
	return all
}
