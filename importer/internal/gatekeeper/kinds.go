package gatekeeper

import (
	"slices"

	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// A kindSet is match.kinds. Each entry pairs each of its groups with each of its kinds, and a star is any.
type kindSet []kindEntry

type kindEntry struct{ groups, kinds []string }

func readKinds(list *source.Node) (set kindSet) {
	names := func(n *source.Node) []string {
		if all := n.Texts(); len(all) > 0 && !slices.Contains(all, target.Any) {
			return all
		}
		return []string{target.Any}
	}
	for _, item := range list.Items() {
		set = append(set, kindEntry{names(item.Get("apiGroups")), names(item.Get("kinds"))})
	}
	if set == nil {
		return kindSet{{[]string{target.Any}, []string{target.Any}}}
	}
	return set
}

// pairs yields each group with each kind.
func (s kindSet) pairs(yield func(group, kind string) bool) {
	for _, entry := range s {
		for _, kind := range entry.kinds {
			for _, group := range entry.groups {
				if !yield(group, kind) {
					return
				}
			}
		}
	}
}

func (s kindSet) has(t target.Target) bool {
	for group, kind := range s.pairs {
		if (group == target.Any || group == t.Group) && (kind == target.Any || kind == t.Kind) {
			return true
		}
	}
	return false
}

// beyond reports whether the set reaches a built-in kind that is not among these, and whether it reaches a custom one.
func (c *conversion) beyond(s kindSet, known []target.Target) (builtin, custom bool) {
	all := c.Kinds.AllBuiltin()
	builtin = slices.ContainsFunc(all, func(t target.Target) bool {
		return s.has(t) && !slices.ContainsFunc(known, func(k target.Target) bool { return k.Kind == t.Kind })
	})
	for group, kind := range s.pairs {
		ownName := group == target.Any && slices.ContainsFunc(all, func(t target.Target) bool { return t.Kind == kind })
		custom = custom || !ownName && !c.isBuiltinGroup(group)
	}
	return builtin, custom
}

func (c *conversion) isBuiltinGroup(group string) bool { return c.Kinds.Builtin(group) != nil }

// targets spells out the match's kinds, for a rule that can be about any.
func (c *conversion) targets(m *match) (all []target.Target) {
	for group, kind := range m.kinds.pairs {
		found, err := c.resolve(group, target.AnyVersion, kind)
		m.node.Get("kinds").Refuse(err)
		all = append(all, found...)

		hasClusterKinds := !c.isBuiltinGroup(group) || slices.ContainsFunc(c.Kinds.AllBuiltin(), func(t target.Target) bool { return t.Group == group && t.ClusterScoped() })
		if kind == target.Any && m.scope != namespaced && hasClusterKinds {
			c.rest = source.Because("a wildcard in Usher covers no cluster-scoped kind",
				"name the cluster-scoped kinds that matter in match.kinds or, if none does, add scope: Namespaced; then import again")
		}
	}
	return all
}

// resolve gives nothing for a pair that no cluster has, since groups and kinds are often listed crosswise.
func (c *conversion) resolve(group, version, kind string) ([]target.Target, error) {
	switch {
	case group == target.Any && kind == target.Any:
		everything, err := target.Parse(target.Any)
		return []target.Target{everything}, err
	case kind == "Scale" && (group == target.Any || group == "autoscaling"):
		scalable := builtins("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController") // those that Gatekeeper is called for
		for i := range scalable {
			scalable[i].Subresource = "scale"
		}
		return scalable, nil
	case slices.Contains([]string{"Eviction", "TokenRequest", "PodExecOptions", "PodAttachOptions", "PodPortForwardOptions"}, kind):
		return nil, source.Because("it matches the object of a subresource", source.Hand).About("%s", kind)
	case kind != target.Any && c.isBuiltinGroup(group) && !(target.Target{Group: group, Kind: kind}).Builtin():
		return nil, nil
	}
	return c.Kinds.Named(group, version, kind, "")
}

// builtins takes names that are known to be right.
func builtins(names ...string) (all []target.Target) {
	parser := target.NewParser()
	for _, name := range names {
		t, _ := parser.Parse(name)
		all = append(all, t)
	}
	return all
}
