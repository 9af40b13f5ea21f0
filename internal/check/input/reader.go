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

	"github.com/usher/usher/internal/text/yamldoc"
)

// Objects yields each object, or problem, in order. Lists are taken apart, and
// a broken document does not hide those after it. If kinds are given, it yields
// only objects of those kinds, which is much faster.
func Objects(sources []Source, kinds ...string) iter.Seq2[*Object, *Problem] {
	return func(yield func(*Object, *Problem) bool) {
		for part := range Parts(sources, kinds...) {
			for object, problem := range part {
				if !yield(object, problem) {
					return
				}
			}
		}
	}
}

// reader's methods return false once the caller has stopped.
type reader struct {
	source   Source
	kinds    []string
	yield    func(*Object, *Problem) bool
	postpone func(Part) bool
}

func (r reader) read(alone bool) bool {
	stream, err := r.source.Open()
	if err != nil {
		return r.failure(err)
	}
	defer stream.Close()
	decoder := yamldoc.NewDecoder(stream, yamldoc.Limits{})
	decoder.MergeOverrides, decoder.Mentioning = true, r.kinds
	switch more, empty := r.documents(decoder); {
	case !empty || len(r.kinds) > 0:
		return more
	case alone || r.source.stdin:
		// Most likely the command that wrote it failed, which must not pass as a clean run.
		return r.problem(0, "it is empty")
	}
	return r.yield(nil, &Problem{File: r.source.Name, Message: "it is empty: did the command that wrote it fail?", Note: true})
}

func (r reader) documents(decoder *yamldoc.Decoder) (more, empty bool) {
	for first := true; ; first = false {
		decoder.Postponing = !first // only parsing tells whether there is a document at all
		document, err := decoder.NextApart()
		switch _, located := errors.AsType[*yamldoc.Error](err); {
		case document.Later != nil:
			more = r.postpone(func(yield func(*Object, *Problem) bool) {
				reader{source: r.source, kinds: r.kinds, yield: yield}.documents(document.Later)
			})
		case err == nil:
			more = r.document(document)
		case located:
			more = r.failure(err)
		case errors.Is(err, io.EOF):
			return true, first
		default:
			return r.failure(err), false
		}
		if !more {
			return false, false
		}
	}
}

// document follows kubectl: whatever has items is a List, whatever its kind, and only
// the items are submitted.
func (r reader) document(document yamldoc.Document) bool {
	o := &Object{File: r.source.Name, Node: document.Root}
	if cause := helmChatter(o); cause != "" {
		return r.problem(o.Node.Line, "not a Kubernetes object: "+cause)
	}
	if fault := o.readType(); fault != "" {
		return r.problem(o.Node.Line, fault+r.ignoreHint())
	}
	items := o.Get("items")
	switch {
	case document.Items != nil:
		for item, err := range document.Items {
			if err != nil {
				return r.failure(err)
			}
			if !r.item(o, item) {
				return false
			}
		}
		return true
	case items == nil || items.Kind == yaml.SequenceNode:
		return r.object(o)
	case items.Tag == yamldoc.Null:
		return true
	}
	return r.problem(items.Line, "to kubectl an object with items is a List, and the items of a List must be a list")
}

// item takes its type from its List if it has none, as in a PodList.
func (r reader) item(list *Object, node *yaml.Node) bool {
	o := &Object{File: list.File, APIVersion: list.APIVersion, Kind: strings.TrimSuffix(list.Kind, "List"), Node: node}
	if fault := o.readType(); fault != "" {
		return r.problem(node.Line, fault)
	}
	return r.object(o)
}

func (r reader) object(o *Object) bool {
	if items := o.Get("items"); items != nil && items.Kind == yaml.SequenceNode {
		return !slices.ContainsFunc(items.Content, func(item *yaml.Node) bool { return !r.item(o, item) })
	}
	return o.staysOutside() || len(r.kinds) > 0 && !slices.Contains(r.kinds, o.Kind) || r.yield(o, nil)
}

// readType replaces the type that the object's List implies with its own, or says what is missing.
func (o *Object) readType() (fault string) {
	if apiVersion, kind := o.Text("apiVersion"), o.Text("kind"); apiVersion != "" || kind != "" {
		o.APIVersion, o.Kind = apiVersion, kind
	}
	switch {
	case o.Node.Kind != yaml.MappingNode:
		return "not a Kubernetes object: expected a mapping with apiVersion and kind"
	case o.Kind == "":
		return o.lacks("kind")
	case o.APIVersion == "":
		return o.lacks("apiVersion")
	}
	return ""
}

func (o *Object) lacks(name string) string {
	fault := "not a Kubernetes object: it has no " + name
	if key, _ := memberLike(o.Node, name); key != nil && key.Value != name {
		fault += fmt.Sprintf(", but %q", key.Value)
	}
	return fault
}

// helmChatter names the lines that Helm prints around manifests, which happen to be YAML.
func helmChatter(o *Object) string {
	switch {
	case o.Get("Pulled") != nil, o.Get("Digest") != nil && o.Get("kind") == nil:
		return `helm prints "Pulled:" and "Digest:" lines when it fetches an OCI chart; run helm pull first and render the file, or drop the lines with grep -Ev '^(Pulled|Digest): '`
	case o.Get("LAST DEPLOYED") != nil:
		return "these lines are helm's report on a release; use helm template or helm get manifest"
	case o.Get("WARNING") != nil && o.Get("kind") == nil:
		return "this is a warning from the command that wrote the manifests; keep its standard error apart, without 2>&1"
	}
	return ""
}

func (r reader) ignoreHint() string {
	if !r.source.found {
		return ""
	}
	return "; if the file is no manifest, skip it with --ignore GLOB"
}

func (r reader) problem(line int, message string) bool {
	return r.yield(nil, &Problem{File: r.source.Name, Line: line, Message: message})
}

func (r reader) failure(err error) bool {
	if fault, ok := errors.AsType[*yamldoc.Error](err); ok {
		return r.yield(nil, &Problem{File: r.source.Name, Line: fault.Line, Message: fault.Message})
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return r.problem(0, err.Error())
}
