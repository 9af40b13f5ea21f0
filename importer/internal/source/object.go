package source

import (
	"strings"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/kube/target"
)

// An Object is a Kubernetes object of the input: a policy, or something that one refers to.
type Object struct {
	*input.Object
	Group, Version  string
	Namespace, Name string
	// hidden are the files that were passed over when it was read.
	hidden []input.Source
}

func objectOf(o *input.Object) *Object {
	kind := target.Of(o.APIVersion, o.Kind)
	return &Object{Object: o, Group: kind.Group, Version: kind.Version, Namespace: o.Text("metadata", "namespace"), Name: o.Text("metadata", "name")}
}

// Is reports whether the object is of this kind, in any version.
func (o *Object) Is(group, kind string) bool { return o.Group == group && o.Kind == kind }

// String names the object, as in "Policy shop/labels".
func (o *Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// Peek returns the top of the object, for a look that consumes and refuses nothing.
func (o *Object) Peek() *Node {
	return &Node{yaml: o.Node, line: o.Node.Line, reading: &reading{file: o.File}}
}

// Read is [Node.Read] for the whole object. Its type, metadata and status count as consumed,
// so a converter must remember the annotations that mean something to the old engine.
func (o *Object) Read(read func(top *Node)) *Refusal {
	return o.Peek().Read(func(top *Node) {
		top.Harmless("apiVersion", "kind", "metadata", "status")
		read(top)
	})
}
