//go:build e2e

package offline_test

import (
	"fmt"
	"math/rand/v2"
)

// jsonObject has no fixed shape: it is a generated schema, or a value for one.
type jsonObject = map[string]any

// A shaper makes schemas and values. A field's name gives its type, so that any value
// fits any schema, but for its unknown fields and its nulls.
type shaper struct{ *rand.Rand }

func (g shaper) chance(percent int) bool { return g.IntN(100) < percent }

func (g shaper) fields(depth, percent int) (names []string) {
	for i, name := range []string{"text", "number", "box", "list", "map", "open", "resource"} {
		if (i < 2 || depth > 0) && g.chance(percent) {
			names = append(names, name)
		}
	}
	return names
}

func (g shaper) schema(name string, depth int) jsonObject {
	s := jsonObject{"type": "object"}
	var preset any = jsonObject{}
	switch name {
	case "text":
		s["type"], preset = "string", fmt.Sprint("default-", g.IntN(100))
	case "number":
		s["type"], preset = "integer", g.IntN(3)
	case "list":
		items := g.schema("box", depth)
		if items["default"] == nil {
			items["nullable"] = true // or validation would refuse a null
		}
		s["type"], s["items"], preset = "array", items, []any{jsonObject{}}
	case "map":
		s["additionalProperties"], preset = g.schema("box", depth), jsonObject{"preset": jsonObject{}}
	case "open":
		if s["additionalProperties"] = true; g.chance(60) {
			s, preset = jsonObject{"type": "object", "x-kubernetes-preserve-unknown-fields": true}, jsonObject{"free": []any{1}}
		}
	default:
		properties := jsonObject{}
		for _, field := range g.fields(depth, 75) {
			properties[field] = g.schema(field, depth-1)
		}
		if s["properties"] = properties; properties["text"] != nil && g.chance(50) {
			preset = jsonObject{"text": "within"}
		}
	}
	if name == "resource" {
		s["x-kubernetes-embedded-resource"], preset = true, jsonObject{"apiVersion": "v1", "kind": "Preset"}
	}
	if name == "resource" && len(s["properties"].(jsonObject)) == 0 || name != "text" && name != "number" && g.chance(20) {
		s["x-kubernetes-preserve-unknown-fields"] = true
	}
	if g.chance(25) {
		s["nullable"] = true
	}
	if g.chance(40) {
		s["default"] = preset
	}
	return s
}

// value has nulls in the given percentage of its places.
func (g shaper) value(name string, depth, nulls int) any {
	switch {
	case g.chance(nulls):
		return nil
	case name == "text":
		return []string{"", "a"}[g.IntN(2)]
	case name == "number":
		return g.IntN(3)
	case name == "list":
		return []any{g.value("box", depth, nulls), g.value("box", depth, nulls)}[:g.IntN(3)]
	case name == "map":
		return jsonObject{"key": g.value("box", depth, nulls)}
	}
	value := jsonObject{}
	for _, field := range g.fields(depth, 50) {
		value[field] = g.value(field, depth-1, nulls)
	}
	if g.chance(30) {
		value["unknown"] = jsonObject{"kind": "x"}
	}
	if name == "resource" {
		value["apiVersion"], value["kind"] = "v1", "Inner"
		value["metadata"] = g.metadata("inner")
	}
	return value
}

func (g shaper) metadata(name string) jsonObject {
	return []jsonObject{
		{"name": name, "labels": jsonObject{"a": "b", "c": nil}},
		{"name": name, "labels": jsonObject{}, "finalizers": []any{}, "creationTimestamp": nil},
		{"name": name, "generateName": "", "annotations": nil, "unknown": 1},
	}[g.IntN(3)]
}

// definition has two versions whose schemas differ.
func (g shaper) definition(group, kind, plural string, storage int, withStatus bool) jsonObject {
	var versions []jsonObject
	for i := range 2 {
		root := jsonObject{"type": "object", "properties": jsonObject{"spec": g.schema("box", 2), "status": g.schema("box", 1)}}
		version := jsonObject{"name": fmt.Sprint("v", i+1), "served": true, "storage": i == storage, "schema": jsonObject{"openAPIV3Schema": root}}
		if withStatus {
			version["subresources"] = jsonObject{"status": jsonObject{}}
		}
		versions = append(versions, version)
	}
	return jsonObject{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": jsonObject{"name": plural + "." + group},
		"spec": jsonObject{"group": group, "scope": "Namespaced", "names": jsonObject{"kind": kind, "plural": plural}, "versions": versions},
	}
}
