package cel

import (
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

const (
	kyvernoGroup = "policies.kyverno.io"
	namespaced   = "Namespaced"
)

func isKyvernoPolicy(o *source.Object) bool {
	return o.Group == kyvernoGroup && slices.Contains([]string{"ValidatingPolicy", "MutatingPolicy"}, strings.TrimPrefix(o.Kind, namespaced))
}

func (c *Converter) kyvernoPolicies() (policies []*convert.Policy) {
	for _, o := range c.in.Take(isKyvernoPolicy) {
		r := &convert.Rule{Name: o.Name, Line: o.Node.Line, Expected: []string{"cluster-scoped-kind"}}
		policy := &convert.Policy{Object: o, Rules: []*convert.Rule{r}}
		r.Refusal = o.Read(func(top *source.Node) { c.at(o).kyvernoPolicy(policy, top.Get("spec").Required()) })
		policies = append(policies, policy)
	}
	return append(policies, c.exceptionOutcomes(policies)...)
}

func (c *Converter) kyvernoPolicy(policy *convert.Policy, spec *source.Node) {
	o, r, set := policy.Object, policy.Rules[0], readResources(spec.Get("matchConstraints").Required())
	failure := readFailurePolicy(spec)
	p := &program{
		engine: symbolic.KyvernoValidating, variables: readVariables(spec.Get("variables")), conditions: readConditions(spec.Get("matchConditions")),
		skipsOnError: failure == registration.Ignore,
	}
	frame, rewrite := model.Rule{Name: o.Name}, validatingAutogen
	if strings.HasSuffix(o.Kind, "MutatingPolicy") {
		p.engine, p.mutations, rewrite = symbolic.KyvernoMutating, readMutations(spec), mutatingAutogen
	} else {
		p.validations, frame.Action = readValidations(spec.Get("validations"), ""), readAction(spec.Get("validationActions"))
	}
	if !readEvaluation(spec.Get("evaluation"), p.engine) {
		frame.Action = model.Audit
	}
	p.exceptions = c.exceptionsTo(o, spec)
	spec.Get("autogen").Harmless("validatingAdmissionPolicy", "mutatingAdmissionPolicy") // they only have the API server do the work

	audiences := c.audiences(p.engine, set)
	frame.Scope = scope(audiences, set)
	frame.Scope.FailurePolicy, frame.Scope.TimeoutSeconds = failure, spec.Get("webhookConfiguration", "timeoutSeconds").Int()
	if strings.HasPrefix(o.Kind, namespaced) {
		if frame.Match.Namespaces = []string{o.Namespace}; o.Namespace == "" {
			spec.Refuse(source.Invalid("metadata.namespace is missing"))
		}
		audiences = slices.DeleteFunc(audiences, func(a audience) bool { return !c.isInNamespace(a) || a.kind.Is("", "Namespace") })
	}
	controllers := spec.Get("autogen", "podControllers", "controllers")
	workloads := c.generated(set, controllers, audiences, rewrite)
	policy.Rules = append(policy.Rules, auditAnnotations(spec.Get("auditAnnotations"))...)
	if spec.Refused() {
		return
	}
	all := slices.Concat(audiences, workloads)
	if p.engine == symbolic.KyvernoMutating && workloads != nil {
		// Kyverno's autogen garbles many mutations, which then fail on every workload. What they do to Pods stands by itself.
		if p.translate(c.tools(), all, true).refusal != nil && p.translate(c.tools(), audiences, false).refusal == nil {
			all = audiences
			policy.Rules = append(policy.Rules, convert.ReadRule("autogen", controllers, func(n *source.Node) []model.Rule {
				n.Refuse(source.Because("the mutation that Kyverno generates for workloads would fail, or cannot be converted", "their Pods are changed all the same: to say that this is enough, set autogen.podControllers.controllers to []"))
				return nil
			}))
		}
	}
	r.Parts, r.Notes = c.convert(p, all, frame)
}

// readEvaluation reports whether the policy is run at admission.
func readEvaluation(n *source.Node, engine symbolic.Engine) bool {
	n.Get("background", "enabled").Bool() // usher audit does that for every rule
	n.Harmless("skipBackgroundRequests")  // those are Kyverno's own
	if applies := n.Get("useServerSideApply"); applies.Bool() {
		applies.Refuse(source.Because("a mutation is merged by server-side apply", source.Hand))
	}
	admits := !n.Get("admission", "enabled").Exists() || n.Get("admission", "enabled").Bool()
	switch existing := n.Get("mutateExisting", "enabled"); {
	case n.Get("mode").Exists() && n.Get("mode").Text() != "Kubernetes":
		n.Get("mode").Refuse(source.Because("a policy is not about requests to Kubernetes", source.Keep))
	case existing.Bool() || !admits && engine == symbolic.KyvernoMutating:
		existing.Refuse(storedObjects())
	}
	return admits
}

func storedObjects() *source.Refusal {
	return source.Because(source.ChangesStored, source.Stay)
}
