package rules

import (
	"slices"
	"time"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/internal/yamlform"
)

// exempt is softer than every action: the rule does not apply.
const exempt = dispatch.Audit + 1

type exception struct {
	selector
	action dispatch.Action
	// origin names the exception in a trace.
	origin string
}

func (r *rule) readExceptions(list yamlform.Value) []exception {
	var all []exception
	for _, v := range list.OrAbsent().Items() {
		v.Keys(append(selectorKeys(), "until", "reason", "action")...)
		e := exception{selector: r.readSelector(v), action: readAction(v.Get("action"), exempt), origin: "the exception at " + v.Position()}
		if e.action == dispatch.Deny {
			v.Get("action").Fail("an exception can soften a rule to warn or audit; with no action it exempts")
		}
		if reason := v.Get("reason").Text(); reason != "" {
			e.origin += " (" + reason + ")"
		}
		if kinds := r.policy.readKinds(v.Get("kinds")); kinds != nil {
			e.add(criterion{holds: func(s *scope) bool { return slices.ContainsFunc(kinds, s.isFor) }})
		}
		if operations := readOperations(v.Get("operations")); operations != 0 {
			e.add(criterion{holds: func(s *scope) bool { return operations.Has(s.call.Operation) }})
		}
		e.addUntil(v.Get("until"))
		if len(e.criteria) == 0 && e.action == exempt {
			v.Warn("this exception exempts everything, so the rule can never fire: say whom it is for")
		}
		all = append(all, e)
	}
	return all
}

func (e *exception) addUntil(v yamlform.Value) {
	if !v.Exists() {
		return
	}
	lastDay, err := time.Parse(time.DateOnly, v.Text())
	if err != nil {
		v.Fail("until is the exception's last day, written as YYYY-MM-DD")
		return
	}
	end := lastDay.AddDate(0, 0, 1)
	if !time.Now().Before(end) {
		v.Warn("this exception ended on %s: remove it, or give it a later date", v.Text())
	}
	e.add(criterion{holds: func(*scope) bool { return time.Now().Before(end) }})
}

// isFor reports whether the request is to the target, or to a side door of it.
func (s *scope) isFor(t target.Target) bool {
	req := s.call
	sameKind := t.Is(req.Kind.Group, req.Kind.Kind) || t.Group == req.Resource.Group && t.Resource == req.Resource.Resource
	return sameKind && (t.Version == target.AnyVersion || t.Version == req.Resource.Version || t.Version == req.Kind.Version) &&
		(t.Subresource == req.Subresource || t.Subresource == "" && s.door() != nil) &&
		(t.Operations == 0 || t.Operations.Has(req.Operation))
}

// soften applies the exceptions whose narrowest criterion is of this level.
func (s *scope) soften(depth level) {
	for i := range s.rule.exceptions {
		e := &s.rule.exceptions[i]
		if e.level != depth || e.action <= s.action {
			continue
		}
		if door := s.door(); door != nil && e.blindOn(*door) != "" {
			continue
		}
		if e.byMetadata && (target.Target{Subresource: s.call.Subresource}).HasOwnKind() {
			continue // an Eviction's labels are its sender's, not the Pod's
		}
		if !slices.ContainsFunc(e.criteria, func(c criterion) bool { return !c.holds(s) }) {
			s.action = e.action
			if e.action == exempt && s.call.Trace {
				s.skipped = "exempted by " + e.origin
			}
		}
	}
}
