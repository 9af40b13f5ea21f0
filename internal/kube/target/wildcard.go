package target

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/text/spelling"
)

// Any is the Kind and the Resource of a wildcard, and the Group of one for every group.
const Any = "*"

// wildcard reads "*", "group/*/*" or "group/version/*".
func (p *Parser) wildcard(name string, operations Operations) (Target, error) {
	t := Target{Group: Any, Version: AnyVersion, Kind: Any, Resource: Any, Operations: operations}
	if name == Any || name == "*/*/*" {
		return t, nil
	}
	prefix, _ := strings.CutSuffix(name, "/*")
	parts := p.pattern.FindStringSubmatch(prefix + "/Kind")
	if parts == nil || parts[1] == Any {
		return t, errors.New(`a wildcard is "*" for every namespaced kind, or "apps/*/*" for those of one group: name each subresource with its kind, as in Deployment/scale`)
	}
	t.Group, t.Version = parts[1], cmp.Or(parts[2], AnyVersion)
	switch {
	case parts[2] == "" && p.version.MatchString(t.Group):
		t.Group, t.Version = "", t.Group
	case t.Group == "core":
		t.Group = ""
	case !strings.Contains(t.Group, ".") && !slices.Contains(groups(), t.Group): // a custom group has a dot
		return t, fmt.Errorf("there is no group %s: %s", t.Group, spelling.Hint(t.Group, groups()))
	}
	return t, nil
}

// groups lists the built-in groups as a target writes them.
func groups() (names []string) {
	for b := range builtins {
		if name := cmp.Or(b.group, "core"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// IsWildcard reports whether the target is every namespaced kind, of all groups or of one,
// but for the [Spared].
func (t Target) IsWildcard() bool { return t.Kind == Any }

// Spared lists, as GROUP/RESOURCE, what a wildcard leaves out. Leader election, events,
// authorization and scheduling must go on while a webhook is down.
func Spared() [6]string {
	return [...]string{
		"/bindings", "/events", "authorization.k8s.io/localsubjectaccessreviews",
		"coordination.k8s.io/leasecandidates", "coordination.k8s.io/leases", "events.k8s.io/events",
	}
}

// IsSpared reports whether a resource is among the [Spared].
func IsSpared(group, resource string) bool {
	for _, spared := range Spared() {
		if g, r, _ := strings.Cut(spared, "/"); g == group && r == resource {
			return true
		}
	}
	return false
}

// InGroup reports whether the target is for this group, alone or among all.
func (t Target) InGroup(group string) bool { return t.Group == group || t.Group == Any }

// Covers reports whether the target is this kind, or a wildcard that takes it in. A custom
// kind counts as namespaced.
func (t Target) Covers(group, kind string) bool {
	if !t.IsWildcard() {
		return t.Is(group, kind)
	}
	return t.InGroup(group) && !IsSpared(group, pluralOf(kind)) && !Target{Group: group, Kind: kind}.ClusterScoped()
}

// BuiltinKinds lists the built-in kinds that a wildcard covers, as if each had been named.
func (t Target) BuiltinKinds() []Target {
	var kinds []Target
	for b := range builtins {
		if b.group == formerGroup || !t.Covers(b.group, b.kind) || t.Version != AnyVersion && !lists(b.versions, t.Version) {
			continue
		}
		kind := Target{Group: b.group, Version: t.Version, Kind: b.kind, Resource: pluralOf(b.kind), Operations: t.Operations}
		if t.Version == AnyVersion {
			kind.Version = b.defaultVersion()
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// wildcardDoubt is Doubt, for a wildcard.
func (t Target) wildcardDoubt() string {
	switch {
	case t.Group == Any || len(kindsIn(&t.Group, 0)) == 0 || len(t.BuiltinKinds()) > 0:
		return ""
	case t.Version != AnyVersion:
		return fmt.Sprintf("a wildcard covers no kind in %s: write * for the version, or name the kinds", t.APIVersion())
	}
	return "a wildcard leaves out cluster-scoped kinds, Leases, Events and reviews, and this group has no others: name the kinds"
}
