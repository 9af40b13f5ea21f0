package gatekeeper

import (
	"cmp"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/wildcard"
)

// A scope is where a kind lives. The keys of a match that are about namespaces mean something else in each.
type scope string

const (
	anyScope   scope = "*"
	namespaced scope = "Namespaced"
	cluster    scope = "Cluster"
	aNamespace scope = "Namespace"
)

// A match is that of a constraint or a mutator.
type match struct {
	phase
	node                    *source.Node
	kinds                   kindSet
	scope                   scope
	namespaces              []string
	name                    string
	labels, namespaceLabels *metav1.LabelSelector
}

func readMatch(n *source.Node, p phase) *match {
	if n.Get("source").OneOf("All", "Original", "Generated") == "Generated" {
		n.Get("source").Refuse(source.Because("it is only for the objects that an ExpansionTemplate makes up",
			"match the Pods themselves, and import again: Usher then judges a workload's template by the same rule"))
	}
	p.excluded = slices.Concat(wildcards(n.Get("excludedNamespaces")), p.excluded)
	return &match{
		phase: p, node: n, kinds: readKinds(n.Get("kinds")), scope: scope(n.Get("scope").OneOf(string(anyScope), string(namespaced), string(cluster))),
		namespaces: wildcards(n.Get("namespaces")), name: readWildcard(n.Get("name")),
		labels: n.Get("labelSelector").LabelSelector(), namespaceLabels: n.Get("namespaceSelector").LabelSelector(),
	}
}

func readWildcard(n *source.Node) string {
	pattern := n.Text()
	if strings.Contains(strings.TrimSuffix(strings.TrimPrefix(pattern, "*"), "*"), "*") {
		n.Refuse(source.Invalid("%s has a star that is not at its start or end", n.Path()))
	}
	return pattern
}

func wildcards(list *source.Node) (patterns []string) {
	for _, item := range list.Items() {
		patterns = append(patterns, readWildcard(item.Required()))
	}
	return patterns
}

func (c *conversion) scopeOf(t target.Target) scope {
	switch isCluster, known := c.Kinds.ClusterScoped(t); {
	case t.Is("", "Namespace"):
		return aNamespace
	case !known:
		return anyScope
	case isCluster:
		return cluster
	}
	return namespaced
}

// narrow limits a rule to what the match selects among the rule's kinds. Kinds whose scopes make a difference get a rule each.
func (c *conversion) narrow(m *match, rule model.Rule) (rules []model.Rule) {
	if m.failurePolicy == "" {
		c.notes = append(c.notes, "Gatekeeper admits requests while it is down, so these have failurePolicy: Ignore; take that line out to refuse them")
	}
	kinds := map[scope][]target.Target{}
	for _, t := range rule.Match.Kinds {
		s := c.scopeOf(t)
		if m.scope != anyScope && s != anyScope && (s == namespaced) != (m.scope == namespaced) {
			continue
		}
		if m.scope == anyScope && len(m.namespaces)+len(m.excluded) == 0 && m.namespaceLabels == nil {
			s = namespaced
		}
		kinds[s] = append(kinds[s], t)
	}
	for _, s := range []scope{namespaced, anyScope, aNamespace, cluster} {
		if rule.Match.Kinds = kinds[s]; kinds[s] != nil {
			rules = append(rules, m.within(s, rule))
		}
	}
	return rules
}

func (m *match) within(s scope, r model.Rule) model.Rule {
	r.Scope.FailurePolicy = cmp.Or(m.failurePolicy, registration.Ignore)
	if slices.ContainsFunc(r.Match.Kinds, func(t target.Target) bool { return !t.ClusterScoped() || t.Is("", "Namespace") }) {
		r.Scope.IncludeNamespaces = slices.DeleteFunc(hooklimit.LeftOutNamespaces(), func(name string) bool { return !m.covers(name) })
	}
	where, labels, namespace := model.Truth(true), m.labels, model.Object("metadata", "namespace")
	switch s {
	case namespaced:
		r.Match.Namespaces, r.Scope.NamespaceSelector = m.namespaces, m.namespaceLabels
		if len(m.excluded) > 0 {
			r.Except = append([]model.Exception{{Selector: model.Selector{Namespaces: m.excluded}}}, r.Except...)
		}
	case aNamespace:
		where, labels = m.coversField(model.Object("metadata", "name")), model.BothSelect(labels, m.namespaceLabels)
	case anyScope: // only the object tells whether such a kind has namespaces
		r.Scope.NamespaceSelector = m.namespaceLabels
		where = model.Any(
			model.All(model.Truth(m.scope != namespaced), model.Absent(namespace)),
			model.All(model.Truth(m.scope != cluster), model.Present(namespace), m.coversField(namespace)))
	}
	if m.mutates {
		where = model.All(where, model.Labelled(model.Object("metadata", "labels"), labels))
	} else {
		r.Scope.ObjectSelector = labels // like a constraint, it takes an update by the old or the new labels
	}
	r.Match.Where = model.All(where, m.named(), r.Match.Where)
	return r
}

func (m *match) covers(namespace string) bool {
	fits := func(pattern string) bool { return wildcard.Parse(pattern).Matches(namespace) }
	return (len(m.namespaces) == 0 || slices.ContainsFunc(m.namespaces, fits)) && !slices.ContainsFunc(m.excluded, fits)
}

// coversField is covers, for the namespace that a field names.
func (m *match) coversField(p model.Path) model.Condition {
	return model.All(model.Any(model.Truth(len(m.namespaces) == 0), model.Like(p, slice.Map(m.namespaces, model.Glob)...)), model.Not(model.Like(p, slice.Map(m.excluded, model.Glob)...)))
}

// named differs from Usher's names, for which a generateName counts only while there is no name.
func (m *match) named() model.Condition {
	if strings.Trim(m.name, "*") == "" {
		return model.Truth(true)
	}
	fits := func(field string) model.Condition {
		return model.Like(model.Object("metadata", field), model.Glob(m.name))
	}
	return model.Any(fits("name"), model.All(model.Truth(strings.HasSuffix(m.name, "*")), fits("generateName")))
}
