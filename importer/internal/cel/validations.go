package cel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

type validation struct {
	expression
	message, messageExpression string
}

func readValidations(list *source.Node, message string) (all []validation) {
	for _, item := range list.Items() {
		item.Get("reason").Text() // it only picks the status code
		all = append(all, validation{readExpression(item.Get("expression")), cmp.Or(item.Get("message").Text(), message), item.Get("messageExpression").Text()})
	}
	return all
}

func readAction(list *source.Node) model.Action {
	action := model.Audit
	for _, item := range list.Items() {
		if name := item.Required().OneOf("Deny", "Warn", "Audit"); name == "Deny" {
			action = model.Enforce
		} else if name == "Warn" && action == model.Audit {
			action = model.Warn
		}
	}
	if len(list.Items()) == 0 {
		return model.Enforce
	}
	return action
}

func noAnnotations() *source.Refusal {
	return source.Because("Usher writes no audit annotations of a policy's own", "keep a policy with only these in the old engine, or do without them")
}

// auditAnnotations are left out as a rule of their own, since the validations do not depend on them.
func auditAnnotations(list *source.Node) []*convert.Rule {
	if len(list.Items()) == 0 {
		list.Take()
		return nil
	}
	return []*convert.Rule{convert.ReadRule("auditAnnotations", list, func(n *source.Node) []model.Rule {
		n.Refuse(noAnnotations())
		return nil
	})}
}

// advice prefers a message that is worked out, as the engines do, unless that depends on the request.
func (p *pass) advice(v validation) string {
	if v.messageExpression == "" {
		return v.message
	}
	words := p.evaluator.Message(p.autogen(v.messageExpression))
	if strings.Trim(words, "… ") == "" || strings.Contains(words, "…") && v.message != "" {
		return v.message
	}
	return words
}

// checks makes one rule of the validations that have the same message.
func (p *pass) checks(s selection) (drafts []draft) {
	if s.applies.IsFalse() {
		return nil
	}
	var messages []string
	required := map[string]*formula.Formula{}
	for i, v := range p.validations {
		t, err := p.evaluator.Check(p.autogen(v.text))
		p.refuse(v.node, err)
		p.alwaysFails = p.alwaysFails || t.Decided().IsFalse() && !p.passesOnError
		passes, advice := t.True, p.advice(v)
		if p.passesOnError {
			passes = formula.Not(t.False)
		}
		if i == 0 { // one finding is enough for a match condition that fails
			passes = formula.And(s.sound, passes)
		}
		if !slices.Contains(messages, advice) {
			messages, required[advice] = append(messages, advice), formula.Constant(true)
		}
		required[advice] = formula.And(required[advice], passes)
	}
	for i, advice := range messages {
		if f := p.tools.PerContainer(p.tools.Simplify(required[advice], s.applies)); !f.IsTrue() {
			d := p.draft(s, s.applies, nil, f.Key()+advice, f.Reads(), func(r *model.Rule) {
				r.Verb, r.Advice = model.Require{Condition: f.Lower(nil, s.applies)}, advice
			})
			d.topic = i + 1
			drafts = append(drafts, d)
		}
	}
	return drafts
}
