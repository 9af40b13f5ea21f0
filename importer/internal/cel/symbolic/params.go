package symbolic

import (
	"strconv"

	"github.com/google/cel-go/common/types"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// SetParams has params be an object whose content is known, or null if that is nil.
func (e *Evaluator) SetParams(object *patch.Document) { e.params = data(object, "") }

// LookUpParams has params be an object in the cluster. It returns where that exists.
func (e *Evaluator) LookUpParams(kind target.Target, namespace, name string) *formula.Formula {
	root := e.find("params", kind, namespace, new(formula.Text(name)))
	e.params = sure(field{path: root})
	return root.Exists()
}

// data names each scalar and list for its key.
func data(d *patch.Document, name string) value {
	switch d.Kind() {
	case patch.Object:
		var r record
		for key, member := range d.Members() {
			r.keys, r.members = append(r.keys, key), append(r.members, data(member, key))
		}
		return sure(r)
	case patch.Array:
		l := list{parameter: name}
		for _, item := range d.Items() {
			l.segments = append(l.segments, single(data(item, "")))
		}
		return sure(l)
	case patch.String:
		return sure(constant{value: types.String(d.Text()), parameter: name})
	case patch.Bool:
		return fixed(types.Bool(d.Text() == "true"))
	case patch.Number:
		if n, err := strconv.ParseInt(d.Text(), 10, 64); err == nil {
			return sure(constant{value: types.Int(n), parameter: name})
		}
		return constant{parameter: name}.becomes(types.String(d.Text()).ConvertToType(types.DoubleType))
	}
	return fixed(types.NullValue)
}
