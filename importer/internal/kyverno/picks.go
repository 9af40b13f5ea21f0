package kyverno

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// An audience is one kind and one operation that a rule is for.
type audience struct {
	kind      target.Target
	operation target.Operations
	// asPod says that the rule's object is a Pod or a template, and copied that it is a template.
	asPod, copied bool
}

func nobody() model.Selector { return model.Selector{Where: model.Truth(false)} }

// picks returns what a selection takes of an audience, as alternatives.
func (r *rule) picks(s selection, a audience, of func(filter, audience) model.Selector) (alternatives []model.Selector) {
	for i, f := range s.filters {
		if one := of(f, a); s.all && i > 0 {
			alternatives[0] = intersect(alternatives[0], one)
		} else {
			alternatives = append(alternatives, one)
		}
	}
	return slices.DeleteFunc(alternatives, func(s model.Selector) bool { return s.Where.IsFalse() })
}

// pick is for a filter of the rule itself, whose kinds a copy has in another form.
func (r *rule) pick(f filter, a audience) model.Selector {
	if a.copied && (f.hasPod || a.kind.Kind == "CronJob") {
		f.kinds = nil
	} else if f.isEmpty() {
		return nobody()
	}
	if f.operations != 0 && !f.operations.Has(a.operation) || f.inNamespace != nil && a.kind.Is("", "Namespace") {
		return nobody()
	}
	return r.described(f, a)
}

// described is all of a filter but its operations.
func (r *rule) described(f filter, a audience) model.Selector {
	s := model.Selector{Where: ofKinds(f.kinds, a.kind)}
	where := func(c model.Condition) { s.Where = model.All(s.Where, c) }
	s = intersect(s, r.inNamespaces(f.namespaces, a.kind))
	if name := model.Object("metadata", "name"); slices.ContainsFunc(f.names, expr.HasWildcard) || a.kind.HasOwnKind() {
		named := like(name, f.names)
		if len(f.names) > 0 && a.operation == target.Create && !isEmpty(r.node.Get("mutate")) { // its name may not have been generated yet
			named = model.Any(named, model.All(model.Absent(name), like(model.Object("metadata", "generateName"), f.names)))
		}
		where(named)
	} else {
		s.Names = f.names
	}
	where(hasPairs(model.Object("metadata", "annotations"), f.annotations, f.node))
	if f.labels != nil {
		s.Labels = map[string]string{}
		rest := labelSelector{map[string]string{}, f.labels.terms}
		for key, value := range f.labels.labels {
			if expr.HasWildcard(key) || strings.Contains(value, "?") {
				rest.labels[key] = value
			} else {
				s.Labels[key] = value
			}
		}
		where(rest.matches(model.Object("metadata", "labels"), f.node))
	}
	if f.inNamespace != nil {
		where(r.namespaceMatches(*f.inNamespace, a.kind, f.node))
	}
	where(r.hasRole(f, a.kind))
	users := model.Selector{Users: f.users, UserGroups: f.groups}
	if len(f.users) > 0 && len(f.groups) > 0 || strings.Contains(strings.Join(slices.Concat(f.users, f.groups), ""), "?") {
		users = model.Selector{Where: model.Any(condition(model.Selector{Users: f.users}, len(f.users) > 0), condition(model.Selector{UserGroups: f.groups}, len(f.groups) > 0))}
	}
	return intersect(s, users)
}

// ofKinds holds for the requests of a target that the selectors take.
func ofKinds(selectors []kindSelector, t target.Target) model.Condition {
	if len(selectors) == 0 {
		return model.Truth(true)
	}
	var all []model.Condition
	for _, k := range selectors {
		fits := func(word, pattern string) model.Condition {
			return model.Any(model.Truth(pattern == "*"), like(model.Request("kind", word), []string{pattern}))
		}
		switch {
		case t.IsWildcard() && k.subresource == "":
			all = append(all, model.All(model.Any(model.Truth(k.group == t.Group), fits("group", k.group)), fits("kind", k.kind), fits("version", k.version)))
		case k.covers(t) && t.Version == target.AnyVersion && !t.Builtin():
			all = append(all, fits("version", k.version))
		default:
			all = append(all, model.Truth(k.covers(t)))
		}
	}
	return model.Any(all...)
}

func (r *rule) inNamespaces(patterns []string, kind target.Target) model.Selector {
	switch cluster, _ := r.in.Kinds.ClusterScoped(kind); {
	case len(patterns) == 0 || slices.Contains(patterns, "*") && !kind.IsWildcard():
		return model.Selector{}
	case cluster && !kind.Is("", "Namespace"):
		return nobody()
	case strings.Contains(strings.Join(patterns, ""), "?"):
		return model.Selector{Where: like(model.Request("namespace"), patterns)}
	}
	return model.Selector{Namespaces: patterns}
}

func (r *rule) namespaceMatches(s labelSelector, kind target.Target, node *source.Node) model.Condition {
	matches := s.matches(model.Namespace("metadata", "labels"), node)
	if cluster, _ := r.in.Kinds.ClusterScoped(kind); cluster {
		return model.SimplifyGiven(model.Absent(model.Namespace("metadata")), matches)
	}
	return matches
}

func (s labelSelector) matches(labels model.Path, node *source.Node) model.Condition {
	return model.All(hasPairs(labels, s.labels, node), model.Labelled(labels, s.terms))
}

// hasPairs holds where a map has, for each pair of patterns, a member that fits both.
func hasPairs(in model.Path, pairs map[string]string, node *source.Node) model.Condition {
	var all []model.Condition
	for _, key := range sortedKeys(pairs) {
		fits := func(value model.Path) model.Condition {
			if pairs[key] == "*" {
				return model.Present(value)
			}
			return like(value, []string{pairs[key]})
		}
		switch {
		case strings.Contains(key, "?"):
			node.Refuse(source.Because("a pattern has a wildcard in a key that the importer does not convert", source.Hand).About("%s", key))
		case expr.HasWildcard(key):
			all = append(all, model.Some(in.Members(model.Glob(key)), fits))
		default:
			all = append(all, fits(in.Field(key)))
		}
	}
	return model.All(all...)
}

// like holds for anything if there are no patterns.
func like(p model.Path, patterns []string) model.Condition {
	if len(patterns) == 0 {
		return model.Truth(true)
	}
	values := make([]model.Value, len(patterns))
	for i, pattern := range patterns {
		values[i] = model.Wildcard(pattern)
	}
	return model.Like(p, values...)
}

// intersect keeps the keys that only one selector has, and makes conditions of the others.
func intersect(a, b model.Selector) model.Selector {
	var rest model.Selector
	for _, key := range []struct{ kept, added, left *[]string }{
		{&a.Namespaces, &b.Namespaces, &rest.Namespaces}, {&a.Names, &b.Names, &rest.Names},
		{&a.Users, &b.Users, &rest.Users}, {&a.UserGroups, &b.UserGroups, &rest.UserGroups},
	} {
		if len(*key.kept) == 0 {
			*key.kept = *key.added
		} else if !slices.Equal(*key.kept, *key.added) {
			*key.left = *key.added
		}
	}
	if len(a.Labels) == 0 {
		a.Labels = b.Labels
	} else {
		rest.Labels = b.Labels
	}
	a.Where = model.All(a.Where, b.Where, condition(rest, true))
	return a
}

// union is one selector for several alternatives.
func union(alternatives []model.Selector) model.Selector {
	if len(alternatives) == 1 {
		return alternatives[0]
	}
	all := make([]model.Condition, len(alternatives))
	for i, s := range alternatives {
		all[i] = condition(s, true)
	}
	return model.Selector{Where: model.Simplify(model.Any(all...))}
}

// condition says a selector without its keys, if it counts at all.
func condition(s model.Selector, counts bool) model.Condition {
	inGroup := model.Truth(true)
	if len(s.UserGroups) > 0 {
		inGroup = model.Some(model.Request("userInfo", "groups"), func(name model.Path) model.Condition { return like(name, s.UserGroups) })
	}
	return model.All(model.Truth(counts), like(model.Request("namespace"), s.Namespaces), like(model.Object("metadata", "name"), s.Names),
		like(model.Request("userInfo", "username"), s.Users), inGroup, hasPairs(model.Object("metadata", "labels"), s.Labels, nil), s.Where)
}

// withOwnLabels is for a pod rule on workloads, in which the key labels would read the template's.
func withOwnLabels(s model.Selector) model.Selector {
	s.Where, s.Labels = model.All(condition(model.Selector{Labels: s.Labels}, true), s.Where), nil
	return s
}
