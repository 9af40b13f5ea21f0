// Package report describes what an offline check found, and writes it in each
// output format. Every format streams: it keeps no object once it is written.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check/input"
)

// Writer is an output format. Finish is called once, last.
type Writer interface {
	Result(*Result) error
	Problem(*input.Problem) error
	Finish(*Summary) error
}

// Verdict is what the cluster would do with a request.
type Verdict string

// The verdicts.
const (
	Admitted Verdict = "admitted"
	Denied   Verdict = "denied"
)

// Action is what a finding does to a request.
type Action string

// The actions.
const (
	Deny  Action = "deny"
	Warn  Action = "warn"
	Audit Action = "audit"
)

// Result is the outcome for one object.
type Result struct {
	File      string   `json:"file"`
	Line      int      `json:"line"`
	Object    Identity `json:"object"`
	Operation string   `json:"operation"`
	Verdict   Verdict  `json:"verdict"`
	ChangedBy []string `json:"changedBy"`
	// PodsChangedBy names the rules that will change a workload's Pods.
	PodsChangedBy []string  `json:"podsChangedBy,omitempty"`
	Findings      []Finding `json:"findings"`
	// Explanation is filled on request.
	Explanation []Stage `json:"explanation,omitempty"`
	// Stored is the admitted object as JSON, Secret values included, and Pods those of a workload that rules change.
	// They are filled on request, and are nil for what is denied or stores nothing.
	Stored []byte `json:"-"`
	Pods   []Pod  `json:"-"`
}

// A Pod is what a template will become.
type Pod struct {
	// Template is its field, if the workload's kind can have several.
	Template string
	JSON     []byte
}

// changes says in words which rules changed an admitted object, if any did.
func (r *Result) changes() string {
	var own, pods string
	if len(r.ChangedBy) > 0 {
		own = "changed by " + strings.Join(r.ChangedBy, ", ")
	}
	if len(r.PodsChangedBy) > 0 {
		pods = "its Pods will be changed by " + strings.Join(r.PodsChangedBy, ", ")
	}
	return join("; ", own, pods)
}

// Identity names an object.
type Identity struct {
	APIVersion  string `json:"apiVersion"`
	Kind        string `json:"kind"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name"`
}

// String is like "Deployment/scale shop/web".
func (id Identity) String() string {
	return strings.TrimSpace(join("/", id.Kind, id.Subresource) + " " + join("/", id.Namespace, id.Name))
}

// Finding is one rule's objection.
type Finding struct {
	Action Action `json:"action"`
	// Rule is the rule's name, after its policy's name and a slash if that has one.
	Rule  string `json:"rule"`
	Field string `json:"field,omitempty"`
	// Line is the field's or, if it was not written, its nearest parent's.
	Line    int    `json:"line"`
	Message string `json:"message"`
	Advice  string `json:"advice,omitempty"`
	// Others names objects behind the finding that a cluster's reply would not name.
	Others string `json:"others,omitempty"`
	// In an audit, Pods counts those that have the fault. In names an owned object that has
	// it, if the result's own object does not.
	Pods int    `json:"pods,omitzero"`
	In   string `json:"in,omitempty"`
}

// Detail is Text, and what only an operator is told.
func (f Finding) Detail() string {
	if f.Others == "" {
		return f.Text()
	}
	return f.Text() + " [found: " + f.Others + "]"
}

// Text is the finding's field, message and advice, as a cluster's reply has them.
func (f Finding) Text() string {
	text := join(": ", f.Field, f.Message)
	if f.Advice != "" {
		text += " (" + f.Advice + ")"
	}
	return text
}

// Stage is one step of an object's journey.
type Stage struct {
	Title string `json:"title"`
	// Object is YAML, and Diff is from package textdiff. Neither has Secret values.
	Object string   `json:"object,omitempty"`
	Diff   string   `json:"diff,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// Summary is the tally of a run.
type Summary struct {
	// Policy names what the objects were judged by.
	Policy   string `json:"policy"`
	Objects  int    `json:"objects"`
	Admitted int    `json:"admitted"`
	Denied   int    `json:"denied"`
	// Changed counts admitted objects that a rule changed.
	Changed  int `json:"changed"`
	Problems int `json:"problems"`
	// Rules has, by name, those that found or changed something.
	Rules []RuleCount `json:"rules"`
	// AssumedNamespaces counted as selected, because the input does not define them.
	AssumedNamespaces []string `json:"assumedNamespaces"`
	// Notes are other reasons why rules were not applied as one might expect.
	Notes []string `json:"notes"`
}

// RuleCount is a rule's findings, and how many admitted objects it changed.
type RuleCount struct {
	Rule    string `json:"rule"`
	Deny    int    `json:"deny"`
	Warn    int    `json:"warn"`
	Audit   int    `json:"audit"`
	Changed int    `json:"changed"`
	// PodsChanged counts workloads, whose Pods it will change.
	PodsChanged int `json:"podsChanged"`
}

// Count adds a result to the tally.
func (s *Summary) Count(r *Result) {
	s.Objects++
	for _, f := range r.Findings {
		switch count := s.rule(f.Rule); f.Action {
		case Deny:
			count.Deny++
		case Warn:
			count.Warn++
		case Audit:
			count.Audit++
		}
	}
	if r.Verdict == Denied {
		s.Denied++
		return
	}
	s.Admitted++
	s.Changed += min(len(r.ChangedBy), 1)
	for _, name := range r.ChangedBy {
		s.rule(name).Changed++
	}
	for _, name := range r.PodsChangedBy {
		s.rule(name).PodsChanged++
	}
}

// Some lists the first few names, and counts the others.
func Some(names []string) string {
	const shown = 8
	list := strings.Join(names[:min(len(names), shown)], ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return list
}

// sentences is all that the summary has to say in words.
func (s *Summary) sentences() []string {
	if len(s.AssumedNamespaces) == 0 {
		return s.Notes
	}
	return append([]string{AssumedNote(s.AssumedNamespaces)}, s.Notes...)
}

// PolicyLine names the policy in a report for people.
func PolicyLine(policy string) string { return "policy: " + Printable(policy) }

// AssumedNote says that nothing was known of these namespaces.
func AssumedNote(namespaces []string) string {
	return "namespaces that count as selected, because the input has no Namespace object for them: " + Some(namespaces)
}

// PassedOver has a note for each reason why files of a folder were not read.
func PassedOver(sources []input.Source) (notes []string) {
	files := map[input.Content][]string{}
	for _, source := range sources {
		files[source.Content] = append(files[source.Content], source.Name)
	}
	if others := files[input.NoManifest]; others != nil {
		notes = append(notes, "passed over "+Count(len(others), "file")+" with no manifest: "+Some(others))
	}
	if templates := files[input.ChartTemplate]; templates != nil {
		notes = append(notes, "passed over "+Count(len(templates), "chart template")+", which can be checked only as helm template renders them: "+Some(templates))
	}
	return notes
}

// inFull is Detail, with what an audit adds.
func (f Finding) inFull(top Identity) string {
	if reach := f.Reach(top); reach != "" {
		return f.Detail() + " [" + reach + "]"
	}
	return f.Detail()
}

func (s *Summary) rule(name string) *RuleCount {
	i, found := slices.BinarySearchFunc(s.Rules, name, func(c RuleCount, name string) int { return cmp.Compare(c.Rule, name) })
	if !found {
		s.Rules = slices.Insert(s.Rules, i, RuleCount{Rule: name})
	}
	return &s.Rules[i]
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
