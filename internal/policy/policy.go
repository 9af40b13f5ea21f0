// Package policy loads policy files into webhooks, in three steps: package parse reads a
// tree, lower makes a plan of each rule for each kind, and evaluate runs those.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/lint"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/parse"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// A Set is loaded policies.
type Set struct {
	// Webhooks has one for each name, in the order read.
	Webhooks []*dispatch.Webhook
	// Warnings are likely mistakes, each as "file:line: rule NAME: message [ID]".
	Warnings []string
}

// Compile loads the files' documents. Those without a name make up one policy,
// "default". The error has a line for each mistake, in the form of a warning.
func Compile(files []File) (*Set, error) {
	c := compiler{parser: parse.New(), byName: map[string]*loaded{}}
	for _, d := range documentsIn(files, &c.report) {
		switch policy, exceptions := c.parser.Document(d); {
		case policy != nil:
			c.add(policy)
		case exceptions != nil:
			c.exceptions = append(c.exceptions, exceptions)
		}
	}
	c.lower()
	if len(c.set.Webhooks) == 0 && len(c.report.Errors) == 0 {
		names := make([]string, len(files))
		for i, file := range files {
			names[i] = file.Name
		}
		remedy := "for one that does nothing, write `rules: []` under its apiVersion and kind"
		if len(c.exceptions) > 0 {
			remedy = "exceptions need the rules that they name, so give the folder that holds both"
		}
		return nil, fmt.Errorf("%s: there is no policy in it; %s", strings.Join(names, ", "), remedy)
	}
	lint.Grant(c.exceptions, c.rules, c.idle, &c.report)
	c.report.WarnOfUnusedAcceptances()
	if len(c.report.Errors) > 0 {
		return nil, errors.New(strings.Join(printable(c.report.Errors), "\n"))
	}
	for _, rule := range c.rules {
		webhook := c.byName[rule.PolicyName()].webhook
		webhook.Routes = append(webhook.Routes, routesOf(rule)...)
	}
	c.set.Warnings = printable(c.report.Warnings)
	return &c.set, nil
}

// Mistakes counts the warnings that fail a strict load. An exception ends with no change to any file, and must not then stop other teams' changes.
func (s *Set) Mistakes() int {
	return len(slices.DeleteFunc(slices.Clone(s.Warnings), func(w string) bool { return strings.HasSuffix(w, " [ended-exception]") }))
}

func printable(lines []string) []string {
	for i := range lines {
		lines[i] = dispatch.Printable(lines[i])
	}
	return lines
}

type compiler struct {
	parser *parse.Parser
	report yamlform.Report
	set    Set
	byName map[string]*loaded
	// These wait for the last file, which may have workloads for them or exceptions to them.
	documents  []*tree.Policy
	rules      []*lower.Rule
	exceptions []*tree.Exceptions
	// idle has the names of the rules that match nothing, as an exception may spell them.
	idle []string
}

// loaded is a policy, which for the one with no name may be several documents.
type loaded struct {
	webhook   *dispatch.Webhook
	first     *tree.Policy
	rules     map[string]tree.Position
	workloads []tree.Workload
}

func (c *compiler) add(syntax *tree.Policy) {
	policy := c.policyFor(syntax)
	for _, rule := range syntax.Rules {
		if earlier, taken := policy.rules[rule.Name]; taken {
			c.report.Fail(rule.At, "the rule at %s has the same name: rename one", earlier)
		}
		policy.rules[rule.Name] = rule.At
	}
	for _, w := range syntax.Workloads {
		c.addWorkload(policy, w)
	}
	c.documents = append(c.documents, syntax)
}

func (c *compiler) addWorkload(policy *loaded, w tree.Workload) {
	for _, other := range policy.workloads {
		sharesAVersion := other.Version == w.Version || other.Version == target.AnyVersion || w.Version == target.AnyVersion
		switch {
		case !other.Is(w.Group, w.Kind) || !sharesAVersion:
		case !other.Templates.Equal(w.Templates):
			c.report.Fail(w.At, "the template of %s is %s at %s, and a policy can say that only once: list all the paths there", w.Kind, other.Templates, other.At)
			return
		case other.Version == w.Version:
			return
		}
	}
	policy.workloads, policy.webhook.Workloads = append(policy.workloads, w), append(policy.webhook.Workloads, w.Target)
}

// lower leaves out the rules that have a mistake.
func (c *compiler) lower() {
	naming := map[string][]*tree.Exception{}
	for _, file := range c.exceptions {
		for _, e := range file.Except {
			for _, name := range e.Rules.Items {
				naming[name] = append(naming[name], &e.Exception)
			}
		}
	}
	var sequence lower.Sequence
	for _, policy := range c.documents {
		name := cmp.Or(policy.Name, dispatch.DefaultWebhook)
		policy.Workloads = c.byName[name].workloads
		if !lint.Exceptions(lower.Exceptions(policy, &c.report), &c.report) {
			continue
		}
		first := len(c.rules)
		for _, syntax := range policy.Rules {
			if syntax.Idle {
				c.idle = append(c.idle, syntax.Name, name+"/"+syntax.Name)
				c.report.Unchecked(syntax.At)
				continue
			}
			failures := c.report.Failures()
			teams := slices.Concat(naming[syntax.Name], naming[name+"/"+syntax.Name])
			if r := sequence.Rule(policy, syntax, teams, &c.report); lint.Check(r, &c.report) && c.report.Failures() == failures {
				c.rules = append(c.rules, r)
			}
		}
		lint.Rules(c.rules[first:], &c.report)
	}
	for _, webhook := range c.set.Webhooks {
		rules := slices.DeleteFunc(slices.Clone(c.rules), func(r *lower.Rule) bool { return r.PolicyName() != webhook.Name })
		idle := slices.ContainsFunc(c.idle, func(rule string) bool { return strings.HasPrefix(rule, webhook.Name+"/") })
		lint.Reach(c.byName[webhook.Name].first, rules, idle, &c.report)
	}
}

// policyFor returns the policy that a document starts, or is a further part of.
func (c *compiler) policyFor(syntax *tree.Policy) *loaded {
	name := cmp.Or(syntax.Name, dispatch.DefaultWebhook)
	policy := c.byName[name]
	switch {
	case policy == nil:
		policy = &loaded{webhook: webhookOf(name, syntax.Settings), first: syntax, rules: map[string]tree.Position{}}
		c.byName[name], c.set.Webhooks = policy, append(c.set.Webhooks, policy.webhook)
	case syntax.Name != "" || policy.first.Name != "":
		c.report.Fail(syntax.NameAt, "the policy at %s is also named %s: rename one", policy.first.At, name)
	default:
		if keys := differingKeys(policy.first.Settings, syntax.Settings); keys != "" {
			c.report.Fail(syntax.At, "policies with no name share one webhook entry, but the one at %s has another %s: give this one a name", policy.first.At, keys)
		}
		policy.webhook.FailurePolicy = cmp.Or(policy.webhook.FailurePolicy, syntax.FailurePolicy)
	}
	return policy
}

// differingKeys names the keys among which two policies differ, if they do. One that names no failure policy agrees with Fail.
func differingKeys(a, b tree.Settings) string {
	a.FailurePolicy, b.FailurePolicy = cmp.Or(a.FailurePolicy, admissionregistrationv1.Fail), cmp.Or(b.FailurePolicy, admissionregistrationv1.Fail)
	switch {
	case reflect.DeepEqual(a, b):
		return ""
	case a.LimitRanges != b.LimitRanges:
		return "limitRanges"
	case a.Annotate != b.Annotate:
		return "annotate"
	case a.FailurePolicy == b.FailurePolicy && a.TimeoutSeconds == b.TimeoutSeconds && reflect.DeepEqual(a.NamespaceSelector, b.NamespaceSelector):
		return "objectSelector, matchConditions or includeNamespaces"
	}
	return "namespaceSelector, failurePolicy or timeoutSeconds"
}

func webhookOf(name string, settings tree.Settings) *dispatch.Webhook {
	w := dispatch.NewWebhook(name)
	w.NamespaceSelector, w.TimeoutSeconds = settings.NamespaceSelector, settings.TimeoutSeconds
	w.ObjectSelector, w.MatchConditions, w.IncludeNamespaces = settings.ObjectSelector, settings.MatchConditions, settings.IncludeNamespaces
	w.LimitRanges, w.FailurePolicy, w.Annotates = settings.LimitRanges, settings.FailurePolicy, settings.Annotate
	return w
}
