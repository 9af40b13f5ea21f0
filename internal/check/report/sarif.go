package report

import (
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

// NewSARIF writes a SARIF 2.1.0 log with a result for each finding. Problems
// are notifications of a run that did not succeed.
func NewSARIF(w io.Writer, tool string) Writer {
	return &sarif{tool: tool, results: jsonList{w: w, opening: sarifOpening, indent: "      "}}
}

type sarif struct {
	tool          string
	results       jsonList
	notifications []sarifResult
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
			URI string `json:"uri"`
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
	ID string `json:"id"`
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
		err := s.results.add(sarifResult{
			RuleID:    f.Rule,
			Level:     map[Action]string{Deny: "error", Warn: "warning", Audit: "note"}[f.Action],
			Message:   sarifMessage(r.Object.String() + ": " + f.Text()),
			Locations: locate(r.File, f.Line, sarifName{join(": ", r.Object.String(), f.Field)}),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sarif) Problem(p *input.Problem) error {
	s.notifications = append(s.notifications, sarifResult{Level: "error", Message: sarifMessage(p.Message), Locations: locate(p.File, p.Line)})
	return nil
}

func (s *sarif) Finish(summary *Summary) error {
	driver := sarifDriver{Name: s.tool}
	for _, count := range summary.Rules {
		driver.Rules = append(driver.Rules, sarifRule{count.Rule})
	}
	for _, note := range summary.sentences() {
		s.notifications = append(s.notifications, sarifResult{Level: "note", Message: sarifMessage(note)})
	}
	return s.results.finish([]jsonMember{
		{"tool", map[string]sarifDriver{"driver": driver}},
		{"invocations", []sarifInvocation{{summary.Problems == 0, s.notifications}}},
	}, "\n    }\n  ]\n}\n")
}

// sarifMessage keeps text from reading as a placeholder, {0}, or a link, [text](target).
func sarifMessage(text string) sarifText {
	return sarifText{strings.NewReplacer("{", "{{", "}", "}}", "](", "] (").Replace(text)}
}

func locate(file string, line int, names ...sarifName) []sarifLocation {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	location := sarifLocation{Logical: names}
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = uri.String(), line
	return []sarifLocation{location}
}
