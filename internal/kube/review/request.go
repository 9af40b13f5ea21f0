// Package review reads and writes the AdmissionReview v1 envelope.
package review

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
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
	// Arena holds the documents, and is nil if they are allocated. What is derived from them goes there too.
	Arena *arena.Arena
	// OverLimit, if set, is the denial for an object that is too large to be judged. It names
	// the limit. A route that selects the request reports it, and does not look at the object.
	OverLimit string
	// Spared says that the object is over a limit, but that the update at most lets go of it.
	// It is judged like any other, since a denial would keep the object from being deleted.
	Spared bool
	// Templates are those of a custom workload, as the running route's target gives them. Template is
	// the way to the one that is being looked at, if one is.
	Templates *target.Templates
	Template  []fieldpath.Step
	// Workload, for a Pod that is only foreseen, is the request whose template it comes from.
	Workload *Request

	fields *patch.Document
	resent *resent
	// unsent makes the fields of a request that has none.
	unsent func() *patch.Document
}

// Decode reads a review. An object over a limit is no error: see OverLimit.
// Errors name the cause and never quote the body.
func Decode(body string) (*Request, error) { return DecodeIn(nil, body) }

// DecodeIn is Decode, with the request's documents in an arena.
func DecodeIn(room *arena.Arena, body string) (*Request, error) {
	if body == "" {
		return nil, errors.New("the body is empty: send an AdmissionReview as JSON")
	}
	envelope, overLimit, err := parse(room, body)
	if err != nil {
		return nil, err
	}
	r, err := requestIn(room, envelope)
	if err != nil {
		return nil, err
	}
	if r.OverLimit = overLimit; overLimit == "" && mayBeOverLimit(body, strings.Count) {
		r.ApplyLimits()
	}
	return r, nil
}

func requestIn(room *arena.Arena, envelope *patch.Document) (_ *Request, err error) {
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
		fields:      fields,
		Arena:       room,
	}
	if r.Operation, err = target.ParseOperation(f.required("operation")); err != nil {
		f.fail("must be CREATE, UPDATE, DELETE or CONNECT", "operation")
	}
	r.Object = f.object("object", r.Operation != target.Delete)
	r.OldObject = f.object("oldObject", r.Operation == target.Update)
	if f.faults != nil {
		return nil, errors.New(strings.Join(f.faults, "; "))
	}
	if r.Operation == target.Delete {
		r.Object = nil // any patch on DELETE fails the request
		if name := r.OldObject.Get("metadata", "name").Text(); r.Name == "" && name != "" {
			r.Name = name // the API server leaves it out when a whole collection is deleted
			_ = fields.Set(name, "name")
		}
	}
	return r, nil
}

// Clone returns a copy whose documents share nothing with the request's but their text.
func (r *Request) Clone() *Request {
	clone := *r
	clone.Object, clone.OldObject = r.Object.Clone(), r.OldObject.Clone()
	clone.fields, clone.resent = r.Fields().Clone(), nil
	return &clone
}

// Literal parses JSON that this program wrote, for use with the request's documents.
func (r *Request) Literal(json string) *patch.Document {
	value, _ := patch.ParseIn(r.Arena, json, readableDepth, readableValues)
	return value
}

// Subject is the object that the request is about: the old one on DELETE.
func (r *Request) Subject() *patch.Document {
	if r.Operation == target.Delete {
		return r.OldObject
	}
	return r.Object
}

// Deleting reports whether the request updates an object that is being deleted.
func (r *Request) Deleting() bool {
	return r.Operation == target.Update && r.OldObject.Get("metadata", "deletionTimestamp").HasValue()
}

// Namespaced reports whether the request is about something in a namespace. A Namespace is
// not, although its requests have its name there.
func (r *Request) Namespaced() bool {
	return r.Namespace != "" && (r.Kind.Group != "" || r.Kind.Kind != "Namespace")
}

// WrittenVersion is the version that the requester used. The API server may have converted the object since.
func (r *Request) WrittenVersion() string {
	return cmp.Or(r.header().Get("requestResource", "version").Text(), r.Resource.Version)
}

// User is the name of who made the request.
func (r *Request) User() string { return r.header().Get("userInfo", "username").Text() }

// Groups are the user's groups.
func (r *Request) Groups() []string {
	var groups []string
	for _, group := range r.header().Get("userInfo", "groups").Items() {
		groups = append(groups, group.Text())
	}
	return groups
}

// DryRun reports that nothing will be stored. An eviction may say so only in its object.
func (r *Request) DryRun() bool {
	return r.header().Get("dryRun").Text() == "true" || r.Subresource == "eviction" && r.Object.Get("deleteOptions", "dryRun").Len() > 0
}

// reader keeps the first fault of each of a request's fields, so that a review which was written by hand is mended in one go.
type reader struct {
	fields *patch.Document
	faults []string
}

func (f *reader) fail(fault string, names ...string) {
	field := "request." + strings.Join(names, ".") + " "
	if !slices.ContainsFunc(f.faults, func(earlier string) bool { return strings.HasPrefix(earlier, field) }) {
		f.faults = append(f.faults, field+fault)
	}
}

func (f *reader) text(names ...string) string {
	value := f.fields.Get(names...)
	if value.HasValue() && value.Kind() != patch.String {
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
	case value.HasValue():
		f.fail("must be an object", name)
	case required:
		f.fail("is missing", name)
	}
	return nil
}
