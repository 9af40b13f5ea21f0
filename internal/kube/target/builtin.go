package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/text/spelling"
)

func (b builtin) is(trait traits) bool { return b.traits&trait != 0 }

// in reports whether the kind is in the group; nil stands for any.
func (b builtin) in(group *string) bool { return group == nil || *group == b.group }

func (b builtin) preferredVersion() string {
	version, _, _ := strings.Cut(b.versions, " ")
	return version
}

// defaultVersion is what a target with no version means.
func (b builtin) defaultVersion() string {
	if b.is(uneven | recent) {
		return AnyVersion
	}
	return b.preferredVersion()
}

// Stable returns the target in its kind's stable version, if it is for all versions of a kind that has one.
func (t Target) Stable() Target {
	if t.Version != AnyVersion {
		return t
	}
	if b, _ := find(&t.Group, t.Kind); b.is(recent) {
		t.Version = b.preferredVersion()
	}
	return t
}

// Reshaped reports whether the target is for all versions of a kind whose earlier ones have their fields elsewhere.
func (t Target) Reshaped() bool {
	b, _ := find(&t.Group, t.Kind)
	return t.Version == AnyVersion && b.is(reshaped)
}

// find returns the zero builtin for a kind that is not in the table.
func find(group *string, kind string) (b builtin, found bool) {
	for b := range builtins {
		if b.kind == kind && b.in(group) {
			return b, true
		}
	}
	return builtin{}, false
}

// kindsIn lists a group's kinds, but for those with one of the traits.
func kindsIn(group *string, without traits) []string {
	var kinds []string
	for b := range builtins {
		if b.in(group) && !b.is(without) {
			kinds = append(kinds, b.kind)
		}
	}
	return kinds
}

func lists(words, word string) bool {
	for listed := range strings.FieldsSeq(words) {
		if listed == word {
			return true
		}
	}
	return false
}

// Builtin reports whether Kubernetes itself serves the kind, or once did.
func (t Target) Builtin() bool {
	_, found := find(&t.Group, t.Kind)
	return found
}

// ClusterScoped reports whether the kind is known to live outside namespaces.
func (t Target) ClusterScoped() bool {
	b, _ := find(&t.Group, t.Kind)
	return b.is(global)
}

// Scalable reports whether the kind has a scale subresource, or is a custom kind, which may.
func (t Target) Scalable() bool {
	b, found := find(&t.Group, t.Kind)
	return !found || lists(b.subresources, "scale")
}

// HasOneVersion reports whether the kind is built in, and has only ever had one version.
func (t Target) HasOneVersion() bool {
	b, found := find(&t.Group, t.Kind)
	return found && !strings.Contains(b.versions, " ")
}

// HasSubresource reports whether a built-in kind has the subresource.
func (t Target) HasSubresource(name string) bool {
	b, _ := find(&t.Group, t.Kind)
	return lists(b.subresources, name)
}

// Doubt says why no cluster serves a target among Kubernetes' own, and what to
// write instead. It is empty if some release serves the target, or once did, and
// for a custom kind.
func (t Target) Doubt() string {
	b, found := find(&t.Group, t.Kind)
	switch {
	case t.IsWildcard():
		return t.wildcardDoubt()
	case !found:
		if kind, near := spelling.Nearest(t.Kind, kindsIn(&t.Group, 0)); near {
			return fmt.Sprintf("there is no built-in kind %s: did you mean %q?", t.Kind, kind)
		}
	case t.Version != AnyVersion && t.Version != "" && !lists(b.versions, t.Version):
		return fmt.Sprintf("%s has no version %s: write %s, or leave the version out", t.Kind, t.Version, b.preferredVersion())
	case t.Subresource != "" && !lists(b.subresources, t.Subresource):
		return b.lacks(t.Subresource)
	}
	return ""
}

func (b builtin) lacks(subresource string) string {
	remedy := "it has none, so write " + b.kind + " alone"
	if b.subresources != "" {
		remedy = spelling.Hint(subresource, strings.Fields(b.subresources))
	}
	return fmt.Sprintf("%s has no subresource %q: %s", b.kind, subresource, remedy)
}

// pluralOf follows English, which is right for every built-in kind.
func pluralOf(kind string) string {
	name := strings.ToLower(kind)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(e string) bool { return strings.HasSuffix(name, e) })
	}
	switch {
	case name == "endpoints":
		return name
	case endsIn("s", "x", "z", "ch", "sh"):
		return name + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy", "uy"):
		return name[:len(name)-1] + "ies"
	}
	return name + "s"
}
