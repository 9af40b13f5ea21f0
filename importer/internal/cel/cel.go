// Package cel converts the policies that are written in CEL: ValidatingAdmissionPolicies, Kyverno's
// ValidatingPolicies and MutatingPolicies, and the cel of a rule in a ClusterPolicy.
package cel

import (
	"fmt"
	"slices"

	"github.com/usher/usher/importer/internal/cel/schema"
	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

// A Converter converts the CEL of one input.
type Converter struct {
	in      *convert.Input
	catalog *schema.Catalog
}

// New reads the input's definitions of custom kinds.
func New(in *convert.Input) *Converter {
	return &Converter{in, schema.NewCatalog(definitions(in))}
}

func (c *Converter) at(policy *source.Object) *Converter {
	return &Converter{c.in.For(policy), c.catalog}
}

func (c *Converter) tools() *symbolic.Tools {
	return &symbolic.Tools{Kinds: c.in.Kinds, Catalog: c.catalog}
}

func definitions(in *convert.Input) []*source.Object {
	return find(in, "apiextensions.k8s.io", "CustomResourceDefinition")
}

// find gives each object once, even if its file is both converted and among the objects.
func find(in *convert.Input, group, kind string) (found []*source.Object) {
	seen := map[string]bool{}
	for _, o := range in.Find(group, kind) {
		if place := fmt.Sprint(o.File, ":", o.Node.Line, o); !seen[place] {
			seen[place], found = true, append(found, o)
		}
	}
	return found
}

// Source converts the kinds of policy that are all CEL.
func Source(in *convert.Input) []*convert.Policy {
	c := New(in)
	return slices.Concat(c.admissionPolicies(), c.kyvernoPolicies())
}

// convert makes the program's rules within a frame, and gives what a person should know of them. It refuses at the expression that is to blame.
func (c *Converter) convert(p *program, audiences []audience, frame model.Rule) (rules []model.Rule, notes []string) {
	tools := c.tools()
	generated := slices.ContainsFunc(audiences, func(a audience) bool { return a.autogen != nil })
	best := p.translate(tools, audiences, generated)
	if best.refusal != nil {
		best.culprit.Refuse(best.refusal)
		return nil, nil
	}
	if !generated && slices.ContainsFunc(audiences, audience.isWorkload) {
		if other := p.translate(tools, audiences, true); other.refusal == nil {
			best.prefer(other, p.engine == symbolic.KyvernoMutating)
		}
	}
	return best.rules(frame), best.notes
}
