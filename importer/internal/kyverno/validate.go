package kyverno

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

func (r *rule) validation(validate *source.Node) (rules []model.Rule) {
	actions := readActions(validate.Get("failureAction"), validate.Get("failureActionOverrides")).over(r.actions)
	if r.scansOnly {
		actions.enforces, actions.overrides = false, nil
	}
	message, inCEL := advice(strings.Join(messagesIn(validate), "; ")), validate.Get("cel")
	frames := r.frames(false, func(s expr.Scope, request *expr.Request) []model.Rule {
		applies := s.Conditions(r.node.Get("preconditions"))
		part := model.Rule{Match: model.Selector{Where: applies.Yes}, Advice: message}
		if !actions.mayEnforce() {
			part.Action = r.audit()
		}
		resolves := part // an error in the preconditions refuses the request as a failure does
		resolves.Name, resolves.Match, resolves.Verb = preconditionsPart, model.Selector{}, model.Require{Condition: model.Simplify(model.Not(applies.Fails))}
		resolves.Advice = "the preconditions of the rule " + r.name + " read this field"
		switch {
		case inCEL.Exists():
			part.Verb = pendingCEL()
		case validate.Get("podSecurity").Exists():
			if part.Verb, part.Except = readPodSecurity(validate.Get("podSecurity")); request.Deletes() {
				part.Verb = model.Require{}
			}
		default:
			part = requiring(part, model.SimplifyGiven(part.Match.Where, check{request}.holds(s, validate)))
		}
		if request.IgnoresErrors {
			return []model.Rule{part}
		}
		return []model.Rule{part, resolves}
	})
	tolerates := r.tolerates(validate, frames)
	for _, part := range r.assemble(frames, func(a audience) []model.Exception { return r.softened(actions, a.kind) }) {
		parts := []model.Rule{part}
		if _, pending := part.Verb.(model.Deny); pending && inCEL.Exists() {
			var notes []string
			parts, notes = r.cel.Rule(inCEL, r.node.Get("celPreconditions"), part, r.generated())
			for _, note := range notes {
				r.note(note)
			}
		}
		for _, part := range parts {
			if !tolerates && !strings.HasSuffix(part.Name, "-"+preconditionsPart) {
				part = part.Intolerant()
			}
			rules = append(rules, withoutKinds(part))
		}
	}
	r.noteDeletions(rules)
	return rules
}

// tolerates reports whether Kyverno lets an update keep a violation. It does so where it would refuse a stranger's creation of the stored object.
func (r *rule) tolerates(validate *source.Node, frames []*frame) bool {
	if allowed := validate.Get("allowExistingViolations"); allowed.Exists() && !allowed.Bool() || r.match.namesRequesters() {
		return false
	}
	return slices.ContainsFunc(frames, func(f *frame) bool {
		return f.parts[0].Name != preconditionsPart && slices.ContainsFunc(f.audiences, func(a audience) bool { return a.operation == target.Create })
	})
}

// messagesIn is a validation's own message or, if it has none, those of the conditions that it denies by.
func messagesIn(node *source.Node) (all []string) {
	if message := node.Get("message").Text(); message != "" {
		return []string{message}
	}
	below := node.Get("foreach").Items()
	if conditions := node.Get("deny", "conditions"); conditions.IsList() {
		below = append(below, conditions.Items()...)
	} else {
		below = slices.Concat(below, conditions.Get("any").Items(), conditions.Get("all").Items())
	}
	for _, inner := range below {
		all = append(all, messagesIn(inner.Peek())...)
	}
	return all
}

// pendingCEL holds the place of the verb while the rule gets its frame.
func pendingCEL() model.Verb { return model.Deny{} }

// requiring gives a part its verb. A deny tolerates no old violation, and a require does.
func requiring(part model.Rule, required model.Condition) model.Rule {
	if required.IsFalse() {
		part.Match.Where, required = model.Truth(true), model.Simplify(model.Not(part.Match.Where))
	}
	part.Verb = model.Require{Condition: required}
	return part
}

func (r *rule) noteDeletions(rules []model.Rule) {
	named := slices.ContainsFunc(r.match.filters, func(f filter) bool { return f.operations.Has(target.Delete) })
	if !named && slices.ContainsFunc(rules, func(part model.Rule) bool {
		return part.Match.Operations.Has(target.Delete) && part.Match.Operations.Has(target.Create)
	}) {
		r.note("Kyverno also runs the rule when an object is deleted, and so does Usher: take DELETE out if that was not meant")
	}
}

// A check converts the pattern, the deny or the foreach of a validation, or of one of its foreach.
type check struct{ request *expr.Request }

// holds is where the request is admitted.
func (c check) holds(s expr.Scope, node *source.Node) model.Condition {
	holds, fails := c.verdict(s, node, false)
	if c.request.IgnoresErrors {
		return model.Any(fails, holds)
	}
	return holds
}

// verdict returns where the check passes or is skipped, and where it gets an error.
func (c check) verdict(s expr.Scope, node *source.Node, inLoop bool) (holds, fails model.Condition) {
	deny, pattern, anyPattern, foreach := node.Get("deny"), node.Get("pattern"), node.Get("anyPattern"), node.Get("foreach")
	if n := len(slices.DeleteFunc([]*source.Node{deny, pattern, anyPattern, foreach}, func(n *source.Node) bool { return !n.Exists() })); n != 1 {
		node.Refuse(source.Invalid("%s must have one of pattern, anyPattern, deny and foreach", node.Path()))
	}
	switch {
	case deny.Exists():
		denied := s.Conditions(deny.Get("conditions"))
		return denied.No, denied.Fails
	case foreach.Exists():
		for _, entry := range foreach.Items() {
			holds = model.All(holds, c.eachHolds(s, entry))
		}
		return holds, model.Truth(false)
	case pattern.Exists():
		holds, fails = s.Pattern(pattern), s.Unresolved(pattern)
	default:
		holds, fails = s.AnyPattern(anyPattern), s.Unresolved(anyPattern)
	}
	if c.request.Deletes() && !inLoop { // there is no object to match
		return model.Truth(true), model.Truth(false)
	}
	return model.All(model.Not(fails), holds), fails
}

// eachHolds passes over an item whose preconditions get an error.
func (c check) eachHolds(s expr.Scope, entry *source.Node) model.Condition {
	return s.ForEach(entry, func(s expr.Scope) (where, require model.Condition) {
		where = s.Conditions(entry.Get("preconditions")).Yes
		holds, fails := c.verdict(s, entry, true)
		if c.request.IgnoresErrors && !model.Simplify(model.All(where, fails)).IsFalse() {
			s.At(entry).RefuseErrorInLoop()
		}
		return where, holds
	})
}
