// Package podschema knows the fields of a Pod and of the other built-in kinds, so that a
// policy's slips are caught when it loads and not when a patch is refused.
package podschema

import (
	"cmp"
	_ "embed" // for the table
	"iter"
	"sort"
	"strings"
)

// table has a line for each struct, in order: its name, and then each member as name:form.
// Module internal/latest writes it from k8s.io/api, whose packages would add over 1 MiB to the process.
//
//go:embed fields.txt
var table string

// A form is a scalar's or a struct's name, after any of these.
const (
	// keepsZero marks a member that the API server stores even if it is zero.
	keepsZero = "*"
	// keyed marks a list whose items a member identifies.
	keyed  = "="
	listOf = "[]"
	mapOf  = "{}"
)

// Shape is what kind of JSON a field holds.
type Shape uint8

// Unknown is the shape of the zero Type, and of everything inside it.
const (
	Unknown Shape = iota
	Struct
	Map
	List
	String
	Bool
	Int
	Quantity
	IntOrString
)

// String says what a value of the shape is, as in "must be a list".
func (s Shape) String() string {
	return [...]string{
		"a value", "an object", "an object", "a list", "text", "true or false", "a whole number",
		"a quantity, such as 500m or 1.5Gi", "a whole number or text",
	}[s]
}

// Type describes a field.
type Type struct {
	form string
	// name is the field's, or its list's, and owner that of the field around it.
	name, owner string
	// in is the form of the struct or map that has the field.
	in string
	// Keyed says that the field is a list whose items a member identifies.
	Keyed bool
	// dropsZero says that the API server stores no difference between zero and absent.
	dropsZero bool
}

// Pod is the type of a Pod, whose metadata and spec are a template's too.
func Pod() Type { return Type{form: "core/v1.Pod"} }

// Container is the type of a container of any role.
func Container() Type {
	return Type{form: "core/v1.EphemeralContainer", name: "containers", owner: "spec"}
}

// Metadata is the type of every object's metadata.
func Metadata() Type { return Type{form: "meta/v1.ObjectMeta"} }

// Texts is the type of a map of strings, such as a ConfigMap's data.
func Texts() Type { return Type{form: mapOf + "string"} }

// Request is the type of an AdmissionReview's request.
func Request() Type { return Type{form: "admission/v1.AdmissionRequest"} }

// Of is the type of a built-in kind. It is unknown in a version that is not stable.
func Of(group, version, kind string) Type {
	folder, _, _ := strings.Cut(cmp.Or(group, "core"), ".")
	if form := folder + "/" + version + "." + kind; membersOf(form) != "" {
		return Type{form: form}
	}
	return Type{}
}

// membersOf returns the rest of a struct's line in the table.
func membersOf(form string) string {
	fromLineAt := func(i int) string { return table[strings.LastIndexByte(table[:i], '\n')+1:] }
	start := form + " "
	line, _, _ := strings.Cut(fromLineAt(sort.Search(len(table), func(i int) bool { return fromLineAt(i) >= start })), "\n")
	if members, found := strings.CutPrefix(line, start); found {
		return members
	}
	return ""
}

// Shape returns the type's shape.
func (t Type) Shape() Shape {
	switch t.form {
	case "", "any":
		return Unknown
	case "quantity":
		return Quantity
	case "intOrString":
		return IntOrString
	case "string":
		return String
	case "bool":
		return Bool
	case "int32", "int64":
		return Int
	}
	switch {
	case strings.HasPrefix(t.form, mapOf):
		return Map
	case strings.HasPrefix(t.form, listOf):
		return List
	}
	return Struct
}

// InMap reports whether the field is a map's value, so that its name is free text.
func (t Type) InMap() bool { return strings.HasPrefix(t.in, mapOf) }

// Is reports whether two fields hold the same type of value.
func (t Type) Is(other Type) bool { return t.form == other.form }

// Item is the type of a list's items.
func (t Type) Item() Type {
	if t.Shape() != List {
		return Type{}
	}
	return Type{form: t.form[len(listOf):], name: t.name, owner: t.owner}
}

// Unique names the members in which no two items of a list may agree, or the API server refuses the object.
func (t Type) Unique() []string {
	switch strings.TrimPrefix(t.form, listOf+"core/v1.") {
	case "Container", "EphemeralContainer", "Volume", "PodSchedulingGate", "PodResourceClaim", "Sysctl", "ContainerPort", "ServicePort":
		return []string{"name"}
	case "VolumeMount":
		return []string{"mountPath"}
	case "VolumeDevice":
		return []string{"devicePath"}
	case "ContainerResizePolicy":
		return []string{"resourceName"}
	case "TopologySpreadConstraint":
		return []string{"topologyKey", "whenUnsatisfiable"}
	}
	return nil
}

// Member returns the type of a member, and false if there can be no such member.
func (t Type) Member(name string) (Type, bool) {
	member := Type{name: name, owner: t.name, in: t.form}
	if t.Shape() == Map {
		member.form = t.form[len(mapOf):]
		return member, true
	}
	for known, form := range t.members() {
		if known == name {
			form, keeps := strings.CutPrefix(form, keepsZero)
			member.form, member.Keyed = strings.CutPrefix(form, keyed)
			member.dropsZero = !keeps
			return member, true
		}
	}
	return Type{}, t.Shape() == Unknown
}

// Members names a struct's members.
func (t Type) Members() []string {
	var names []string
	for name := range t.members() {
		names = append(names, name)
	}
	return names
}

func (t Type) members() iter.Seq2[string, string] {
	return func(yield func(name, form string) bool) {
		if t.Shape() != Struct {
			return
		}
		for member := range strings.FieldsSeq(membersOf(t.form)) {
			if name, form, _ := strings.Cut(member, ":"); !yield(name, form) {
				return
			}
		}
	}
}
