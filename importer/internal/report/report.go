// Package report tells a person, or a script, what was converted and what to do about the rest.
package report

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/internal/check/input"
)

// A Report is the result of a run.
type Report struct {
	Policies []Policy `json:"policies"`
	Tests    []Test   `json:"tests,omitempty"`
	// Problems are input that could not be read, and output that could not be written or loaded.
	Problems []*input.Problem `json:"problems,omitempty"`
	Notes    []string         `json:"notes,omitempty"`
	// Folder has the output.
	Folder string `json:"-"`
}

// A Policy is one of the source. Its Source and Output are paths.
type Policy struct {
	Name      string          `json:"name"`
	Namespace string          `json:"namespace,omitempty"`
	Kind      string          `json:"kind"`
	Source    string          `json:"source"`
	Outcome   convert.Outcome `json:"outcome"`
	Output    string          `json:"output"`
	Rules     []Rule          `json:"rules"`
	Notes     []string        `json:"notes,omitempty"`
}

// A Rule is one of the source. File and Line are those of the cause, if it is left out.
type Rule struct {
	Name    string          `json:"name"`
	Outcome convert.Outcome `json:"outcome"`
	Reason  string          `json:"reason"`
	Detail  string          `json:"detail,omitempty"`
	Remedy  string          `json:"remedy,omitempty"`
	File    string          `json:"file"`
	Line    int             `json:"line"`
	Notes   []string        `json:"notes,omitempty"`
}

// Add takes a policy, and the path of its file if it has one.
func (r *Report) Add(p *convert.Policy, output string) {
	o := p.Object
	added := Policy{Name: o.Name, Namespace: o.Namespace, Kind: o.Kind, Source: o.File, Outcome: p.Outcome(), Output: output, Rules: []Rule{}}
	if added.Outcome != convert.None {
		added.Notes = p.Notes
	}
	for _, rule := range p.Rules {
		entry := Rule{Name: rule.Name, Outcome: convert.Converted, File: o.File, Line: rule.Line, Notes: slices.Compact(slices.Sorted(slices.Values(rule.Notes)))}
		if why := rule.Refusal; why != nil {
			entry = Rule{Name: rule.Name, Outcome: convert.None, Reason: why.Reason, Detail: why.Detail, Remedy: why.Remedy, File: why.File, Line: why.Line}
		}
		added.Rules = append(added.Rules, entry)
	}
	r.Policies = append(r.Policies, added)
}

// ExitCode is 0 if all was converted, 1 if something was left out or a test fails, and 2 for a problem.
func (r *Report) ExitCode() int {
	switch {
	case slices.ContainsFunc(r.Problems, func(p *input.Problem) bool { return !p.Note }):
		return 2
	case slices.ContainsFunc(r.Policies, func(p Policy) bool { return p.Outcome != convert.Converted }),
		slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Outcome == Differs || t.faulty }):
		return 1
	}
	return 0
}

// JSON writes the report for a script.
func (r Report) JSON(w io.Writer) error {
	if r.Policies == nil {
		r.Policies = []Policy{}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
