package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/kube/crd"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// schemaOf returns nil unless the kind's definition is known, and has a schema for the version.
func (s *Server) schemaOf(kind review.GroupVersionKind, version string) *crd.Schema {
	return s.definitions[groupKind{kind.Group, kind.Kind}].Schemas[version]
}

// receive does what a schema makes the API server do to a request's body. It prunes nothing more until it stores the object.
func (c *chain) receive() {
	if c.schema == nil || c.Final.Object == nil {
		return
	}
	c.run(c.pruning(c.Final.Object))
	c.run(builtin.Change("drops nulls and empty metadata", builtin.Routine, c.schema.Tidied(c.Final.Object)))
	c.run(defaulting(c.schema.Defaulted(c.Final.Object)))
}

func (c *chain) pruning(object *patch.Document) builtin.Step {
	pruned, dropped := c.schema.Pruned(object)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(dropped))) {
		c.Caveats = merge(c.Caveats, fmt.Sprintf("a cluster drops %s from each %s, since its CustomResourceDefinition lacks that field", path, c.Request.Kind.Kind))
	}
	return builtin.Change("drops the fields that the CustomResourceDefinition lacks", builtin.Always, pruned)
}

func defaulting(defaulted *patch.Document) builtin.Step {
	return builtin.Change("sets the defaults of the CustomResourceDefinition", builtin.Declared, defaulted)
}

// runOn does steps to another copy of the chain's object, and returns the edits so far.
func (c *chain) runOn(object *patch.Document, steps ...builtin.Step) builtin.Edits {
	other := c.object
	other.Document, other.Edits = object, slices.Clip(other.Edits)
	for _, step := range steps {
		other.Run(step)
	}
	return other.Edits
}

// store plays the write of an admitted custom resource, and the read that follows.
func (s *Server) store(ctx context.Context, c *chain) {
	if c.schema == nil || c.Final.Object == nil || c.Denied() {
		return
	}
	read, err := s.readBack(ctx, c.Request.Kind, c.Final.Object, c.Request.Kind.Version)
	if err != nil {
		c.Findings = append(c.Findings, conversionFailure(err))
		return
	}
	c.read = c.Final.Object.Clone()
	c.readEdits = c.runOn(c.read, c.pruning(c.read), defaulting(read))
}

// readBack stores an object that is in the kind's version, and reads it in a version that it can be converted to.
// Only the stored version's defaults are set. If the model cannot convert to that version, the object's own stands in.
func (s *Server) readBack(ctx context.Context, kind review.GroupVersionKind, object *patch.Document, version string) (_ *patch.Document, err error) {
	conversion, storage := s.conversionOf(kind), s.definitions[groupKind{kind.Group, kind.Kind}].Storage
	if conversion == nil || !slices.Contains(conversion.Versions(), storage) {
		storage = kind.Version
	}
	moveTo := func(version string) {
		if err == nil && kind.Version != version {
			object, err = conversion.Convert(ctx, withAPIVersion(object, kind), version)
			kind.Version = version
		}
		if schema := s.schemaOf(kind, version); schema != nil {
			object, _ = schema.Pruned(object)
			object = schema.Tidied(object)
		}
	}
	moveTo(storage)
	object = s.schemaOf(kind, storage).Defaulted(object)
	if version != storage {
		moveTo(version)
	}
	return object.Clone(), err
}

// asStored is readBack for an object that counts as stored, and that a person may have written.
func (s *Server) asStored(ctx context.Context, kind review.GroupVersionKind, object *patch.Document, version string) (*patch.Document, error) {
	schema := s.schemaOf(kind, kind.Version)
	switch {
	case schema == nil && version == kind.Version:
		return object, nil
	case object.Get("metadata", "uid") == nil:
		hasStatus := object.Get("status").HasValue()
		object, _ = schema.Pruned(object)
		if object = schema.Defaulted(schema.Tidied(object)); schema != nil && !hasStatus && s.hasStatusSubresource(kind) {
			object.Remove("status") // as its creation did
		}
	}
	return s.readBack(ctx, kind, object, version)
}

// withOldAsStored gives req the old object that a cluster would have, had the written one been applied.
func (s *Server) withOldAsStored(ctx context.Context, req *review.Request, written *patch.Document) (_ *review.Request, err error) {
	if written == nil || s.schemaOf(req.Kind, req.Kind.Version) == nil {
		return req, nil
	}
	kindOf := func(object *patch.Document) review.GroupVersionKind {
		kind := req.Kind
		kind.Version = cmp.Or(target.Of(object.Get("apiVersion").Text(), kind.Kind).Version, kind.Version)
		return kind
	}
	req = new(*req)
	if req.OldObject, err = s.asStored(ctx, kindOf(written), written, kindOf(req.OldObject).Version); err != nil {
		return nil, fmt.Errorf("the conversion of the old object failed: %w", err)
	}
	return req, nil
}
