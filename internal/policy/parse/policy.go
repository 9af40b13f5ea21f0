// Package parse reads a YAML document into a tree. It reports what cannot be read, and
// leaves every question about the meaning of a rule to package lower.
package parse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// What a document says it is.
const (
	APIVersion     = "usher.internal/v1"
	PolicyKind     = "Policy"
	ExceptionsKind = "Exceptions"
	ValuesKind     = "Values"
)

// A Parser reads any number of documents. Making one is the costly part.
type Parser struct {
	targets  *target.Parser
	ruleName *regexp.Regexp
}

// New returns a Parser.
func New() *Parser {
	return &Parser{target.NewParser(), regexp.MustCompile(hooklimit.RouteNamePattern)}
}

// document is a Parser with what one document's rules share.
type document struct {
	*Parser
	action    terms.Action
	plurals   map[string]string
	workloads []tree.Workload
}

// Document reads a document, and reports its mistakes through v. At most one result is set.
// Package values reads the key values.
func (p *Parser) Document(v yamlform.Value) (*tree.Policy, *tree.Exceptions) {
	failures := v.Failures()
	v.Get("apiVersion").Required().Choice(0, APIVersion)
	switch kind := v.Get("kind").Required().Choice(0, PolicyKind, ExceptionsKind, ValuesKind); {
	case v.Get("kind").Exists() && v.Failures() > failures:
		return nil, nil // its every key would be a mistake
	case kind == 1:
		return nil, p.teamExceptions(v.Accepting(v.Get("accept").OrAbsent()))
	case kind == 2:
		v.Keys("apiVersion", "kind", "values").Get("values").Required()
		return nil, nil
	}
	return p.policy(v.Accepting(v.Get("accept").OrAbsent())), nil
}

func (p *Parser) policy(v yamlform.Value) *tree.Policy {
	v.Keys("apiVersion", "kind", "name", "rules", "namespaceSelector", "failurePolicy", "timeoutSeconds", "plurals", "action", "except",
		"objectSelector", "matchConditions", "includeNamespaces", "workloads", "limitRanges", "annotate", "values", "accept")
	policy := &tree.Policy{At: v.Position(), Name: policyName(v.Get("name")), NameAt: v.Get("name").Position(), Settings: settings(v)}
	policy.IncludeNamespacesAt, policy.AnnotateAt = v.Get("includeNamespaces").Position(), v.Get("annotate").Position()
	d := document{Parser: p, action: action(v.Get("action"), terms.Enforce), plurals: p.plurals(v.Get("plurals"))}
	d.workloads = d.readWorkloads(v.Get("workloads").OrAbsent())
	policy.Workloads = d.workloads
	policy.Except = d.exceptions(v.Get("except"))

	rules := v.Get("rules").Required()
	switch items := rules.OrAbsent().Items(); {
	case rules.Exists() && !rules.OrAbsent().Exists():
		rules.Warn("empty-document", "rules has nothing after it, so this policy does nothing: indent the rules under it, or write rules: []")
	case len(items) == 0 && len(policy.Except) > 0:
		v.Get("except").Warn("no-effect", "except is only for the rules of its own document, which has none: move it there, or use kind: Exceptions")
	default:
		for _, item := range items {
			if rule := d.rule(item); rule != nil {
				rule.Idle = rule.Idle || selectsNothing(v.Get("namespaceSelector")) || selectsNothing(v.Get("objectSelector"))
				policy.Rules = append(policy.Rules, rule)
			}
		}
	}
	return policy
}

func policyName(v yamlform.Value) string {
	switch name := v.Text(); {
	case !v.Exists():
	case len(validation.IsDNS1123Label(name)) > 0:
		v.Fail("a policy's name goes into URLs and webhook names: use at most 63 lower-case letters, digits and dashes")
	case name == "watchdog":
		v.Fail("the name watchdog is that of the server's own webhook entry: choose another")
	}
	return v.Text()
}

func settings(v yamlform.Value) tree.Settings {
	s := tree.Settings{TimeoutSeconds: hooklimit.DefaultTimeoutSeconds}
	s.FailurePolicy = [...]registration.FailurePolicyType{registration.Fail, registration.Ignore, ""}[v.Get("failurePolicy").Choice(2, "Fail", "Ignore")]
	if timeout := v.Get("timeoutSeconds"); timeout.Exists() {
		seconds, err := strconv.ParseInt(timeout.Text(), 10, 32)
		if err != nil || seconds < 1 || seconds > hooklimit.MaxTimeoutSeconds {
			timeout.Fail("timeoutSeconds must be a whole number from 1 to %d", hooklimit.MaxTimeoutSeconds)
		}
		s.TimeoutSeconds = int32(seconds)
	}
	s.NamespaceSelector = labelSelector(v.Get("namespaceSelector").OrAbsent())
	s.ObjectSelector = labelSelector(v.Get("objectSelector").OrAbsent())
	s.MatchConditions = matchConditions(v.Get("matchConditions").OrAbsent())
	s.IncludeNamespaces = includedNamespaces(v.Get("includeNamespaces").OrAbsent())
	s.LimitRanges = v.Get("limitRanges").Bool()
	s.Annotate = v.Get("annotate").Bool() && !selectsNothing(v.Get("namespaceSelector")) // or its entry would be for the other terms' namespaces
	return s
}

// labelSelector returns nil for a selector that selects everything.
func labelSelector(v yamlform.Value) *metav1.LabelSelector {
	v.Keys("matchLabels", "matchExpressions")
	var selector metav1.LabelSelector
	for key, value := range v.Get("matchLabels").Entries() {
		if selector.MatchLabels == nil {
			selector.MatchLabels = map[string]string{}
		}
		selector.MatchLabels[key] = value.Text()
	}
	operators := []string{"In", "NotIn", "Exists", "DoesNotExist"}
	for _, e := range v.Get("matchExpressions").Items() {
		e.Keys("key", "operator", "values")
		term := metav1.LabelSelectorRequirement{
			Key:      e.Get("key").Required().Text(),
			Operator: metav1.LabelSelectorOperator(operators[e.Get("operator").Required().Choice(0, operators...)]),
		}
		for _, value := range e.Get("values").Items() {
			term.Values = append(term.Values, value.Text())
		}
		if !e.Get("values").Emptied() || !strings.HasSuffix(string(term.Operator), "In") { // the API server would refuse it; for In, see selectsNothing
			selector.MatchExpressions = append(selector.MatchExpressions, term)
		}
	}
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return nil
	}
	if _, err := metav1.LabelSelectorAsSelector(&selector); err != nil {
		v.Fail("the API server would refuse this %s: %v", v.Key(), err)
	}
	return &selector
}

// selectsNothing reports a label selector in which values have left In with nothing.
func selectsNothing(v yamlform.Value) bool {
	return slices.ContainsFunc(v.OrAbsent().Get("matchExpressions").Items(), func(e yamlform.Value) bool {
		return e.Get("values").Emptied() && e.Get("operator").Text() == "In"
	})
}

func (p *Parser) plurals(v yamlform.Value) map[string]string {
	plurals := map[string]string{}
	for kind, entry := range v.Entries() {
		plurals[kind] = entry.Text()
		if _, err := p.targets.Parse("example.com/" + kind + "(" + plurals[kind] + ")"); err != nil {
			entry.Fail("plurals maps a Kind to its plural in lower case, such as {Mouse: mice}")
		}
	}
	return plurals
}

func action(v yamlform.Value, fallback terms.Action) terms.Action {
	return terms.Action(v.Choice(int(fallback), "enforce", "warn", "audit"))
}
