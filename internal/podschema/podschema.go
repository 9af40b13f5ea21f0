// Package podschema knows the fields of a Pod and of object metadata, so that a
// policy's slips are caught when it loads and not when a patch is refused.
package podschema

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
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

// Type describes a field.
type Type struct {
	goType reflect.Type
	// Keyed says that the field is a list whose items a member identifies.
	Keyed bool
	// dropsZero says that the API server stores no difference between zero and absent.
	dropsZero bool
}

// Pod is the type of a Pod, whose metadata and spec are a template's too.
func Pod() Type { return of(reflect.TypeFor[corev1.Pod]()) }

// Container is the type of a container of any role.
func Container() Type { return of(reflect.TypeFor[corev1.EphemeralContainer]()) }

// Metadata is the type of every object's metadata.
func Metadata() Type { return of(reflect.TypeFor[metav1.ObjectMeta]()) }

// Texts is the type of a map of strings, such as a ConfigMap's data.
func Texts() Type { return of(reflect.TypeFor[map[string]string]()) }

func of(t reflect.Type) Type {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return Type{goType: t}
}

// Shape returns the type's shape.
func (t Type) Shape() Shape {
	switch t.goType {
	case nil, reflect.TypeFor[metav1.FieldsV1]():
		return Unknown
	case reflect.TypeFor[resource.Quantity]():
		return Quantity
	case reflect.TypeFor[intstr.IntOrString]():
		return IntOrString
	case reflect.TypeFor[metav1.Time]():
		return String
	}
	switch t.goType.Kind() {
	case reflect.Struct:
		return Struct
	case reflect.Map:
		return Map
	case reflect.Slice:
		return List
	case reflect.String:
		return String
	case reflect.Bool:
		return Bool
	case reflect.Int32, reflect.Int64:
		return Int
	}
	return Unknown
}

// Item is the type of a list's items.
func (t Type) Item() Type {
	if t.Shape() != List {
		return Type{}
	}
	return of(t.goType.Elem())
}

// Member returns the type of a member, and false if there can be no such member.
func (t Type) Member(name string) (Type, bool) {
	if t.Shape() == Map {
		return of(t.goType.Elem()), true
	}
	for _, field := range t.fields() {
		if jsonName(field) == name {
			member := of(field.Type)
			member.Keyed = field.Tag.Get("patchMergeKey") != ""
			member.dropsZero = field.Type.Kind() != reflect.Pointer
			return member, true
		}
	}
	return Type{}, t.Shape() == Unknown
}

// Members names a struct's members.
func (t Type) Members() []string {
	var names []string
	for _, field := range t.fields() {
		names = append(names, jsonName(field))
	}
	return names
}

func (t Type) fields() []reflect.StructField {
	if t.Shape() != Struct {
		return nil
	}
	var fields []reflect.StructField
	for field := range t.goType.Fields() {
		if name := jsonName(field); name == "" && field.Anonymous {
			fields = append(fields, of(field.Type).fields()...)
		} else if name != "" && name != "-" {
			fields = append(fields, field)
		}
	}
	return fields
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}
