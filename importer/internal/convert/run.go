package convert

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

// Run converts the input's policies, in its order. Their files load together, and beside the earlier ones.
func Run(in *Input, earlier []Earlier, sources ...Source) (policies []*Policy) {
	for _, convert := range append(sources, unclaimed) {
		policies = append(policies, convert(in)...)
	}
	order := map[*source.Object]int{}
	for i, o := range in.given {
		order[o] = i
	}
	slices.SortStableFunc(policies, func(a, b *Policy) int { return order[a.Object] - order[b.Object] })

	for _, p := range policies {
		p.prepare()
	}
	written := slices.DeleteFunc(slices.Clone(policies), func(p *Policy) bool { return !p.needsFile() })
	all := namePolicies(written, earlier)
	for _, p := range written {
		p.pass(all)
	}
	return policies
}

// unclaimed keeps a policy of a kind that no source reads from being passed over as a resource.
func unclaimed(in *Input) (policies []*Policy) {
	for _, o := range in.Take(func(o *source.Object) bool {
		engine := slices.Contains([]string{"kyverno.io", "policies.kyverno.io", "admissionregistration.k8s.io"}, o.Group)
		return engine && strings.Contains(o.Kind, "Policy") && !strings.HasSuffix(o.Kind, "Report") && o.Get("spec") != nil
	}) {
		p := &Policy{Object: o}
		why := source.Because("the importer does not read the kind "+o.Kind, source.Hand)
		for word, reason := range map[string]string{"Generating": source.Generates, "ImageValidating": source.Verifies, "Cleanup": source.ChangesStored, "Deleting": source.ChangesStored} {
			if strings.HasSuffix(o.Kind, word+"Policy") {
				why = source.Because(reason, source.Stay)
			}
		}
		p.Refuse(why)
		policies = append(policies, p)
	}
	return policies
}

// prepare drops the parts that do nothing, and names the others.
func (p *Policy) prepare() {
	all := ruleNames()
	for _, r := range p.Rules {
		if r.Refusal != nil {
			p.refuse(r, r.Refusal)
			continue
		}
		if r.Parts = slices.DeleteFunc(r.Parts, model.Rule.IsIdle); len(r.Parts) == 0 && !r.Inlined {
			r.Notes = append(r.Notes, "the rule can never refuse or change anything, so nothing is written for it")
		}
		for i := range r.Parts {
			part := &r.Parts[i]
			part.Name = all.take(cmp.Or(part.Name, r.Name))
			part.Scope.IncludeNamespaces = included(*part)
		}
	}
}

// documents puts rules with the same scope together, but keeps mutations in their order.
func (p *Policy) documents(name func(rule string) string) []model.Document {
	documents := []model.Document{{Name: p.Name}}
	lastMutation := 0
	for _, r := range p.converted() {
		for _, part := range r.Parts {
			first := 0
			if part.Mutates() {
				first = lastMutation
			}
			i := first + slices.IndexFunc(documents[first:], func(d model.Document) bool { return d.Rules == nil || reflect.DeepEqual(d.Scope, part.Scope) })
			if i < first {
				i, documents = len(documents), append(documents, model.Document{Name: name(part.Name)})
			}
			if documents[i].Scope, documents[i].Rules = part.Scope, append(documents[i].Rules, part); part.Mutates() {
				lastMutation = i
			}
		}
	}
	return documents
}
