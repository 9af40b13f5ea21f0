package cel

import (
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
)

// A translation has one rule for all the audiences that came to the same draft.
type translation struct {
	topics  map[int][]group
	notes   []string
	refusal error
	culprit *source.Node
}

type group struct {
	draft
	// Each of the kinds has its own operations.
	kinds []target.Target
}

func (t *translation) note(text string) {
	if !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

func (t *translation) add(a audience, d draft) {
	i := slices.IndexFunc(t.topics[d.topic], func(g group) bool { return g.key == d.key })
	if i < 0 {
		i, t.topics[d.topic] = len(t.topics[d.topic]), append(t.topics[d.topic], group{draft: d})
	}
	g := &t.topics[d.topic][i]
	j := slices.IndexFunc(g.kinds, func(kind target.Target) bool { return kind.String() == a.kind.String() })
	if j < 0 {
		j, g.kinds = len(g.kinds), append(g.kinds, a.kind)
		g.kinds[j].Operations = 0
	}
	g.kinds[j].Operations |= a.operation
}

// prefer takes the rules with paths from $pod, wherever they are no more and say the same.
func (t *translation) prefer(asPod translation, mutates bool) {
	for topic, groups := range asPod.topics {
		if len(groups) <= len(t.topics[topic]) && (mutates || !slices.ContainsFunc(groups, group.readsPrediction)) {
			t.topics[topic] = groups
		}
	}
}

func (t *translation) rules(frame model.Rule) (rules []model.Rule) {
	for _, topic := range slices.Sorted(maps.Keys(t.topics)) {
		onlyUpdates := !slices.ContainsFunc(t.topics[topic], group.isForCreation)
		for _, g := range t.topics[topic] {
			r := frame
			r.Match.Kinds, r.Match.Operations = g.match()
			r.Except = slices.Concat(r.Except, g.scales(frame))
			if topic == 0 {
				r.Name += "-params"
			}
			r.Name += g.distinction(t.topics[topic][0])
			// What a new object, or another user's, may have is no old violation. Such a check forbids the update itself.
			if g.fill(&r); topic > 0 && (onlyUpdates || r.SelectsByRequester()) {
				r = r.Intolerant()
			}
			rules = append(rules, r)
		}
	}
	return rules
}

func (g group) isForCreation() bool {
	return slices.ContainsFunc(g.kinds, func(t target.Target) bool { return t.Operations.Has(target.Create) })
}

// match names the operations once if all kinds share them, and not at all if they are the default.
func (g group) match() (kinds []target.Target, operations target.Operations) {
	kinds = slices.Clone(g.kinds)
	shared := !slices.ContainsFunc(kinds, func(t target.Target) bool { return t.Operations != g.kinds[0].Operations })
	for i, t := range g.kinds {
		if kinds[i].Operations = 0; kinds[i].OrDefault().Operations == t.Operations {
			continue
		}
		if shared {
			operations = t.Operations
		} else {
			kinds[i].Operations = t.Operations
		}
	}
	return kinds, operations
}

// distinction is the kind or the operation that tells a rule's name from that of another.
func (g group) distinction(other group) string {
	switch first, own := other.kinds[0], g.kinds[0]; {
	case own.String() != first.String():
		return "-" + strings.ToLower(strings.TrimSuffix(own.Kind+"-"+own.Subresource, "-"))
	case own.Operations != first.Operations:
		return "-" + strings.ToLower(strings.Join(own.Operations.Names(), "-"))
	}
	return ""
}

// scales spares the subresource scale, unless that carries all that the rule reads. The source does not judge it at all.
func (g group) scales(frame model.Rule) []model.Exception {
	replicas := func(p *formula.Path) bool { return slices.Equal(p.Names[1:], []string{"spec", "replicas"}) }
	notCarried := func(p *formula.Path) bool {
		return !replicas(p) && slices.Contains([]string{"", "$old", "$pod"}, p.Names[0]) && p.String() != "metadata.name" && p.String() != "metadata.namespace"
	}
	var spared []target.Target
	for _, t := range g.kinds {
		if t.Subresource == "" && t.Scalable() && !t.IsWildcard() && t.Operations.Has(target.Update) {
			scale := t.Sub("scale")
			scale.Operations = 0
			spared = append(spared, scale)
		}
	}
	if spared == nil || !slices.ContainsFunc(g.reads, replicas) || !slices.ContainsFunc(g.reads, notCarried) && frame.Scope.ObjectSelector == nil {
		return nil
	}
	return []model.Exception{{Selector: model.Selector{Kinds: spared}, Reason: "a request to scale lacks the other fields"}}
}

func (a audience) isWorkload() bool {
	template, _ := podview.Path(a.kind.Group, a.kind.Kind)
	return len(template) > 0
}

// readsPrediction reports whether a rule would tell a template from the Pod that it becomes, which is what a path from $pod leads into.
func (g group) readsPrediction() bool {
	added := []string{
		"serviceAccountName", "serviceAccount", "imagePullSecrets", "volumes", "volumeMounts", "tolerations", "priority", "priorityClassName",
		"preemptionPolicy", "enableServiceLinks", "requests", "hostPort", "overhead", "nodeSelector",
	}
	return slices.ContainsFunc(g.reads, func(p *formula.Path) bool {
		last := p.Names[len(p.Names)-1]
		holdsThem := p.Type.IsCollection() && (last == "spec" || last == "resources" || last == "*" && podview.IsContainerList(p.Names[len(p.Names)-2]))
		return p.Names[0] == "$pod" && (holdsThem || slices.ContainsFunc(p.Names, func(name string) bool { return slices.Contains(added, name) }))
	})
}
