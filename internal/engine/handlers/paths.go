package handlers

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/target"
)

// phaseAt takes a path that kubebuilder generates, /PHASE-GROUP-VERSION-KIND, and returns its phase if the group has
// a handler for that kind. Otherwise the path is none of its own, since it would admit all that is sent there.
func (g Group) phaseAt(path string) (phase string, ok bool) {
	phase, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "-")
	words := strings.Split(rest, "-")
	if len(words) < 2 {
		return "", false
	}
	last := len(words) - 1
	group, version, kind := strings.Join(words[:last-1], "-"), words[last-1], words[last]
	names := func(t target.Target) bool {
		return (t.Group == target.Any || strings.ReplaceAll(t.Group, ".", "-") == group) &&
			(t.Version == target.AnyVersion || t.Version == version) && (t.IsWildcard() || strings.ToLower(t.Kind) == kind)
	}
	return phase, slices.ContainsFunc(g.Webhook().Routes, func(r dispatch.Route) bool {
		return r.Phase.String() == phase && slices.ContainsFunc(r.Targets, names)
	})
}
