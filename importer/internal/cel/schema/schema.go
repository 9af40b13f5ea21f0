// Package schema says what an expression can count on in an object that the API server has decoded, defaulted and validated.
package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/text/patch"
)

// Presence says when a field is in an object that has its parent.
type Presence uint8

const (
	// Optional fields are there if they were set.
	Optional Presence = iota
	// Always fields are required, defaulted, or written even when they are empty.
	Always
	// UnlessEmpty fields are left out when they are false, or have no items.
	UnlessEmpty
	// OrNull fields are null if they were not set.
	OrNull
	// Either fields may be absent or null, which Usher cannot tell apart.
	Either
	// Never is for a name that the kind has no field of.
	Never
)

// A Type describes a field. Of its zero value nothing is known.
type Type struct {
	Shape    podschema.Shape
	Presence Presence
	// Open says that a definition admits several types here, and Fractional that a number need not be whole.
	Open, Fractional bool
	// MergeKey identifies the items of a list that an apply merges.
	MergeKey string

	table podschema.Type
	// goType has the tags, which the table lacks. It is nil for a field that is newer than k8s.io/api here.
	goType reflect.Type
	// custom is the OpenAPI schema of a custom kind's field.
	custom *patch.Document
	// top says that this is an object, which has metadata whatever its kind.
	top bool
	// item is set for the list of a look-up.
	item *Type
}

func builtin(table podschema.Type, goType reflect.Type) Type {
	for goType != nil && goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	return Type{Shape: table.Shape(), table: table, goType: goType}
}

func defined(schema *patch.Document) Type {
	name := schema.Get("type").Text()
	t := Type{custom: schema, Fractional: name == "number", Shape: map[string]podschema.Shape{
		"object": podschema.Struct, "array": podschema.List, "string": podschema.String,
		"boolean": podschema.Bool, "integer": podschema.Int, "number": podschema.Int,
	}[name]}
	if t.Open = t.Shape == podschema.Unknown; schema.Get("additionalProperties").Kind() == patch.Object {
		t.Shape = podschema.Map
	}
	return t
}

// Text is the type of a string that is always there.
func Text() Type { return Type{Shape: podschema.String, Presence: Always} }

// ListOf is the type of a list of objects.
func ListOf(item Type) Type { return Type{Shape: podschema.List, item: &item} }

// IsCollection reports whether the field is known to have members or items.
func (t Type) IsCollection() bool {
	return t.Shape == podschema.Struct || t.Shape == podschema.Map || t.Shape == podschema.List
}

// NeverEmpty reports a struct with a member that is always there.
func (t Type) NeverEmpty() bool {
	return slices.ContainsFunc(t.table.Members(), func(name string) bool { return t.Member(name).Presence == Always })
}

// AsMap takes a built-in struct as a map of anything. It reports false if a member may be null, since Usher passes over that key.
func (t Type) AsMap() (Type, bool) {
	nullable := func(name string) bool { return t.Member(name).Presence == OrNull || name == "creationTimestamp" }
	return Type{Shape: podschema.Map, Open: true}, t.goType != nil && !t.top && !slices.ContainsFunc(t.table.Members(), nullable)
}

// IsAtomic reports whether an apply may take the field as a whole, and not merge it. For a struct that goes by its name.
func (t Type) IsAtomic() bool {
	if t.Shape == podschema.List {
		return t.MergeKey == ""
	}
	named := func(suffix string) bool { return t.goType != nil && strings.HasSuffix(t.goType.Name(), suffix) }
	return t.custom.Get("x-kubernetes-map-type").Text() == "atomic" || slices.ContainsFunc([]string{"Selector", "SelectorTerm", "Reference", "Ref"}, named)
}

// Item is the type of a list's items, or of a map's values.
func (t Type) Item() (item Type) {
	switch {
	case t.item != nil:
		item = *t.item
	case t.Shape == podschema.Map:
		item = t.Member("")
	case t.custom != nil:
		item = defined(t.custom.Get("items"))
	case t.Shape == podschema.List:
		item = builtin(t.table.Item(), t.element())
	}
	item.Presence, item.Open = Always, item.Open || t.Open
	return item
}

func (t Type) element() reflect.Type {
	if t.goType == nil {
		return nil
	}
	return t.goType.Elem()
}

// Member is the type of a field of a struct, or of one value of a map.
func (t Type) Member(name string) Type {
	switch {
	case t.top && name == "metadata":
		return metadata()
	case t.top && (name == "apiVersion" || name == "kind"):
		return Text()
	case t.Shape == podschema.Unknown, t.Open && t.custom == nil:
		return Type{Open: t.Open}
	case t.custom != nil:
		return t.definedMember(name)
	}
	table, known := t.table.Member(name)
	switch {
	case !known:
		return Type{Presence: Never}
	case t.Shape == podschema.Map:
		return builtin(table, t.element())
	}
	field, owner, tagged := fieldOf(t.goType, name)
	member := builtin(table, field.Type)
	member.MergeKey = field.Tag.Get("patchMergeKey")
	if tagged {
		member.Presence = presence(field, member.Shape, owner+"."+name)
	}
	return member
}

func (t Type) definedMember(name string) Type {
	schema := t.custom.Get("properties", name)
	switch {
	case t.Shape == podschema.Map:
		schema = t.custom.Get("additionalProperties")
	case schema == nil && (t.custom.Get("x-kubernetes-preserve-unknown-fields").Text() == "true" || t.custom.Get("x-kubernetes-embedded-resource").Text() == "true"):
		return Type{Open: true}
	case schema == nil:
		return Type{Presence: Never}
	}
	member := defined(schema)
	for _, required := range t.custom.Get("required").Items() {
		if required.Text() == name {
			member.Presence = Always
		}
	}
	if schema.Get("nullable").Text() == "true" {
		member.Presence = Either
	}
	return member
}

// fieldOf also looks in the structs that are inlined.
func fieldOf(in reflect.Type, name string) (field reflect.StructField, owner string, found bool) {
	if in == nil || in.Kind() != reflect.Struct {
		return field, "", false
	}
	for _, f := range reflect.VisibleFields(in) {
		promoted := len(f.Index) > 1 && jsonName(in.Field(f.Index[0])) != ""
		if jsonName(f) == name && !promoted {
			return f, in.Name(), true
		}
	}
	return field, "", false
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

func presence(f reflect.StructField, shape podschema.Shape, name string) Presence {
	kind, omitted := f.Type.Kind(), strings.Contains(f.Tag.Get("json"), "omitempty")
	switch {
	case slices.Contains(filledIn(), name), kind == reflect.Struct && shape == podschema.Struct:
		return Always
	case !omitted && (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map):
		return OrNull
	case !omitted && kind != reflect.Struct:
		return Always
	case kind == reflect.Bool, kind == reflect.Map, kind == reflect.Slice && shape == podschema.List:
		return UnlessEmpty
	}
	return Optional
}

// filledIn are the fields that no valid object lacks, whatever their tags say. One that is missing here only makes a rule longer.
func filledIn() []string {
	return []string{
		"Container.image", "Container.imagePullPolicy", "EphemeralContainer.image", "EphemeralContainer.imagePullPolicy", "ContainerPort.protocol",
		"PodSpec.containers", "PodSpec.restartPolicy", "PodSpec.dnsPolicy", "PodSpec.schedulerName", "PodSpec.securityContext",
		"DeploymentSpec.replicas", "DeploymentSpec.selector", "DeploymentStrategy.type", "StatefulSetSpec.replicas", "StatefulSetSpec.selector",
		"ReplicaSetSpec.replicas", "ReplicaSetSpec.selector", "DaemonSetSpec.selector", "ReplicationControllerSpec.replicas", "ReplicationControllerSpec.template",
		"ServiceSpec.type", "ServicePort.protocol", "Secret.type", "PolicyRule.verbs", "HTTPIngressRuleValue.paths", "HTTPIngressPath.pathType",
		"HorizontalPodAutoscalerSpec.minReplicas", "CronJobSpec.concurrencyPolicy", "UserInfo.username", "UserInfo.groups", "AdmissionRequest.dryRun",
	}
}
