package report

import (
	"cmp"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/check/input"
)

// ClusterName stands for a file in what was read from a cluster.
const ClusterName = "<cluster>"

// An AuditReport is what was found among stored objects.
type AuditReport struct {
	// Results has the top owners that have findings, by namespace, kind and name. It can be
	// read many times, and makes each result anew.
	Results    iter.Seq[*Result]
	Restarts   []Restart
	Outdated   []Outdated
	Exceptions []StaleException
	Unaudited  []UnauditedRule
	Problems   []*input.Problem
	Summary    AuditSummary
}

// A Restart is an object whose Pods would not come back as they are.
type Restart struct {
	Object    Identity `json:"object"`
	Pods      int      `json:"pods"`
	ChangedBy []string `json:"changedBy"`
	// RefusedBy are mutations that could not be made.
	RefusedBy []string `json:"refusedBy,omitempty"`
	// PreviewedBy are mutations that only warn so far.
	PreviewedBy []string `json:"previewedBy,omitempty"`
}

// Text says what a restart would do.
func (r Restart) Text() string {
	return join("; ", listed("refused by ", r.RefusedBy), listed("changed by ", r.ChangedBy), listed("once enforced, changed by ", r.PreviewedBy))
}

// listed is empty if there are no names.
func listed(words string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return words + strings.Join(names, ", ")
}

// An Outdated is a workload whose template does not hold what a rule now injects.
type Outdated struct {
	Object Identity `json:"object"`
	Rule   string   `json:"rule"`
	// Differs and Lacks are the paths of containers, volumes, mounts and variables.
	Differs []string `json:"differs"`
	Lacks   []string `json:"lacks"`
}

// Text says how the template is behind the rule.
func (o Outdated) Text() string {
	return o.Rule + ": " + join("; ", listed("differs in ", o.Differs), listed("lacks ", o.Lacks))
}

// ExceptionStatus is why an exception needs a look.
type ExceptionStatus string

// The statuses.
const (
	Ended  ExceptionStatus = "ended"
	Ending ExceptionStatus = "ending"
	Unused ExceptionStatus = "unused"
)

// A StaleException has ended, will within 30 days, or spares no stored object anything.
type StaleException struct {
	// At is its file and line.
	At     string          `json:"at"`
	Status ExceptionStatus `json:"status"`
	Rules  []string        `json:"rules"`
	Until  string          `json:"until,omitempty"`
	Reason string          `json:"reason,omitempty"`
}

// Text says what is the matter with it.
func (e StaleException) Text() string {
	text := "the exception to " + Some(e.Rules) + map[ExceptionStatus]string{Ended: " ended on " + e.Until, Ending: " ends on " + e.Until, Unused: " exempts nothing"}[e.Status]
	if e.Reason != "" {
		text += " (" + e.Reason + ")"
	}
	return text
}

// An UnauditedRule is one that no stored object can answer to.
type UnauditedRule struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

// AuditSummary is the tally of an audit.
type AuditSummary struct {
	// Policy names what the objects were judged by.
	Policy string `json:"policy"`
	// Objects were judged, and Affected counts the results.
	Objects  int `json:"objects"`
	Affected int `json:"affected"`
	Findings int `json:"findings"`
	// Known counts the findings that the baseline has too. Without a baseline it is nil.
	Known    *int `json:"known,omitzero"`
	Problems int  `json:"problems"`
	// Counts are by namespace and then by rule.
	Counts []AuditCount `json:"counts"`
	Notes  []string     `json:"notes"`
}

// An AuditCount is one rule's findings in one namespace, which is empty for the cluster's own objects.
type AuditCount struct {
	Namespace string `json:"namespace"`
	Rule      string `json:"rule"`
	// Action is the hardest among the findings.
	Action   Action `json:"action"`
	Findings int    `json:"findings"`
	Objects  int    `json:"objects"`
}

// Softness orders actions, from 0 for the hardest.
func (a Action) Softness() int { return slices.Index([]Action{Deny, Warn, Audit}, a) }

// Count adds a result to the tally.
func (s *AuditSummary) Count(r *Result) {
	s.Affected++
	s.Findings += len(r.Findings)
	counted := map[string]bool{}
	for _, f := range r.Findings {
		key := AuditCount{Namespace: r.Object.Namespace, Rule: f.Rule, Action: f.Action}
		i, found := slices.BinarySearchFunc(s.Counts, key, func(a, b AuditCount) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Rule, b.Rule))
		})
		if !found {
			s.Counts = slices.Insert(s.Counts, i, key)
		}
		count := &s.Counts[i]
		if count.Findings++; f.Action.Softness() < count.Action.Softness() {
			count.Action = f.Action
		}
		if !counted[f.Rule] {
			count.Objects, counted[f.Rule] = count.Objects+1, true
		}
	}
}

// Headline is the tally in one line.
func (s *AuditSummary) Headline() string {
	noun := "finding"
	if s.Known != nil {
		noun = "new finding"
	}
	text := Count(s.Objects, "object") + " audited: " + Count(s.Findings, noun)
	if s.Findings > 0 {
		text += " on " + Count(s.Affected, "object")
	}
	if s.Known != nil {
		text += ", and " + strconv.Itoa(*s.Known) + " that the baseline has"
	}
	return text
}

// WriteJSON writes one object, whose results are as those of a check.
func (a *AuditReport) WriteJSON(w io.Writer) error {
	results := jsonList{w: w, opening: jsonOpening, indent: "  "}
	for r := range a.Results {
		if err := results.add(r); err != nil {
			return err
		}
	}
	return results.finish([]jsonMember{
		{"restarts", a.Restarts}, {"outdated", a.Outdated}, {"exceptions", a.Exceptions}, {"unaudited", a.Unaudited},
		{"problems", a.Problems}, {"summary", a.Summary},
	}, "\n}\n")
}

// WriteSARIF writes what [NewSARIF] does. All that is no finding is a note.
func (a *AuditReport) WriteSARIF(w io.Writer, tool string) error { return a.replay(NewSARIF(w, tool)) }

// WriteJUnit writes a suite for each file or namespace, and a failed case for each result.
func (a *AuditReport) WriteJUnit(w io.Writer) error {
	j := newJUnit(w, a.Summary.Policy)
	j.auditing = true
	if a.Summary.Findings+a.Summary.Problems == 0 {
		// Most readers take a report with no case for a broken run.
		if err := j.add("audit", junitCase{Name: a.Summary.Headline()}); err != nil {
			return err
		}
	}
	return a.replay(j)
}

// replay hands the audit to a format of check's.
func (a *AuditReport) replay(out Writer) error {
	summary := Summary{Policy: a.Summary.Policy, Problems: len(a.Problems), Notes: slices.Clone(a.Summary.Notes)}
	for r := range a.Results {
		if summary.Count(r); r.File == ClusterName {
			r.File = join("/", "cluster", r.Object.Namespace)
		}
		if err := out.Result(r); err != nil {
			return err
		}
	}
	for _, p := range a.Problems {
		if err := out.Problem(p); err != nil {
			return err
		}
	}
	for _, r := range a.Restarts {
		summary.Notes = append(summary.Notes, r.Object.String()+": on a restart, "+Count(r.Pods, "Pod")+" would be "+r.Text())
	}
	for _, o := range a.Outdated {
		summary.Notes = append(summary.Notes, o.Object.String()+": its template holds an outdated injection of "+o.Text())
	}
	for _, e := range a.Exceptions {
		summary.Notes = append(summary.Notes, e.At+": "+e.Text())
	}
	for _, u := range a.Unaudited {
		summary.Notes = append(summary.Notes, u.Rule+" cannot be audited: "+u.Reason)
	}
	return out.Finish(&summary)
}
