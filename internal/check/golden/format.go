package golden

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/redact"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/text/yamldoc"
)

// record is one object's document in a golden file. This is a stored format. It
// has no lines or paths, and objects have their keys sorted, so that tidying an
// input does not fail its test.
type record struct {
	Object        string         `json:"object"`
	Operation     string         `json:"operation"`
	Verdict       report.Verdict `json:"verdict"`
	Findings      []finding      `json:"findings,omitempty"`
	ChangedBy     []string       `json:"changedBy,omitempty"`
	Admitted      jsontext.Value `json:"admitted,omitzero"`
	PodsChangedBy []string       `json:"podsChangedBy,omitempty"`
	Pod           jsontext.Value `json:"pod,omitzero"`
	// Pods takes the place of Pod for a kind that can have several templates.
	Pods []pod `json:"pods,omitempty"`
}

type pod struct {
	Template string         `json:"template"`
	Pod      jsontext.Value `json:"pod"`
}

type finding struct {
	Action  report.Action `json:"action"`
	Rule    string        `json:"rule"`
	Field   string        `json:"field,omitempty"`
	Message string        `json:"message"`
	Advice  string        `json:"advice,omitempty"`
	Others  string        `json:"others,omitempty"`
}

// recorder is the report format of golden files.
type recorder struct {
	documents []string
	problems  []error
	updates   bool // some result is an UPDATE
}

func (g *recorder) Result(r *report.Result) (err error) {
	g.updates = g.updates || r.Operation == "UPDATE"
	entry := record{Object: r.Object.String(), Operation: r.Operation, Verdict: r.Verdict, ChangedBy: r.ChangedBy, PodsChangedBy: r.PodsChangedBy}
	for _, f := range r.Findings {
		entry.Findings = append(entry.Findings, finding{f.Action, f.Rule, f.Field, f.Message, f.Advice, f.Others})
	}
	if len(r.ChangedBy) > 0 && r.Stored != nil {
		if entry.Admitted, err = sorted(r.Stored); err != nil {
			return err
		}
	}
	for _, p := range r.Pods {
		shown, err := sorted(p.JSON)
		switch {
		case err != nil:
			return err
		case p.Template == "":
			entry.Pod = shown
		default:
			entry.Pods = append(entry.Pods, pod{p.Template, shown})
		}
	}
	text, err := json.Marshal(entry, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return g.add(text)
}

func sorted(object []byte) (jsontext.Value, error) {
	shown, err := redact.Secret(object, nil)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(shown).Clone()
	err = value.Format(jsontext.ReorderRawObjects(true))
	return value, err
}

func (g *recorder) add(record []byte) error {
	document, err := yamldoc.FromJSON(record)
	g.documents = append(g.documents, string(document))
	return err
}

func (g *recorder) Problem(p *input.Problem) error {
	g.problems = append(g.problems, p)
	return nil
}

func (g *recorder) Finish(*report.Summary) error { return errors.Join(g.problems...) }

func (g *recorder) String() string { return strings.Join(g.documents, "---\n") }

// canonical returns a golden file as a recorder would write it, so that line
// endings, comments and a formatter's taste in quotes make no difference.
func canonical(path string, stored []byte) (string, error) {
	var g recorder
	decoder := yamldoc.NewDecoder(bytes.NewReader(stored), yamldoc.Limits{})
	for {
		root, err := decoder.Next()
		if errors.Is(err, io.EOF) {
			return g.String(), nil
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		text, err := yamldoc.JSON(root)
		if err != nil {
			return "", err
		}
		if err := g.add(text); err != nil {
			return "", err
		}
	}
}
