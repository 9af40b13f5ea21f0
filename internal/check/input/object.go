package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/yamldoc"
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
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Objects yields each object, or problem, in order. Lists are taken apart, and
// a broken document does not hide those after it. If kinds are given, it yields
// only objects of those kinds, which is much faster.
func Objects(sources []Source, kinds ...string) iter.Seq2[*Object, *Problem] {
	return func(yield func(*Object, *Problem) bool) {
		for _, source := range sources {
			if !(reader{source.Name, kinds, yield}).source(source, len(sources) == 1) {
				return
			}
		}
	}
}

// reader's methods return false once the caller has stopped.
type reader struct {
	file  string
	kinds []string
	yield func(*Object, *Problem) bool
}

func (r reader) source(source Source, alone bool) bool {
	stream, err := source.Open()
	if err != nil {
		return r.unreadable(err)
	}
	defer stream.Close()
	decoder := yamldoc.NewDecoder(stream, yamldoc.Limits{})
	decoder.MergeOverrides, decoder.Mentioning = true, r.kinds
	for more, first := true, true; more; first = false {
		root, err := decoder.Next()
		var fault *yamldoc.Error
		switch {
		case err == nil:
			more = r.document(&Object{File: r.file, Node: root})
		case errors.As(err, &fault):
			more = r.problem(fault.Line, fault.Message)
		case errors.Is(err, io.EOF) && first && (alone || source.Name == StdinName):
			// Most likely the command that wrote it failed, which must not pass as a clean run.
			return r.problem(0, "it is empty")
		case errors.Is(err, io.EOF):
			return true
		default:
			return r.unreadable(err)
		}
	}
	return false
}

// document takes an Object whose type, if set, is what its List implies.
func (r reader) document(o *Object) bool {
	if o.Node.Kind != yaml.MappingNode {
		return r.problem(o.Node.Line, "not a Kubernetes object: expected a mapping with apiVersion and kind")
	}
	if o.Text("apiVersion") != "" || o.Text("kind") != "" {
		o.APIVersion, o.Kind = o.Text("apiVersion"), o.Text("kind")
	}
	switch {
	case o.Kind == "":
		return r.problem(o.Node.Line, "not a Kubernetes object: it has no kind")
	case o.APIVersion == "":
		return r.problem(o.Node.Line, "not a Kubernetes object: it has no apiVersion")
	case strings.HasPrefix(o.APIVersion, "usher.internal/"), strings.HasPrefix(o.APIVersion, "kustomize.config.k8s.io/"):
		return true // kept beside manifests, but never sent to a cluster
	}
	itemKind, named := strings.CutSuffix(o.Kind, "List")
	items := o.Get("items")
	if !named || items == nil {
		return len(r.kinds) > 0 && !slices.Contains(r.kinds, o.Kind) || r.yield(o, nil)
	}
	if items.Kind != yaml.SequenceNode && items.Tag != yamldoc.Null {
		return r.problem(items.Line, "the items of a List must be a list")
	}
	for _, item := range items.Content {
		if !r.document(&Object{File: r.file, APIVersion: o.APIVersion, Kind: itemKind, Node: item}) {
			return false
		}
	}
	return true
}

func (r reader) problem(line int, message string) bool {
	return r.yield(nil, &Problem{File: r.file, Line: line, Message: message})
}

func (r reader) unreadable(err error) bool {
	var pathError *fs.PathError
	if errors.As(err, &pathError) {
		err = pathError.Err
	}
	return r.problem(0, err.Error())
}

// IsReview reports whether the document is a saved AdmissionReview.
func (o *Object) IsReview() bool {
	return o.Kind == "AdmissionReview" && strings.HasPrefix(o.APIVersion, "admission.k8s.io/")
}

// Get returns the node under the given keys, or nil.
func (o *Object) Get(keys ...string) *yaml.Node {
	node := o.Node
	for _, key := range keys {
		_, node = member(node, key)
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

// Problem places an error at the object.
func (o *Object) Problem(err error) *Problem {
	return &Problem{File: o.File, Line: o.Node.Line, Message: err.Error()}
}

func member(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for pair := mapping.Content; len(pair) > 0; pair = pair[2:] {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}
