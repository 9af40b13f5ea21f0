package cel

import (
	"slices"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/source"
)

const exceptionKind = "PolicyException"

// An exception is a PolicyException that spares a request the whole policy.
type exception struct {
	object     *source.Object
	conditions []expression
}

// An exemption is an exception, for one audience.
type exemption struct {
	where  *formula.Formula
	reason string
}

func refersTo(exception, policy *source.Object) bool {
	return slices.ContainsFunc(exception.Peek().Get("spec", "policyRefs").Items(), func(ref *source.Node) bool {
		return ref.Get("name").Text() == policy.Name && ref.Get("kind").Text() == policy.Kind
	})
}

// exceptionsTo refuses the policy for an exception that is not understood, since without it the policy would refuse too much.
func (c *Converter) exceptionsTo(policy *source.Object, spec *source.Node) (all []exception) {
	for _, o := range find(c.in, kyvernoGroup, exceptionKind) {
		if !refersTo(o, policy) {
			continue
		}
		spec.Refuse(o.Read(func(top *source.Node) {
			own := top.Get("spec")
			for _, ref := range own.Get("policyRefs").Items() {
				ref.Harmless("name", "kind")
			}
			own.Harmless("reportResult", "properties")
			own.Get("evaluationMode").OneOf("Kubernetes")
			if own.Get("expiresAt").Exists() {
				own.Get("expiresAt").Refuse(source.Because("an exception ends at a moment, and Usher's end with a day", "take expiresAt out, import again, and give the exception an until"))
			}
			e := exception{o, readConditions(own.Get("matchConditions"))}
			for i := range e.conditions {
				e.conditions[i].node = spec // this reading is over before they are worked out
			}
			// With these it spares nothing by itself. A policy that reads them is refused for that.
			if len(own.Get("images").Texts())+len(own.Get("allowedValues").Texts()) == 0 {
				all = append(all, e)
			}
		}))
	}
	return all
}

// exemptions also returns where an exception fails before another holds. Autogen does not rewrite them.
func (p *pass) exemptions() (all []exemption, broken *formula.Formula) {
	broken, undecided := formula.Constant(false), formula.Constant(true)
	for _, e := range p.exceptions {
		plain := p.tools.Evaluator(symbolic.Request{Engine: p.engine, Kind: p.kind, Operation: p.operation}, nil)
		t := p.match(plain, e.conditions, unchanged)
		if lookups, _ := plain.Lookups(t.Decided().Reads()); lookups != nil {
			p.refuse(e.conditions[0].node, source.Because("an exception reads other objects", source.Hand).About("%s", e.object))
		}
		if where := p.tools.Simplify(formula.And(formula.Not(broken), t.True)); !where.IsFalse() {
			all = append(all, exemption{where, e.object.String()})
		}
		if !p.skipsOnError || p.engine == symbolic.KyvernoMutating {
			broken = p.tools.Simplify(formula.Or(broken, formula.And(undecided, formula.Not(t.Decided()))))
		}
		undecided = formula.And(undecided, t.False)
	}
	return all, broken
}

func unchanged(text string) string { return text }

// exceptionOutcomes reports each exception as converted if the policies that it names are.
func (c *Converter) exceptionOutcomes(policies []*convert.Policy) (outcomes []*convert.Policy) {
	for _, o := range c.in.Take(func(o *source.Object) bool { return o.Is(kyvernoGroup, exceptionKind) }) {
		r := &convert.Rule{Name: o.Name, Line: o.Node.Line, Inlined: true}
		named := slices.DeleteFunc(slices.Clone(policies), func(p *convert.Policy) bool { return !refersTo(o, p.Object) })
		if len(named) == 0 || slices.ContainsFunc(named, func(p *convert.Policy) bool { return p.Rules[0].Refusal != nil }) {
			r.Refusal = source.Because("an exception's policy is left out, or is not among the input", "import the two together")
		}
		outcomes = append(outcomes, &convert.Policy{Object: o, Rules: []*convert.Rule{r}})
	}
	return outcomes
}
