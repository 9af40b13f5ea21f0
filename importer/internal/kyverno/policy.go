// Package kyverno converts Kyverno's ClusterPolicies and Policies, with their PolicyExceptions.
package kyverno

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/importer/internal/cel"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

const group = "kyverno.io"

// Source converts the policies of the group kyverno.io.
func Source(in *convert.Input) (policies []*convert.Policy) {
	exceptions, inCEL := readExceptions(in), cel.New(in)
	for _, o := range in.Take(func(o *source.Object) bool { return o.Is(group, "ClusterPolicy") || o.Is(group, "Policy") }) {
		p := &policy{in: in.For(o, spelledKinds(o.Peek())...), cel: inCEL, object: o, exceptions: exceptions}
		policies = append(policies, p.convert())
	}
	return append(policies, outcomesOf(in, exceptions)...)
}

// A policy has what its rules share.
type policy struct {
	in         *convert.Input
	cel        *cel.Converter
	object     *source.Object
	exceptions []*exception

	// namespace is empty for a ClusterPolicy.
	namespace   string
	scope       model.Scope
	actions     actions
	warns       bool
	scansOnly   bool
	controllers []target.Target
}

func (p *policy) convert() *convert.Policy {
	converted := &convert.Policy{Object: p.object}
	converted.Refuse(p.object.Read(func(top *source.Node) {
		spec := top.Get("spec").Required()
		p.readSettings(spec)
		p.controllers = p.readControllers(top)
		for _, node := range spec.Get("rules").Required().Items() {
			r := &rule{policy: p, name: node.Peek().Get("name").Text()}
			r.result = convert.ReadRule(r.name, node, r.convert)
			r.result.Notes, r.result.Expected = r.notes, expectedWarnings()
			converted.Rules = append(converted.Rules, r.result)
			for _, e := range p.exceptions {
				e.note(r)
			}
		}
	}))
	return converted
}

// expectedWarnings are as true of a rule in Kyverno as they are of its conversion.
func expectedWarnings() []string {
	return []string{"unknown-field", "labels-on-subresource", "exception-on-subresource", "copies-hidden", "dropped-status", "controllers-field"}
}

func (p *policy) readSettings(spec *source.Node) {
	// These are about stored objects, generated ones, or the checking of the policy itself.
	spec.Harmless("background", "schemaValidation", "useServerSideApply", "generateExisting", "generateExistingOnPolicyUpdate", "mutateExistingOnPolicyUpdate")
	if p.object.Kind == "Policy" {
		if p.namespace = p.object.Namespace; p.namespace == "" {
			spec.Refuse(source.Because("a Policy does not name its namespace", "give it metadata.namespace, or import what kubectl get prints"))
		}
	}
	p.scansOnly = spec.Get("admission").Exists() && !spec.Get("admission").Bool()
	if one := spec.Get("applyRules"); one.OneOf("All", "One") == "One" && len(spec.Get("rules").Items()) > 1 {
		one.Refuse(source.Because("a policy stops at the first rule that applies", "make the rules' matches exclusive, take applyRules out, and import it again"))
	}
	p.actions, p.warns = readActions(spec.Get("validationFailureAction"), spec.Get("validationFailureActionOverrides")), spec.Get("emitWarning").Bool() && !p.scansOnly
	webhook := spec.Get("webhookConfiguration")
	for _, node := range []*source.Node{spec.Get("failurePolicy"), webhook.Get("failurePolicy")} {
		if node.Exists() {
			p.scope.FailurePolicy = registration.FailurePolicyType(node.OneOf("Fail", "Ignore"))
		}
	}
	p.scope.TimeoutSeconds = cmp.Or(webhook.Get("timeoutSeconds").Int(), spec.Get("webhookTimeoutSeconds").Int())
	for _, condition := range webhook.Get("matchConditions").Items() {
		p.scope.MatchConditions = append(p.scope.MatchConditions,
			registration.MatchCondition{Name: condition.Get("name").Required().Text(), Expression: condition.Get("expression").Required().Text()})
	}
}

// A rule is one of a policy, while it is converted.
type rule struct {
	*policy
	name    string
	node    *source.Node
	match   selection
	exclude selection
	// bindings are the look-ups that tell a requester's roles.
	bindings []model.Lookup
	notes    []string
	result   *convert.Rule
}

func (r *rule) note(text string) {
	if !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

func (r *rule) convert(node *source.Node) []model.Rule {
	r.node = node
	node.Get("name").Required().Text()
	node.Harmless("reportProperties", "skipBackgroundRequests")
	validate, mutate := node.Get("validate"), node.Get("mutate")
	for _, unsupported := range []struct {
		node   *source.Node
		reason string
	}{
		{node.Get("generate"), source.Generates},
		{node.Get("verifyImages"), source.Verifies},
		{validate.Get("manifests"), source.Verifies},
		{mutate.Get("targets"), source.ChangesStored},
		{validate.Get("assert"), "the importer does not read assertion trees"},
		{node.Get("imageExtractors"), "the importer does not read imageExtractors"},
	} {
		if isEmpty(unsupported.node) {
			unsupported.node.Take()
		} else {
			unsupported.node.Refuse(source.Because(unsupported.reason, source.Stay))
		}
	}
	if isEmpty(validate) == isEmpty(mutate) {
		node.Refuse(source.Invalid("%s must have one of validate and mutate", node.Path()))
	}
	if node.Refused() {
		return nil
	}
	r.match, r.exclude = readSelection(node.Get("match").Required()), readSelection(node.Get("exclude"))
	if isEmpty(validate) {
		validate.Take()
		return r.mutation(mutate)
	}
	return r.validation(validate)
}

// isEmpty reports what kubectl prints for a part that a rule does not have.
func isEmpty(node *source.Node) bool {
	if node.IsList() {
		return len(node.Items()) == 0
	}
	for key, member := range node.Entries() {
		if key != "allowExistingViolations" && (key != "clone" && key != "cloneList" || !isEmpty(member)) {
			return false
		}
	}
	return true
}

// advice is a message on one line. Advice has no references, so a plain variable becomes the name of its field.
func advice(message string) string {
	variable := regexp.MustCompile(`(^|[^$\\])\{\{ *(?:request|element\d*)(?:\.[\w"]+)*\.(\w+) *\}\}`)
	return variable.ReplaceAllString(strings.Join(strings.Fields(message), " "), "$1<$2>")
}
