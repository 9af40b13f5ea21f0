package kyverno

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

func (r *rule) mutation(mutate *source.Node) []model.Rule {
	mutate.Harmless("mutateExistingOnPolicyUpdate")
	if r.scansOnly {
		mutate.Refuse(source.Because("a policy is only for background scans, which change nothing", "take admission: false out, and import it again"))
	}
	frames := r.frames(true, func(s expr.Scope, request *expr.Request) []model.Rule {
		preconditions := r.node.Get("preconditions")
		applies := s.Conditions(preconditions)
		at, fails := expr.Site{Where: applies.Yes}, applies.Fails
		var steps []step
		if foreach := mutate.Get("foreach"); foreach.Exists() {
			for i, entry := range foreach.Items() {
				steps = append(steps, stepsOf(s.EachPatch(entry, at), i, i > 0 && r.readsAfresh(entry))...)
			}
		} else {
			// Kyverno fills in the whole rule again, so a variable that the preconditions did not come to must have a value too.
			unresolved := model.Any(s.Unresolved(preconditions), s.Unresolved(r.node.Get("context")))
			fails, at.Where = model.Any(fails, model.All(at.Where, unresolved)), model.Simplify(model.All(at.Where, model.Not(unresolved)))
			steps = stepsOf(s.Patches(mutate, at), 0, false)
		}
		if !request.IgnoresErrors {
			steps = append(steps, step{Change: expr.Change{Verb: model.Require{Condition: model.Simplify(model.Not(fails))}}})
		}
		ordered, ok := inOrder(joined(steps))
		if !ok {
			mutate.Refuse(source.Because("the edits of a mutation change what its other edits depend on", source.Hand))
		}
		return partsOf(ordered)
	})
	return r.assemble(frames, func(audience) []model.Exception { return nil })
}

// readsAfresh reports an entry of a foreach that may see what the earlier ones have changed. A variable that the preconditions name has been loaded.
func (r *rule) readsAfresh(entry *source.Node) bool {
	own := textOf(entry)
	return strings.Contains(own, "request.object") || strings.Contains(own, "images") || slices.ContainsFunc(r.node.Get("context").Items(), func(e *source.Node) bool {
		name := e.Get("name").Text()
		return strings.Contains(own, name) && !strings.Contains(textOf(r.node.Get("preconditions")), name)
	})
}

// textOf is all text below a node, but for the list of the outermost foreach.
func textOf(node *source.Node) (text string) {
	if node = node.Peek(); node.IsMap() {
		for key, member := range node.Entries() {
			if key != "list" || strings.Count(member.Path(), "foreach") > 1 {
				text += textOf(member)
			}
		}
		return text
	}
	for _, item := range node.Items() {
		text += textOf(item)
	}
	return text + node.Text() + " "
}

// partsOf writes the steps as rules, and those that differ only in their list of containers as one.
func partsOf(steps []step) (parts []model.Rule) {
	var keys []string
	for _, s := range steps {
		part := model.Rule{Match: model.Selector{Where: s.Where}, Each: s.Each, Verb: s.Verb}
		if part.IsIdle() {
			continue
		}
		key, types := part.Key(), model.TypesIn(s.Containers)
		if i := slices.Index(keys, key); i >= 0 && types != 0 && parts[i].Match.ContainerTypes != 0 {
			parts[i].Match.ContainerTypes |= types
			continue
		}
		if part.Match.ContainerTypes = types; len(parts) > 0 {
			part.Name = s.verb()
		}
		if !part.Mutates() {
			part.Advice = "a mutation of this object reads the field"
		}
		parts, keys = append(parts, part), append(keys, key)
	}
	return parts
}
