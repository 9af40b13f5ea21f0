// Package schema describes policy files as a JSON Schema, for editors.
package schema

import (
	_ "embed" // for the schema
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/yamldoc"
)

//go:embed schema.yaml
var written string

// JSON returns the schema of the kinds Policy, Exceptions and Values.
func JSON() ([]byte, error) {
	root, err := yamldoc.NewDecoder(strings.NewReader(written), yamldoc.Limits{}).Next()
	if err != nil {
		return nil, err
	}
	text, err := yamldoc.JSON(root)
	if err != nil {
		return nil, err
	}
	schema, err := patch.Parse(text)
	if err != nil {
		return nil, err
	}
	for _, definition := range schema.Get("definitions").Members() {
		if err := admitValues(definition); err != nil {
			return nil, err
		}
	}
	define := func(name string, definition *node) error {
		text, err := json.Marshal(definition, json.Deterministic(true))
		if err != nil {
			return err
		}
		document, err := patch.Parse(text)
		return errors.Join(err, schema.Set(document, "definitions", name))
	}
	spec, _ := podschema.Pod().Member("spec")
	err = errors.Join(
		define("builtinKind", &node{Enum: target.KindNames()}),
		define("container", itemOf(spec, "containers", "name", "image")),
		define("volume", itemOf(spec, "volumes", "name")),
		define("mount", itemOf(podschema.Container(), "volumeMounts", "name", "mountPath")),
		define("variable", itemOf(podschema.Container(), "env", "name")),
	)
	if err != nil {
		return nil, err
	}
	out := jsontext.Value(schema.JSON())
	err = out.Indent(jsontext.WithIndent("  "))
	return append(out, '\n'), err
}

// admitValues lets ${{ $values.NAME }} stand for each member and item that a schema describes.
func admitValues(schema *patch.Document) (err error) {
	inner := []*patch.Document{schema.Get("items"), schema.Get("additionalProperties")}
	for name, property := range schema.Get("properties").Members() {
		if schema.Get("properties", "apiVersion") == nil || name != "apiVersion" && name != "kind" && name != "values" {
			inner = append(inner, property)
		}
	}
	for _, part := range inner {
		if part.Kind() != patch.Object {
			continue
		}
		err = errors.Join(err, admitValues(part))
		either, _ := patch.Parse(`{"anyOf":[{"$ref":"#/definitions/filledIn"}]}`)
		if description := part.Get("description"); description != nil {
			err = errors.Join(err, either.Set(description, "description"))
			part.Remove("description")
		}
		err = errors.Join(err, either.Insert(0, part, "anyOf"), part.Set(either))
	}
	for _, key := range []string{"anyOf", "allOf"} {
		for _, alternative := range schema.Get(key).Items() {
			err = errors.Join(err, admitValues(alternative))
		}
	}
	if otherwise := schema.Get("else"); otherwise != nil {
		err = errors.Join(err, admitValues(otherwise))
	}
	return err
}

// A node is a part of the schema that comes from Kubernetes' own types.
type node struct {
	Type       []string         `json:"type,omitempty"`
	Enum       []string         `json:"enum,omitempty"`
	Pattern    string           `json:"pattern,omitempty"`
	Required   []string         `json:"required,omitempty"`
	Items      *node            `json:"items,omitzero"`
	Properties map[string]*node `json:"properties,omitempty"`
	// Others is false for a struct, and the values' node for a map.
	Others any `json:"additionalProperties,omitzero"`
}

func itemOf(owner podschema.Type, list string, required ...string) *node {
	field, _ := owner.Member(list)
	item := nodeOf(field.Item())
	item.Type, item.Pattern, item.Required = []string{"object"}, "", required
	return item
}

// nodeOf allows text everywhere, since a reference can stand for a value of any type.
func nodeOf(t podschema.Type) *node {
	const reference = `\$\{\{`
	orText := func(types ...string) []string { return append(types, "string", "null") }
	switch t.Shape() {
	case podschema.Unknown:
		return &node{}
	case podschema.Struct:
		members := map[string]*node{}
		for _, name := range t.Members() {
			member, _ := t.Member(name)
			members[name] = nodeOf(member)
		}
		return &node{Type: orText("object"), Pattern: reference, Properties: members, Others: false}
	case podschema.Map:
		value, _ := t.Member("")
		return &node{Type: orText("object"), Pattern: reference, Others: nodeOf(value)}
	case podschema.List:
		return &node{Type: orText("array"), Pattern: reference, Items: nodeOf(t.Item())}
	case podschema.Bool:
		return &node{Type: orText("boolean"), Pattern: `^(true|false)$|` + reference}
	case podschema.Int:
		return &node{Type: orText("integer"), Pattern: `^[-+]?[0-9]+$|` + reference}
	}
	return &node{Type: orText("number", "boolean")}
}
