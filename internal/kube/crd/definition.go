// Package crd reads a CustomResourceDefinition, and does to an object what its schemas make the API server do.
package crd

import "github.com/usher/usher/internal/text/patch"

// A Definition is what admission depends on in a CustomResourceDefinition. Goroutines can share it.
type Definition struct {
	Group, Kind, Plural string
	ClusterScoped       bool
	// Of its Versions, some are Served, and those WithStatus have the status subresource.
	Versions, Served, WithStatus []string
	Storage                      string
	// VersionsAlike says that a conversion changes only the apiVersion.
	VersionsAlike bool
	// Schemas lacks the versions that have none, as in a sketch, and all of an old definition that prunes nothing.
	Schemas map[string]*Schema
}

// Read takes a definition's spec. What that lacks stays empty.
func Read(spec *patch.Document) Definition {
	spec = spec.Clone()
	spec.CopyStrings() // the text is mostly descriptions, and can be a megabyte long
	d := Definition{
		Group: spec.Get("group").Text(), Kind: spec.Get("names", "kind").Text(), Plural: spec.Get("names", "plural").Text(),
		ClusterScoped: spec.Get("scope").Text() == "Cluster", VersionsAlike: spec.Get("conversion", "strategy").Text() != "Webhook",
		Schemas: map[string]*Schema{},
	}
	for _, version := range spec.Get("versions").Items() {
		name := version.Get("name").Text()
		if d.Versions = append(d.Versions, name); version.Get("served").Text() != "false" {
			d.Served = append(d.Served, name)
		}
		if isTrue(version, "storage") {
			d.Storage = name
		}
		if version.Get("subresources", "status").Kind() == patch.Object {
			d.WithStatus = append(d.WithStatus, name)
		}
		if root := version.Get("schema", "openAPIV3Schema"); root.Kind() == patch.Object && !isTrue(spec, "preserveUnknownFields") {
			d.Schemas[name] = readSchema(root)
			d.Schemas[name].resource = true
		}
	}
	return d
}

func isTrue(in *patch.Document, name string) bool { return in.Get(name).Text() == "true" }
