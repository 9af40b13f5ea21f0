package cel

import (
	"regexp"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/hooklimit"
)

const (
	admissionPolicy = "ValidatingAdmissionPolicy"
	binding         = "ValidatingAdmissionPolicyBinding"
)

// admissionPolicies makes a rule of each binding.
func (c *Converter) admissionPolicies() (policies []*convert.Policy) {
	objects := c.in.Take(func(o *source.Object) bool { return o.Is(registration.GroupName, admissionPolicy) })
	for _, o := range objects {
		binds := func(b *source.Object) bool {
			return b.Is(registration.GroupName, binding) && b.Text("spec", "policyName") == o.Name
		}
		c.in.Take(binds)
		bindings := slices.DeleteFunc(find(c.in, registration.GroupName, binding), func(b *source.Object) bool { return !binds(b) })
		policies = append(policies, c.at(o).admissionPolicy(o, bindings))
	}
	for _, o := range c.in.Take(func(o *source.Object) bool { return o.Is(registration.GroupName, binding) }) {
		p := &convert.Policy{Object: o}
		p.Refuse(source.Because("a binding's policy is not among the input", "import the two together").About("%s", o.Text("spec", "policyName")))
		policies = append(policies, p)
	}
	return policies
}

func (c *Converter) admissionPolicy(o *source.Object, bindings []*source.Object) *convert.Policy {
	policy := &convert.Policy{Object: o}
	if len(bindings) == 0 {
		policy.Refuse(source.Because("a ValidatingAdmissionPolicy has no binding, and so does nothing", "give its ValidatingAdmissionPolicyBinding too"))
		return policy
	}
	var annotations []*convert.Rule
	for _, b := range bindings {
		r := &convert.Rule{Name: o.Name, Line: o.Node.Line, Expected: []string{"cluster-scoped-kind"}}
		if len(bindings) > 1 {
			r.Name = b.Name
		}
		r.Refusal = o.Read(func(top *source.Node) {
			annotations = auditAnnotations(top.Get("spec", "auditAnnotations"))
			top.Refuse(b.Read(func(bound *source.Node) { c.bind(r, top.Get("spec").Required(), bound.Get("spec")) }))
		})
		policy.Rules = append(policy.Rules, r)
	}
	policy.Rules = append(policy.Rules, annotations...)
	return policy
}

func (c *Converter) bind(r *convert.Rule, policy, bound *source.Node) {
	bound.Get("policyName").Text()
	failure := readFailurePolicy(policy)
	ignores := failure == registration.Ignore
	p := &program{
		engine: symbolic.APIServer, variables: readVariables(policy.Get("variables")), conditions: readConditions(policy.Get("matchConditions")),
		validations: readValidations(policy.Get("validations"), ""), skipsOnError: ignores, passesOnError: ignores,
	}
	sets := []resources{readResources(policy.Get("matchConstraints").Required()), readResources(bound.Get("matchResources"))}
	audiences := c.audiences(p.engine, sets...)
	frame := model.Rule{Name: r.Name, Action: readAction(bound.Get("validationActions").Required()), Scope: scope(audiences, sets...)}
	frame.Scope.FailurePolicy = failure
	if slices.ContainsFunc(audiences, c.isInNamespace) {
		frame.Scope.IncludeNamespaces = hooklimit.LeftOutNamespaces()
	}
	if asksAuthorizer(p.conditions) && (frame.Action == model.Enforce || ignores) {
		for _, item := range policy.Get("matchConditions").Items() {
			frame.Scope.MatchConditions = append(frame.Scope.MatchConditions, registration.MatchCondition{Name: item.Get("name").Text(), Expression: item.Get("expression").Text()})
		}
		p.conditions = nil
	}
	kind, declared := readParamKind(policy.Get("paramKind"))
	for _, p.params = range c.readParams(kind, declared, bound.Get("paramRef")) {
		// Missing parameters are a fault of the binding, which refuses whatever its actions are.
		p.params.required = p.params.required && !ignores
		if !policy.Refused() && !bound.Refused() {
			parts, notes := c.convert(p, audiences, frame)
			r.Parts, r.Notes = append(r.Parts, parts...), notes
		}
	}
}

// asksAuthorizer reports conditions that only the API server can decide. It does that alike for a webhook, if they read no object.
func asksAuthorizer(conditions []expression) bool {
	reads := func(names string) bool {
		pattern := regexp.MustCompile(`\b(` + names + `)\b`)
		return slices.ContainsFunc(conditions, func(c expression) bool { return pattern.MatchString(c.text) })
	}
	return reads("authorizer") && !reads("object|oldObject|namespaceObject|params|variables")
}

// readFailurePolicy is empty if none is written. Usher's default then holds up only what a rule enforces.
func readFailurePolicy(spec *source.Node) registration.FailurePolicyType {
	if n := spec.Get("failurePolicy"); n.Exists() {
		return registration.FailurePolicyType(n.OneOf("Fail", "Ignore"))
	}
	return ""
}

func (c *Converter) isInNamespace(a audience) bool {
	cluster, _ := c.in.Kinds.ClusterScoped(a.kind)
	return !cluster || a.kind.Is("", "Namespace")
}
