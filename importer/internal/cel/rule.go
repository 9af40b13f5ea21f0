package cel

import (
	"cmp"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// Rule converts the validate.cel and the celPreconditions of a Kyverno rule. The frame has all else that the rule says, with its
// name, and its message as advice. With autogen, the workloads among its kinds are there because the rule is for Pods.
func (c *Converter) Rule(body, preconditions *source.Node, frame model.Rule, autogen bool) (parts []model.Rule, notes []string) {
	// Kyverno runs these as the API server does under Fail, whatever the policy's own failure policy is.
	p := &program{
		engine: symbolic.KyvernoRule, variables: readVariables(body.Get("variables")), conditions: readConditions(preconditions),
		validations: readValidations(body.Get("expressions"), frame.Advice),
	}
	body.Get("generate").Bool() // it only has the API server do the work
	if annotations := body.Get("auditAnnotations"); len(annotations.Items()) > 0 {
		annotations.Refuse(noAnnotations())
	}
	var audiences []audience
	for _, kind := range frame.Match.Kinds {
		kind.Operations = cmp.Or(kind.Operations, frame.Match.Operations)
		for _, operation := range operations() {
			a := audience{kind: kind, operation: operation}
			if autogen && a.isWorkload() {
				a.autogen = ruleAutogen(kind)
			}
			if kind.OrDefault().Operations.Has(operation) && (kind.IsWildcard() || kind.Possible().Has(operation)) {
				audiences = append(audiences, a)
			}
		}
	}
	kind, declared := readParamKind(body.Get("paramKind"))
	for _, p.params = range c.readParams(kind, declared && body.Get("paramRef").Exists(), body.Get("paramRef")) {
		// A name that is not found is an error of the rule, whatever parameterNotFoundAction says.
		p.params.required, p.params.missing = frame.Scope.FailurePolicy != registration.Ignore, frame.Action
		if !body.Refused() {
			own, ownNotes := c.convert(p, audiences, frame)
			parts, notes = append(parts, own...), ownNotes
		}
	}
	return parts, notes
}

func operations() []target.Operations {
	return []target.Operations{target.Create, target.Update, target.Delete, target.Connect}
}
