// Package cel converts the policies that are written in CEL: ValidatingAdmissionPolicies, Kyverno's
// ValidatingPolicies and MutatingPolicies, and the cel of a rule in a ClusterPolicy.
package cel

import (
	"fmt"
	"slices"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/schema"
	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// A Converter converts the CEL of one input.
type Converter struct {
	in      *convert.Input
	catalog *schema.Catalog
}

// New reads the input's definitions of custom kinds.
func New(in *convert.Input) *Converter {
	return &Converter{in, schema.NewCatalog(definitions(in))}
}

func (c *Converter) tools() *symbolic.Tools {
	return &symbolic.Tools{Kinds: c.in.Kinds, Catalog: c.catalog}
}

func definitions(in *convert.Input) []*source.Object {
	return find(in, "apiextensions.k8s.io", "CustomResourceDefinition")
}

// find gives each object once, even if its file is both converted and among the objects.
func find(in *convert.Input, group, kind string) (found []*source.Object) {
	seen := map[string]bool{}
	for _, o := range in.Find(group, kind) {
		if place := fmt.Sprint(o.File, ":", o.Node.Line, o); !seen[place] {
			seen[place], found = true, append(found, o)
		}
	}
	return found
}

// Source converts the kinds of policy that are all CEL.
func Source(in *convert.Input) []*convert.Policy {
	c := New(in)
	return slices.Concat(c.admissionPolicies(), c.kyvernoPolicies())
}

// An expression knows where it was written.
type expression struct {
	text string
	node *source.Node
}

func readExpression(n *source.Node) expression { return expression{n.Required().Text(), n} }

func readConditions(list *source.Node) (all []expression) {
	for _, item := range list.Items() {
		item.Get("name").Text()
		all = append(all, readExpression(item.Get("expression")))
	}
	return all
}

func readVariables(list *source.Node) (all []symbolic.Variable) {
	for _, item := range list.Items() {
		v := symbolic.Variable{Name: item.Get("name").Required().Text(), Expression: item.Get("expression").Required().Text()}
		if slices.ContainsFunc(all, func(earlier symbolic.Variable) bool { return earlier.Name == v.Name }) {
			item.Refuse(source.Invalid("two variables are named %s", v.Name))
		}
		all = append(all, v)
	}
	return all
}

// A program is the CEL of a policy or a rule, with what its engine makes of it.
type program struct {
	engine      symbolic.Engine
	variables   []symbolic.Variable
	conditions  []expression
	validations []validation
	mutations   []mutation
	exceptions  []exception
	params      params
	// These say whether a request is admitted when a match condition fails, and when a validation does.
	skipsOnError, passesOnError bool
}

// An audience is the requests for one kind and operation that a policy selects.
type audience struct {
	kind      target.Target
	operation target.Operations
	// narrow, if set, says which of those.
	narrow func(*symbolic.Evaluator) *formula.Formula
	// autogen, if set, is how Kyverno rewrites an expression about a Pod for this kind.
	autogen func(string) string
}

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

// convert makes the program's rules within a frame, and gives what a person should know of them. It refuses at the expression that is to blame.
func (c *Converter) convert(p *program, audiences []audience, frame model.Rule) (rules []model.Rule, notes []string) {
	tools := c.tools()
	generated := slices.ContainsFunc(audiences, func(a audience) bool { return a.autogen != nil })
	best := p.translate(tools, audiences, generated)
	if best.refusal != nil {
		best.culprit.Refuse(best.refusal)
		return nil, nil
	}
	if !generated && slices.ContainsFunc(audiences, audience.isWorkload) {
		if other := p.translate(tools, audiences, true); other.refusal == nil {
			best.prefer(other, p.engine == symbolic.KyvernoMutating)
		}
	}
	return best.rules(frame), best.notes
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
