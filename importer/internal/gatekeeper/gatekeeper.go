// Package gatekeeper converts Gatekeeper's mutators, and the constraints of its library's templates.
//
// Rego is not read. Each template has a function here that says the same of a constraint's parameters.
package gatekeeper

import (
	"slices"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

const (
	constraintGroup = "constraints.gatekeeper.sh"
	mutatorGroup    = "mutations.gatekeeper.sh"
	expansionGroup  = "expansion.gatekeeper.sh"
)

// Source is the [convert.Source] for Gatekeeper.
func Source(in *convert.Input) (policies []*convert.Policy) {
	installed := readInstall(in)
	for _, o := range in.Take(func(o *source.Object) bool {
		return slices.Contains([]string{constraintGroup, mutatorGroup, expansionGroup}, o.Group)
	}) {
		c := &conversion{install: installed, object: o}
		policies = append(policies, c.finish(convert.ReadPolicy(o, c.read)))
	}
	return policies
}

// A conversion is that of one constraint or mutator.
type conversion struct {
	*install
	object *source.Object
	// rest, if set, is why some of the kinds that the object matches are left out.
	rest            *source.Refusal
	notes, expected []string
}

func (c *conversion) read(top *source.Node) []model.Rule {
	top.Refuse(c.fault)
	switch c.object.Group {
	case constraintGroup:
		return c.constraint(top.Get("spec"))
	case mutatorGroup:
		return c.mutator(top.Get("spec"))
	}
	top.Refuse(source.Because("Usher judges a workload's template without an ExpansionTemplate",
		"take match.kinds out of each imported rule on $pod or $container that should refuse workloads too").About("%s", c.object.Name))
	return nil
}

// finish reports the kinds that are left out as a rule of their own.
func (c *conversion) finish(p *convert.Policy) *convert.Policy {
	main := p.Rules[0]
	main.Notes, main.Expected = c.notes, c.expected
	switch {
	case c.rest == nil || main.Refusal != nil:
	case len(main.Parts) == 0:
		main.Refusal = c.rest
	default:
		p.Rules = append(p.Rules, &convert.Rule{Name: "other-kinds", Line: c.object.Peek().Get("spec", "match", "kinds").Line(), Refusal: c.rest})
	}
	return p
}
