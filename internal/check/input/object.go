package input

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/yamldoc"
)

// Object is a Kubernetes object, or a saved AdmissionReview, as it was written.
type Object struct {
	File             string
	APIVersion, Kind string
	Node             *yaml.Node
}

// Problem is input that cannot be checked.
type Problem struct {
	File string `json:"file"`
	// Line is 0 when the problem is with the whole file.
	Line    int    `json:"line,omitzero"`
	Message string `json:"message"`
	// Note says that the input is only suspect, and must not fail the run.
	Note bool `json:"-"`
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// IsReview reports whether the document is a saved AdmissionReview.
func (o *Object) IsReview() bool {
	return o.Kind == "AdmissionReview" && strings.HasPrefix(o.APIVersion, "admission.k8s.io/")
}

// staysOutside reports whether the object is kept beside manifests, but never sent to a cluster.
func (o *Object) staysOutside() bool {
	return strings.HasPrefix(o.APIVersion, "usher.internal/") || strings.HasPrefix(o.APIVersion, "kustomize.config.k8s.io/")
}

// Get returns the node under the given keys, or nil.
func (o *Object) Get(keys ...string) *yaml.Node {
	node := o.Node
	for _, key := range keys {
		_, node = yamldoc.Member(node, key)
	}
	return node
}

// Text returns the string under the given keys, or "".
func (o *Object) Text(keys ...string) string {
	if node := o.Get(keys...); node != nil && node.Tag == yamldoc.Str {
		return node.Value
	}
	return ""
}

// JSON returns the whole document.
func (o *Object) JSON() ([]byte, error) { return yamldoc.JSON(o.Node) }

// Document returns the whole document, parsed.
func (o *Object) Document() (*patch.Document, error) { return o.DocumentIn(nil) }

// DocumentIn is Document, in an arena.
func (o *Object) DocumentIn(room *arena.Arena) (*patch.Document, error) {
	text, err := yamldoc.Text(o.Node)
	if err != nil {
		return nil, err
	}
	const depth, values = 1000, 1_000_000 // as for patch.Parse
	return patch.ParseIn(room, text, depth, values)
}

// Problem places an error at the object, unless it has a place.
func (o *Object) Problem(err error) *Problem {
	if placed, ok := errors.AsType[*Problem](err); ok {
		return placed
	}
	return &Problem{File: o.File, Line: o.Node.Line, Message: err.Error()}
}
