package kyverno

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

const exceptionKind = "PolicyException"

// An exception goes into the except of each rule that it names.
type exception struct {
	object *source.Object
	// rules are patterns, by the name of their policy.
	rules map[string][]string
	// named are the rules of the input that it is for.
	named []*convert.Rule
}

func readExceptions(in *convert.Input) (all []*exception) {
	for _, o := range in.Find(group, exceptionKind) {
		e := &exception{object: o, rules: map[string][]string{}}
		for _, entry := range o.Peek().Get("spec", "exceptions").Items() {
			name := entry.Get("policyName").Text()
			e.rules[name] = append(e.rules[name], entry.Get("ruleNames").Texts()...)
		}
		all = append(all, e)
	}
	return all
}

func (e *exception) names(r *rule, a audience) bool {
	return slices.ContainsFunc(e.rules[strings.TrimPrefix(r.namespace+"/"+r.object.Name, "/")], func(pattern string) bool { return expr.Matches(pattern, r.nameFor(a)) })
}

// note remembers a rule that the exception is for, or whose copies it is for.
func (e *exception) note(r *rule) {
	if e.names(r, audience{}) || e.names(r, audience{copied: true}) {
		e.named = append(e.named, r.result)
	}
}

// excepted refuses the rule for an exception that is not understood, since without it the rule would refuse too much.
func (r *rule) excepted(a audience) (all []model.Exception) {
	for _, e := range r.exceptions {
		if e.names(r, a) {
			r.node.Refuse(e.object.Read(func(top *source.Node) { all = append(all, r.readException(e, top.Get("spec"), a)...) }))
		}
	}
	return all
}

func (r *rule) readException(e *exception, spec *source.Node, a audience) (all []model.Exception) {
	spec.Harmless("background")
	for _, entry := range spec.Get("exceptions").Items() {
		entry.Harmless("policyName", "ruleNames")
	}
	match := spec.Get("match").Required()
	if !match.Get("any").Exists() && !match.Get("all").Exists() {
		match.Refuse(source.Invalid("%s has neither any nor all", match.Path()))
	}
	own := a
	own.asPod = false // its conditions are not copied for controllers
	scope := expr.NewScope(spec, r.request(own, !isEmpty(r.node.Get("mutate"))))
	holds := scope.Conditions(spec.Get("conditions")).Yes
	lifts := []model.Exception{{}}
	if standard := r.node.Get("validate", "podSecurity"); !standard.Exists() {
		spec.Harmless("podSecurity")
	} else if len(spec.Get("podSecurity").Items()) > 0 {
		lifts = readExcludes(spec.Get("podSecurity"), standard.Get("level").Text())
	}
	// Kyverno does not look at an exception's operations, nor at its namespaceSelector for a Namespace.
	for _, s := range r.picks(readSelection(match), a, func(f filter, a audience) model.Selector {
		if f.isEmpty() {
			f.node.Refuse(source.Invalid("%s is empty", f.node.Path()))
		}
		if a.kind.Is("", "Namespace") {
			f.inNamespace = nil
		}
		return r.described(f, a)
	}) {
		for _, lift := range lifts {
			lift.Selector, lift.Reason = intersect(lift.Selector, s), e.object.String()
			lift.Where = model.All(lift.Where, holds)
			all = append(all, lift)
		}
	}
	return all
}

// outcomesOf reports each exception as converted if the rules that it names are.
func outcomesOf(in *convert.Input, exceptions []*exception) (outcomes []*convert.Policy) {
	for _, o := range in.Take(func(o *source.Object) bool { return o.Is(group, exceptionKind) }) {
		named := exceptions[slices.IndexFunc(exceptions, func(e *exception) bool { return e.object == o })].named
		result := &convert.Rule{Name: o.Name, Line: o.Node.Line, Inlined: true}
		if len(named) == 0 || slices.ContainsFunc(named, func(r *convert.Rule) bool { return r.Refusal != nil }) {
			result.Refusal = source.Because("an exception's policy is left out, or is not among the input", "import the two together")
		}
		outcomes = append(outcomes, &convert.Policy{Object: o, Rules: []*convert.Rule{result}})
	}
	return outcomes
}
