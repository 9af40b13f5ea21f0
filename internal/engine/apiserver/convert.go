package apiserver

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// AsLookedUp returns a stored object in the version in which routes read its kind, if the model can convert it.
func (s *Server) AsLookedUp(ctx context.Context, stored *review.Request) (*patch.Document, error) {
	version := stored.Kind.Version
	if kind := s.conversionOf(stored.Kind); kind != nil {
		for _, need := range s.model.Table.Needs() {
			if need.Kind.Is(kind.Group, kind.Kind) && slices.Contains(kind.Versions(), need.Kind.Version) {
				version = need.Kind.Version
				break
			}
		}
	}
	return s.asStored(ctx, stored.Kind, stored.Object, version)
}

// converting returns a Caller that calls each of a webhook's entries with the object in a version that the entry lists.
func (s *Server) converting(c *chain, kind *conversion.Kind) Caller {
	return func(ctx context.Context, phase dispatch.Phase, webhook string, req *review.Request, options dispatch.Options) (*dispatch.Result, error) {
		all := &dispatch.Result{}
		h, _ := s.hookFor(phase, s.model.Table.Webhook(webhook), req)
		for _, entry := range h.entries[phase] {
			version := versionFor(entry, kind, req)
			if version == "" || !conditionsHold(entry, req) || phase == dispatch.Mutate && all.Denied() {
				continue
			}
			if phase == dispatch.Mutate && c.defaulted != nil { // an earlier entry has patched it
				c.object.Edits = c.runOn(req.Object, defaulting(c.defaulted))
			}
			result, defaulted, err := s.callIn(ctx, kind, version, req, func(sent *review.Request) (*dispatch.Result, error) {
				return s.callEntry(ctx, phase, path.Join(webhook, entry.Version), sent, options)
			})
			if err != nil {
				return all, err
			}
			c.defaulted = cmp.Or(defaulted, c.defaulted)
			all.Findings, all.Steps = append(all.Findings, result.Findings...), append(all.Steps, result.Steps...)
			all.Changed = merge(all.Changed, result.Changed...)
		}
		return all, nil
	}
}

// versionFor returns the request's own version if the entry lists it, else the first that it can be converted to, else nothing.
func versionFor(entry dispatch.Entry, kind *conversion.Kind, req *review.Request) string {
	if covered, _ := covers(entry, req); covered {
		return req.Kind.Version
	}
	for _, rule := range entry.Rules {
		if _, version := covers(dispatch.Entry{Rules: []registration.RuleWithOperations{rule}}, req); slices.Contains(kind.Versions(), version) {
			return version
		}
	}
	return ""
}

// callEntry takes the webhook's name as it is in the entry's URL, where a version may follow it.
func (s *Server) callEntry(ctx context.Context, phase dispatch.Phase, name string, req *review.Request, options dispatch.Options) (*dispatch.Result, error) {
	if s.client != nil {
		return s.client(ctx, phase, name, req, options)
	}
	model := s.model
	webhook, version, _ := strings.Cut(name, "/")
	_, system := s.hookFor(phase, model.Table.Webhook(webhook), req)
	model.Table = model.Table.ForEntry(phase, webhook, dispatch.Entry{Version: version, System: system}.Path(), req)
	return model.Review(ctx, phase, webhook, req, options)
}

// callIn makes a call in a version, and converts back what the call changed. After a change, it also
// returns the object with that version's defaults, if the kind's schema is known.
func (s *Server) callIn(ctx context.Context, kind *conversion.Kind, version string, req *review.Request, call func(*review.Request) (*dispatch.Result, error)) (_ *dispatch.Result, defaulted *patch.Document, _ error) {
	schema, defined := s.schemaOf(req.Kind, version), s.schemaOf(req.Kind, req.Kind.Version) != nil
	if version == req.Kind.Version {
		before := req.Object.Clone()
		result, err := call(req)
		if defined && !req.Object.Equal(before) {
			defaulted = schema.Defaulted(req.Object)
		}
		return result, defaulted, err
	}
	var failure error
	convert := func(object *patch.Document, version string) *patch.Document {
		if object != nil && failure == nil {
			object, failure = kind.Convert(ctx, withAPIVersion(object, req.Kind), version)
		}
		return object.Clone()
	}

	other := *req
	other.Kind.Version, other.Resource.Version = version, version
	other.Object, other.OldObject = convert(req.Object, version), convert(req.OldObject, version)
	if failure != nil {
		return resultWith(conversionFailure(failure)), nil, nil
	}
	sent := other.WithObject(other.Object)
	fields := sent.Fields()
	err := errors.Join(fields.Set(other.Kind, "kind"), fields.Set(other.Resource, "resource"))
	if fields.Get("requestKind") == nil {
		err = errors.Join(err, fields.Set(req.Kind, "requestKind"), fields.Set(req.Resource, "requestResource"))
	}
	if err != nil {
		return nil, nil, err
	}
	result, err := call(sent)
	if err != nil || sent.Object.Equal(other.Object) {
		return result, nil, err
	}

	if req.Object = convert(sent.Object, req.Kind.Version); defined {
		defaulted = convert(schema.Defaulted(sent.Object), req.Kind.Version)
	}
	for i := range result.Steps {
		for _, text := range []*[]byte{&result.Steps[i].Before, &result.Steps[i].After} {
			if object, err := patch.Parse(*text); err == nil { // a step that changed nothing has no text
				*text = convert(object, req.Kind.Version).JSON()
			}
		}
	}
	if failure != nil {
		req.Object = req.Fields().Get("object").Clone()
		return resultWith(conversionFailure(failure)), nil, nil
	}
	return result, defaulted, nil
}

// withAPIVersion completes an object that was written by hand.
func withAPIVersion(object *patch.Document, kind review.GroupVersionKind) *patch.Document {
	if object.Get("apiVersion") == nil {
		object = object.Clone()
		_ = object.Set(path.Join(kind.Group, kind.Version), "apiVersion") // else the conversion fails
	}
	return object
}

func conversionFailure(err error) dispatch.Finding {
	return dispatch.Finding{Rule: Builtin, Message: "the conversion failed: " + err.Error()}
}
