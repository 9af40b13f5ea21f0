// Package convert runs the converters of all sources, names what they make, and lets through only what Usher loads.
package convert

import (
	"slices"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

// A Source converts the policies of one engine, which it takes from the input.
type Source func(*Input) []*Policy

// A Policy is a policy of the source, and what became of it.
type Policy struct {
	Object *source.Object
	// Name is the one that the Usher policy should have, if not the object's. [Run] makes it legal and unique.
	Name  string
	Rules []*Rule
	// Notes are what a person should know of the conversion. The report groups those that are equal.
	Notes []string

	// Run sets these, unless no rule was converted. Text is the documents, as the file Name.yaml has them.
	Documents []model.Document
	Text      []byte
}

// A Rule is a rule of the source. It is converted with all its parts, or left out.
type Rule struct {
	Name string
	Line int
	// Parts are the Usher rules that together say the same. After [Run] they have their final names.
	Parts   []model.Rule
	Refusal *source.Refusal
	// Expected are further IDs of warnings at load that would be true of the source, and may be accepted.
	Expected []string
	// Inlined says that the rule has gone into other policies, as an exception does, and needs no file.
	Inlined bool
	Notes   []string
}

// ReadRule converts a rule in a reading of its own, so that a refusal leaves the policy's other rules alone.
func ReadRule(name string, node *source.Node, read func(*source.Node) []model.Rule) *Rule {
	r := &Rule{Name: name, Line: node.Line()}
	r.Refusal = node.Read(func(n *source.Node) { r.Parts = read(n) })
	return r
}

// ReadPolicy converts an object that is a single rule.
func ReadPolicy(o *source.Object, read func(top *source.Node) []model.Rule) *Policy {
	r := &Rule{Name: o.Name, Line: o.Node.Line}
	r.Refusal = o.Read(func(top *source.Node) { r.Parts = read(top) })
	return &Policy{Object: o, Rules: []*Rule{r}}
}

// Refuse leaves out all rules that have no refusal of their own, unless why is nil.
func (p *Policy) Refuse(why *source.Refusal) {
	if why == nil {
		return
	}
	if len(p.Rules) == 0 {
		p.Rules = []*Rule{{Name: p.Object.Name, Line: p.Object.Node.Line}}
	}
	for _, r := range p.converted() {
		p.refuse(r, why)
	}
	p.Documents, p.Text = nil, nil
}

func (p *Policy) refuse(r *Rule, why *source.Refusal) {
	placed := *why
	if placed.Line == 0 {
		placed.File, placed.Line = p.Object.File, r.Line
	}
	r.Refusal, r.Parts = &placed, nil
}

func (p *Policy) converted() []*Rule {
	return slices.DeleteFunc(slices.Clone(p.Rules), func(r *Rule) bool { return r.Refusal != nil })
}

// needsFile is also true of a policy with no rules, whose file has none either.
func (p *Policy) needsFile() bool {
	return len(p.Rules) == 0 || slices.ContainsFunc(p.converted(), func(r *Rule) bool { return !r.Inlined })
}

// An Outcome says how much was converted.
type Outcome string

// A rule is never converted partly.
const (
	Converted Outcome = "converted"
	Partly    Outcome = "partly"
	None      Outcome = "none"
)

// Outcome says how much of the policy was converted.
func (p *Policy) Outcome() Outcome {
	switch len(p.converted()) {
	case len(p.Rules):
		return Converted
	case 0:
		return None
	}
	return Partly
}
