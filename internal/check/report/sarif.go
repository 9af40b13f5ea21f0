package report

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/usher/usher/internal/check/input"
)

const sarifOpening = `{
  "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
  "version": "2.1.0",
  "runs": [
    {
      "results": [`

const (
	// mostResults is GitHub's limit, past which it rejects the whole file.
	mostResults = 25_000
	// The last places are for errors first. GitHub shows this many results, the most severe.
	keptForErrors = 5_000
)

// NewSARIF writes a SARIF 2.1.0 log with a result for each finding. Problems
// are notifications of a run that did not succeed.
func NewSARIF(w io.Writer, tool string) Writer {
	return &sarif{tool: tool, results: jsonList{w: w, opening: sarifOpening, indent: "      "}, advice: map[string]string{}}
}

type sarif struct {
	tool          string
	results       jsonList
	notifications []sarifResult
	advice        map[string]string // by rule: the first that it gave
	// found counts all results. Those that are waiting get the places that errors leave.
	found, written int
	waiting        []sarifResult
}

// sarifResult is a result or, without a rule, a notification.
type sarifResult struct {
	RuleID    string          `json:"ruleId,omitempty"`
	Level     string          `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations,omitempty"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI         string    `json:"uri"`
			Description sarifText `json:"description,omitzero"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
	} `json:"physicalLocation"`
	Logical []sarifName `json:"logicalLocations,omitempty"`
}

type sarifName struct {
	Name string `json:"fullyQualifiedName"`
}

type sarifRule struct {
	ID    string    `json:"id"`
	Short sarifText `json:"shortDescription"`
	Full  sarifText `json:"fullDescription"`
	Help  sarifText `json:"help"`
}

type sarifDriver struct {
	Name  string      `json:"name"`
	Rules []sarifRule `json:"rules"`
}

type sarifInvocation struct {
	Successful    bool          `json:"executionSuccessful"`
	Notifications []sarifResult `json:"toolExecutionNotifications"`
}

func (s *sarif) Result(r *Result) error {
	for _, f := range r.Findings {
		s.advice[f.Rule] = cmp.Or(s.advice[f.Rule], f.Advice)
		err := s.add(sarifResult{
			RuleID:    f.Rule,
			Level:     map[Action]string{Deny: "error", Warn: "warning", Audit: "note"}[f.Action],
			Message:   sarifMessage(r.Object.String() + ": " + f.inFull(r.Object)),
			Locations: locate(r.File, f.Line, sarifName{join(": ", r.Object.String(), f.Field)}),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sarif) add(result sarifResult) error {
	s.found++
	if result.Level == "error" || s.written < mostResults-keptForErrors {
		return s.write(result)
	}
	if len(s.waiting) < keptForErrors {
		s.waiting = append(s.waiting, result)
	}
	return nil
}

func (s *sarif) write(result sarifResult) error {
	if s.written == mostResults {
		return nil
	}
	s.written++
	return s.results.add(result)
}

func (s *sarif) Problem(p *input.Problem) error {
	s.notifications = append(s.notifications, sarifResult{Level: "error", Message: sarifMessage(p.Message), Locations: locate(p.File, p.Line)})
	return nil
}

func (s *sarif) Finish(summary *Summary) error {
	for _, result := range s.waiting {
		if err := s.write(result); err != nil {
			return err
		}
	}
	if s.found > s.written {
		s.notifications = append(s.notifications, sarifResult{Level: "warning", Message: sarifMessage(fmt.Sprintf(
			"this log is cut to %d of the %d findings, since GitHub takes no more: -o json has them all", s.written, s.found))})
	}
	driver := sarifDriver{Name: s.tool}
	for _, count := range summary.Rules {
		driver.Rules = append(driver.Rules, s.describe(count))
	}
	for _, note := range summary.sentences() {
		s.notifications = append(s.notifications, sarifResult{Level: "note", Message: sarifMessage(note)})
	}
	return s.results.finish([]jsonMember{
		{"tool", map[string]sarifDriver{"driver": driver}},
		{"invocations", []sarifInvocation{{summary.Problems == 0, s.notifications}}},
		{"properties", map[string]string{"policy": summary.Policy}},
	}, "\n    }\n  ]\n}\n")
}

// describe gives a rule the three texts that code scanning shows.
func (s *sarif) describe(c RuleCount) sarifRule {
	does := "changes objects"
	switch {
	case c.Deny > 0:
		does = "denies objects that break it"
	case c.Warn > 0:
		does = "warns of objects that break it"
	case c.Audit > 0:
		does = "records objects that break it in the audit log"
	}
	short, advice := "The admission rule "+c.Rule+" "+does, s.advice[c.Rule]
	help := cmp.Or(advice, "Run "+s.tool+" check --explain on the object to see what the rule does")
	return sarifRule{ID: c.Rule, Short: sarifMessage(short), Full: sarifMessage(join(": ", short, advice)), Help: sarifMessage(help)}
}

// sarifMessage keeps text from reading as a placeholder, {0}, or a link, [text](target).
func sarifMessage(text string) sarifText {
	return sarifText{strings.NewReplacer("{", "{{", "}", "}}", "](", "] (").Replace(text)}
}

func locate(file string, line int, names ...sarifName) []sarifLocation {
	location := sarifLocation{Logical: names}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	switch {
	case file == input.StdinName:
		// Viewers need a relative path that could be a file's.
		uri.Path, location.Physical.Artifact.Description.Text = "stdin", "standard input"
	case file == ClusterName:
		uri.Path = "cluster"
	case filepath.IsAbs(file):
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = uri.String(), line
	return []sarifLocation{location}
}
