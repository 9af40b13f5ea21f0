package input

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/text/yamldoc"
)

// LineOf returns the line of a finding's field, such as
// spec.containers[name=app].image. A field that was not written gets the line
// of its nearest parent, and one that is not a path gets the object's.
func (o *Object) LineOf(field string) int {
	path, _, _ := fieldpath.Cut(field)
	var node *yaml.Node
	switch {
	case path.Root == fieldpath.Request && o.IsReview():
		node = o.Get("request")
	case path.Root != fieldpath.Object:
	case !o.IsReview():
		node = o.Node
	case o.Text("request", "operation") == "DELETE":
		node = o.Get("request", "oldObject")
	default:
		node = o.Get("request", "object")
	}
	line := o.Node.Line
	for _, step := range path.Steps {
		var at *yaml.Node
		if at, node = follow(node, step); at == nil {
			break
		}
		line = at.Line
	}
	return line
}

// At returns the value that steps lead to from the top of the object, or nil.
func (o *Object) At(steps []fieldpath.Step) *yaml.Node {
	node := o.Node
	for _, step := range steps {
		_, node = follow(node, step)
	}
	return node
}

// follow takes one step. at is the key or the item that it names, or nil.
func follow(node *yaml.Node, step fieldpath.Step) (at, value *yaml.Node) {
	if step.Kind == fieldpath.Member {
		return yamldoc.Member(node, step.Name)
	}
	if node == nil || node.Kind != yaml.SequenceNode || step.Kind == fieldpath.Every {
		return nil, nil
	}
	index := step.Index
	if step.Kind == fieldpath.Select {
		index = slices.IndexFunc(node.Content, func(item *yaml.Node) bool {
			_, found := yamldoc.Member(item, step.Name)
			return found != nil && found.Value == step.Value
		})
	}
	if index < 0 || index >= len(node.Content) {
		return nil, nil
	}
	return node.Content[index], node.Content[index]
}
