package review

import "github.com/usher/usher/internal/text/patch"

// resent is what an API server would send in place of a request's own objects and name.
// Few routes read those from the fields, so they are written there only on demand.
type resent struct {
	object, oldObject *patch.Document
	name              string
	fields            *patch.Document
}

// Resent returns the request as an API server would send it now: its Fields have its
// present objects and name. Those objects must not change afterwards.
func (r *Request) Resent() *Request {
	copied := *r
	if r.resent != nil && r.resent.fields != nil {
		copied.fields = r.resent.fields
	}
	copied.resent = &resent{object: r.Object, oldObject: r.OldObject, name: r.Name}
	return &copied
}

// WithObject is Resent with another object. The request gets copies of both objects, which it may change.
func (r *Request) WithObject(object *patch.Document) *Request {
	changed := *r
	changed.Object = object.Clone()
	copied := changed.Resent()
	copied.Object, copied.OldObject = changed.Object.Clone(), r.OldObject.Clone()
	return copied
}

// Fields returns the whole request as it was sent. Its parent, if it has one, is a whole review.
func (r *Request) Fields() *patch.Document {
	if r.resent != nil && r.resent.fields == nil {
		envelope := r.Literal(`{"apiVersion":"` + APIVersion + `","kind":"` + Kind + `"}`)
		_ = envelope.Set(r.header(), "request") // a document can be written to any object
		fields := envelope.Get("request")
		replace(fields, "object", r.resent.object)
		replace(fields, "oldObject", r.resent.oldObject)
		if r.resent.name != "" {
			_ = fields.Set(r.resent.name, "name")
		}
		r.resent.fields = fields
	}
	return r.header()
}

// header is Fields, for reading anything but the objects and the name.
func (r *Request) header() *patch.Document {
	switch {
	case r.resent != nil && r.resent.fields != nil:
		return r.resent.fields
	case r.fields == nil && r.unsent != nil:
		return r.unsent()
	}
	return r.fields
}

// replace removes the member first, which spares comparing it with the value.
func replace(fields *patch.Document, name string, value *patch.Document) {
	if value != nil {
		fields.Remove(name)
		_ = fields.Set(value, name)
	}
}
