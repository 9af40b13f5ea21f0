// Package review reads and writes the AdmissionReview v1 envelope.
package review

import (
	"errors"
	"fmt"

	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// The one version of the envelope that is served.
const (
	APIVersion = "admission.k8s.io/v1"
	Kind       = "AdmissionReview"
)

// GroupVersionKind is the type of the object in a request.
type GroupVersionKind struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

// GroupVersionResource is the resource that a request is made to.
type GroupVersionResource struct {
	Group    string `json:"group"`
	Version  string `json:"version"`
	Resource string `json:"resource"`
}

// Request is the request of a review. Only what routing needs is decoded up front.
type Request struct {
	UID, Name, Namespace, Subresource string

	Kind      GroupVersionKind
	Resource  GroupVersionResource
	Operation target.Operations

	// Object is nil on DELETE, and OldObject on CREATE and CONNECT.
	Object, OldObject *patch.Document
	// Fields is the whole request as it was sent.
	Fields *patch.Document
}

// Decode reads a review. Its errors name the cause and never quote the body.
func Decode(body string) (*Request, error) {
	if body == "" {
		return nil, errors.New("the body is empty: send an AdmissionReview as JSON")
	}
	envelope, err := patch.Parse(body)
	if err != nil {
		return nil, err
	}
	if envelope.Get("kind").Text() != Kind {
		return nil, errors.New("the body is not an AdmissionReview: its kind must be " + Kind)
	}
	if envelope.Get("apiVersion").Text() != APIVersion {
		return nil, errors.New("the review's apiVersion must be " + APIVersion)
	}
	fields := envelope.Get("request")
	if fields.Kind() != patch.Object {
		return nil, errors.New("the review has no request")
	}
	f := reader{fields: fields}
	r := &Request{
		UID:         f.required("uid"),
		Name:        f.text("name"),
		Namespace:   f.text("namespace"),
		Subresource: f.text("subResource"),
		Kind:        GroupVersionKind{f.text("kind", "group"), f.required("kind", "version"), f.required("kind", "kind")},
		Resource:    GroupVersionResource{f.text("resource", "group"), f.text("resource", "version"), f.text("resource", "resource")},
		Fields:      fields,
	}
	if r.Operation, err = target.ParseOperation(f.required("operation")); err != nil {
		f.fail("must be CREATE, UPDATE, DELETE or CONNECT", "operation")
	}
	r.Object = f.object("object", r.Operation != target.Delete)
	r.OldObject = f.object("oldObject", r.Operation == target.Update)
	if f.err != nil {
		return nil, f.err
	}
	if r.Operation == target.Delete {
		r.Object = nil // any patch on DELETE fails the request
	}
	return r, nil
}

// Subject is the object that the request is about: the old one on DELETE.
func (r *Request) Subject() *patch.Document {
	if r.Operation == target.Delete {
		return r.OldObject
	}
	return r.Object
}

// User is the name of who made the request.
func (r *Request) User() string { return r.Fields.Get("userInfo", "username").Text() }

// Groups are the user's groups.
func (r *Request) Groups() []string {
	var groups []string
	for _, group := range r.Fields.Get("userInfo", "groups").Items() {
		groups = append(groups, group.Text())
	}
	return groups
}

// DryRun reports that nothing will be stored.
func (r *Request) DryRun() bool { return r.Fields.Get("dryRun").Text() == "true" }

// reader keeps the first fault that it finds in a request's fields.
type reader struct {
	fields *patch.Document
	err    error
}

func (f *reader) fail(fault string, names ...string) {
	if f.err != nil {
		return
	}
	path := "request"
	for _, name := range names {
		path += "." + name
	}
	f.err = fmt.Errorf("%s %s", path, fault)
}

func (f *reader) text(names ...string) string {
	value := f.fields.Get(names...)
	if value.Kind() > patch.Null && value.Kind() != patch.String {
		f.fail("must be a string", names...)
	}
	return value.Text()
}

func (f *reader) required(names ...string) string {
	text := f.text(names...)
	if text == "" {
		f.fail("is missing", names...)
	}
	return text
}

// object returns a document of its own, so that paths and patches start at it.
func (f *reader) object(name string, required bool) *patch.Document {
	switch value := f.fields.Get(name); {
	case value.Kind() == patch.Object:
		return value.Clone()
	case value.Kind() > patch.Null:
		f.fail("must be an object", name)
	case required:
		f.fail("is missing", name)
	}
	return nil
}
