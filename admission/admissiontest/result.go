package admissiontest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/text/atomicfile"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/textdiff"
	"github.com/usher/usher/internal/text/yamldoc"
)

const updateVariable = "UPDATE_GOLDEN"

// A Result is what became of a request.
type Result struct {
	Allowed bool
	// Message is what the requester is told of a denial.
	Message string
	// Denials are the faults in Message, as a list. Type is that of a field.Error, and FieldValueForbidden after Deny.
	Denials          []metav1.StatusCause
	Warnings         []string
	AuditAnnotations map[string]string
	// Patch is the mutators' RFC 6902 patch. It is empty if they changed nothing.
	// Like Object, it is written as if the API server had added no defaults.
	Patch string
	// Object is the admitted object as JSON. It is nil after a denial or a DELETE.
	// It lacks the API server's defaults, which the handlers did see, but for those of a CustomResourceDefinition.
	Object []byte
	// Risks are the lists in which Usher could not tell which item is which after the edits. That did no
	// harm to this object, but fails the handler on one whose items have a field that its Go type lacks.
	// Each has the remedy, and is in the test's log too.
	Risks []string
}

const riskHeading = "this would fail on an object that has more fields:\n"

func (r *Result) addRisk(risk string) {
	if !slices.Contains(r.Risks, risk) {
		r.Risks = append(r.Risks, risk)
	}
}

func (r *Result) logRisks(t testing.TB) {
	t.Helper()
	if len(r.Risks) > 0 {
		t.Logf("admissiontest: %s%s", riskHeading, strings.Join(r.Risks, "\n"))
	}
}

// Decode stores the admitted object in into. If there is none, the test stops.
func (r *Result) Decode(t testing.TB, into any) {
	t.Helper()
	if !r.Allowed {
		t.Fatalf("admissiontest: no object to decode, as the request was denied: %s", r.Message)
	}
	if r.Object == nil {
		t.Fatalf("admissiontest: no object to decode, as the request was a DELETE")
	}
	object, err := patch.Parse(r.Object)
	if err == nil {
		err = object.Decode(into)
	}
	if err != nil {
		t.Fatalf("admissiontest: %v", err)
	}
}

// Golden compares the verdict, warnings, audit annotations and admitted object
// with the YAML file at path, and fails the test with a diff if they differ. With
// UPDATE_GOLDEN=1 in the environment it writes the file instead.
func (r *Result) Golden(t testing.TB, path string) {
	t.Helper()
	if err := r.golden(path, os.Getenv(updateVariable) == "1"); err != nil {
		t.Errorf("admissiontest: %v", err)
	}
}

func (r *Result) golden(path string, update bool) error {
	data, err := json.Marshal(struct {
		Allowed          bool              `json:"allowed"`
		Message          string            `json:"message,omitempty"`
		Warnings         []string          `json:"warnings,omitempty"`
		AuditAnnotations map[string]string `json:"auditAnnotations,omitempty"`
		Object           jsontext.Value    `json:"object,omitzero"`
	}{r.Allowed, r.Message, r.Warnings, r.AuditAnnotations, r.Object}, json.Deterministic(true))
	if err != nil {
		return err
	}
	got := asYAML(data)
	if update {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return atomicfile.Write(path, []byte(got), 0o644)
	}

	// Comparing values lets a golden file have comments, and any order of keys.
	want, err := load(File(path))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing; run the test with %s=1 to write this into it:\n%s", path, updateVariable, strings.TrimSpace(got))
	} else if err != nil {
		return err
	}
	if result, err := patch.Parse(data); err != nil || result.Equal(want) {
		return err
	}
	return fmt.Errorf("the result differs from %s (- wanted, + got); if it is right, run the test with %s=1:\n%s",
		path, updateVariable, objectDiff(want.JSON(), data))
}

func objectDiff(before, after []byte) string {
	return textdiff.Diff(asYAML(before), asYAML(after))
}

// asYAML falls back on the JSON itself, which is YAML too.
func asYAML(data []byte) string {
	text, err := yamldoc.FromJSON(data)
	if err != nil {
		return string(data)
	}
	return string(text)
}
