package cel

import (
	"slices"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

// A draft is a rule for one audience. Those with the same key differ in nothing else.
type draft struct {
	key   string
	reads []*formula.Path
	// fill completes the rule that the policy's frame gives.
	fill func(*model.Rule)
	// topic is the number of the rule's message, from 1. It is 0 for the rule that demands the parameters.
	topic int
}

// A pass is the translation of a program for one audience.
type pass struct {
	*program
	audience
	tools     *symbolic.Tools
	evaluator *symbolic.Evaluator
	// alwaysFails says that a validation can only refuse, since it gets an error.
	alwaysFails bool
	// refusal is the first that the pass has met, and culprit the place to blame.
	refusal error
	culprit *source.Node
}

func (p *program) start(tools *symbolic.Tools, a audience, asPod bool) *pass {
	if a.autogen == nil {
		a.autogen = unchanged
	}
	variables := slices.Clone(p.variables)
	for i := range variables {
		if p.engine != symbolic.KyvernoMutating { // its autogen forgets them
			variables[i].Expression = a.autogen(variables[i].Expression)
		}
	}
	request := symbolic.Request{Engine: p.engine, Kind: a.kind, Operation: a.operation, AsPod: asPod}
	return &pass{program: p, audience: a, tools: tools, evaluator: tools.Evaluator(request, variables)}
}

func (p *pass) refuse(at *source.Node, err error) {
	if p.refusal == nil && err != nil {
		p.refusal, p.culprit = err, at
	}
}

// match is the truth of all the conditions together.
func (p *pass) match(e *symbolic.Evaluator, conditions []expression, rewrite func(string) string) symbolic.Truth {
	all := symbolic.Truth{True: formula.Constant(true), False: formula.Constant(false)}
	for _, c := range conditions {
		t, err := e.Match(rewrite(c.text))
		p.refuse(c.node, err)
		all = all.And(t)
	}
	return all
}

// A selection is which of the audience's requests a program is run for.
type selection struct {
	// named are those that the policy is for, and applies those of them that it looks at or fails on.
	named, applies *formula.Formula
	// sound holds where selecting has not failed.
	sound      *formula.Formula
	exceptions []exemption
}

func (p *pass) selection(given *formula.Formula) selection {
	s := selection{named: formula.Constant(true), sound: formula.Constant(true)}
	if p.narrow != nil {
		s.named = p.tools.Simplify(p.narrow(p.evaluator))
	}
	matched := p.match(p.evaluator, p.conditions, p.autogen)
	var broken *formula.Formula
	s.exceptions, broken = p.exemptions()
	if s.applies = formula.And(formula.Not(broken), matched.True); !p.skipsOnError {
		s.applies, s.sound = formula.Or(broken, formula.Not(matched.False)), s.applies
	}
	s.applies = p.tools.Simplify(formula.And(s.named, given, s.applies))
	s.sound = p.tools.Simplify(s.sound, s.applies)
	return s
}

// draft makes a rule of a verb that reads these paths, for the requests of which where holds.
func (p *pass) draft(s selection, where *formula.Formula, items formula.Items, key string, reads []*formula.Path, verb func(*model.Rule)) draft {
	reads = slices.Concat(reads, where.Reads())
	lookups, lookupKey := p.evaluator.Lookups(reads)
	for _, e := range s.exceptions {
		key, reads = key+e.where.Key(), append(reads, e.where.Reads()...)
	}
	return draft{topic: 1, key: key + where.Key() + lookupKey, reads: reads, fill: func(r *model.Rule) {
		r.Match.Where, r.Lookups = model.All(r.Match.Where, where.Lower(items)), slices.Concat(r.Lookups, lookups)
		for _, e := range s.exceptions {
			r.Except = append(slices.Clip(r.Except), model.Exception{Selector: model.Selector{Where: e.where.Lower(nil)}, Reason: e.reason})
		}
		verb(r)
	}}
}

func (p *program) translate(tools *symbolic.Tools, audiences []audience, asPod bool) translation {
	t := translation{topics: map[int][]group{}}
	for _, a := range audiences {
		pass := p.start(tools, a, asPod)
		drafts := pass.checks
		if p.engine == symbolic.KyvernoMutating {
			drafts = pass.changes
		}
		given, demand := p.params.bind(pass)
		s := pass.selection(given)
		for _, d := range slices.Concat(demand(s), drafts(s)) {
			t.add(a, d)
		}
		if t.refusal, t.culprit = pass.refusal, pass.culprit; t.refusal != nil {
			return t
		}
		if pass.alwaysFails {
			t.note("an expression gets an error in every " + a.operation.String() + " of some kind, as for a field that is never there, so the rule refuses all those, as the source does")
		}
		if pass.evaluator.Assumed {
			t.note("a custom field is taken to have the type that the expression uses it as: to have that checked, give its CustomResourceDefinition with --objects")
		}
	}
	return t
}
