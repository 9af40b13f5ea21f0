package replay

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/report"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/policy"
)

// A Player has the result of an import.
type Player struct {
	Policies []*convert.Policy
	// Convert converts other objects as the import did.
	Convert func(given, others []*source.Object) []*convert.Policy
}

// Play gives a result for each resource of each expectation.
func (p Player) Play(ctx context.Context, s *Suite) (results []report.Test, err error) {
	policies, err := p.policiesOf(s)
	if err != nil {
		return nil, err
	}
	tables := map[int]*dispatch.Table{}
	for _, e := range s.spec.Results {
		if unplayed := s.lacking(e); unplayed != nil {
			results = append(results, unplayed...)
			continue
		}
		_, name := cut(e.Policy)
		i := slices.IndexFunc(policies, func(p *convert.Policy) bool { return p.Object.Name == name })
		rules := rulesOf(policies, i, e.Rule)
		resources, unknown := s.resourcesOf(e)
		for _, name := range unknown {
			result := s.result(e, name)
			result.Fault("the test names a resource that it does not have", name)
			results = append(results, result)
		}
		for _, resource := range resources {
			result := s.result(e, resource.String())
			switch {
			case rules == nil:
				result.Fault("the test names a policy or a rule that it does not have", strings.TrimSuffix(e.Policy+"/"+e.Rule, "/"))
			case slices.ContainsFunc(rules, func(r *convert.Rule) bool { return r.Refusal != nil }):
				result.Reason = "the rule is left out"
			default:
				if tables[i] == nil {
					if tables[i], err = tableOf(policies, i); err != nil {
						return nil, err
					}
				}
				t := &trial{Suite: s, expectation: e, policy: policies[i], rules: rules, resource: resource, table: tables[i]}
				t.judge(ctx, &result)
			}
			results = append(results, result)
		}
	}
	return results, nil
}

func (s *Suite) result(e expectation, resource string) report.Test {
	return report.Test{File: s.file, Policy: e.Policy, Rule: e.Rule, Resource: resource, Expected: e.Result, Outcome: report.NotPlayed}
}

// cut takes NAMESPACE/NAME apart.
func cut(name string) (namespace, own string) {
	i := strings.LastIndexByte(name, '/')
	return name[:max(i, 0)], name[i+1:]
}

// policiesOf returns what the import made of a test's policies. If that is not what the test
// is about, since the two differ in their exceptions, parameters or files, it converts the test's own.
func (p Player) policiesOf(s *Suite) (policies []*convert.Policy, err error) {
	own := len(s.spec.Exceptions)+len(s.spec.ParamResources) > 0 || slices.ContainsFunc(p.Policies, func(p *convert.Policy) bool { return p.Object.Kind == "PolicyException" })
	for _, name := range s.spec.Policies {
		before := len(policies)
		for _, policy := range p.Policies {
			if filepath.Clean(policy.Object.File) == s.path(name) {
				policies = append(policies, policy)
			}
		}
		own = own || len(policies) == before
	}
	if !own || s.lacks != "" {
		return policies, nil
	}
	given, err := s.objects(slices.Concat(s.spec.Policies, s.spec.Exceptions)...)
	return p.Convert(given, s.stored), err
}

// rulesOf knows a rule by the name of its copy too. A policy in CEL is one rule, whatever the test calls it.
func rulesOf(policies []*convert.Policy, i int, name string) (rules []*convert.Rule) {
	if i < 0 {
		return nil
	}
	for _, r := range policies[i].Rules {
		if policies[i].Object.Group != "kyverno.io" {
			return []*convert.Rule{r}
		}
		if name == "" || slices.ContainsFunc([]string{"", "autogen-", "autogen-cronjob-"}, func(prefix string) bool {
			const longest = 63
			full := prefix + r.Name
			return name == full || name == full[:min(len(full), longest)]
		}) {
			rules = append(rules, r)
		}
	}
	return rules
}

// tableOf loads a policy with the mutations that Kyverno runs before it: all for a check, and the earlier ones for a mutation.
func tableOf(policies []*convert.Policy, own int) (*dispatch.Table, error) {
	var files []policy.File
	for i, p := range policies {
		if i == own || mutates(p.Rules) && (i < own || !mutates(policies[own].Rules)) {
			files = append(files, policy.File{Name: p.Name + ".yaml", Data: p.Text})
		}
	}
	set, err := policy.Compile(files)
	if err != nil {
		return nil, err
	}
	return dispatch.NewTable(set.Webhooks...)
}

func mutates(rules []*convert.Rule) bool {
	for _, r := range rules {
		for _, part := range r.Parts {
			if part.Mutates() {
				return true
			}
		}
	}
	return false
}

func (e expectation) names() []string {
	names := slices.Clone(e.Resources)
	if e.Resource != "" {
		names = append(names, e.Resource)
	}
	for _, spec := range e.ResourceSpecs {
		names = append(names, spec.Namespace+"/"+spec.Name)
	}
	return names
}

// resourcesOf finds resources by name, as Kyverno does. The kind only tells apart those that share one.
func (s *Suite) resourcesOf(e expectation) (found []*source.Object, unknown []string) {
	names := e.names()
	if len(names) == 0 {
		return s.resources, nil
	}
	_, kind := cut(e.Kind)
	for _, full := range names {
		namespace, name := cut(full)
		all := slices.DeleteFunc(slices.Clone(s.resources), func(o *source.Object) bool {
			own := cmp.Or(o.Namespace, "default")
			return o.Name != name || cmp.Or(namespace, e.Namespace, own) != own
		})
		if slices.ContainsFunc(all, func(o *source.Object) bool { return o.Kind == kind }) {
			all = slices.DeleteFunc(all, func(o *source.Object) bool { return o.Kind != kind })
		}
		if found = append(found, all...); len(all) == 0 {
			unknown = append(unknown, full)
		}
	}
	return found, unknown
}
