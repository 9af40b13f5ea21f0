package ownership

import (
	"context"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Known is a [Reader] of objects that were handed to it. It keeps the selectors of those that have a UID.
type Known map[string]string

// Add takes note of an object. Kind has its templates, if it is a custom workload.
func (k Known) Add(kind target.Target, object *patch.Document) {
	if metadata := object.Get("metadata"); metadata.Get("uid").Text() != "" {
		k[kind.Kind+"/"+metadata.Get("name").Text()+"/"+metadata.Get("uid").Text()] = SelectorsOf(kind, object)
	}
}

// Selectors implements [Reader].
func (k Known) Selectors(_ context.Context, owner Reference) (*patch.Document, error) {
	if text := k[owner.Kind.Kind+"/"+owner.Name+"/"+owner.UID]; text != "" {
		return patch.Parse(text)
	}
	return nil, nil
}
