package dispatch

import (
	"fmt"
	"strings"

	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/internal/target"
)

// A Table finds a request's routes in one look-up, however many there are for
// other kinds. It never changes, so a reload makes a new one.
type Table struct {
	webhooks []*Webhook
	byName   map[string]*Webhook
	buckets  map[bucketKey]*bucket
}

// bucketKey has a kind as its name or, for a subresource, also a resource. The
// two cannot clash: only kinds have capitals.
type bucketKey struct {
	phase                    Phase
	group, name, subresource string
}

type bucket struct {
	label   string
	entries []entry // in the order registered
}

type entry struct {
	webhook    *Webhook
	route      *Route
	version    string
	operations target.Operations
}

// NewTable indexes the webhooks' routes. The webhooks must not change afterwards.
func NewTable(webhooks ...*Webhook) (*Table, error) {
	t := &Table{webhooks: webhooks, byName: map[string]*Webhook{}, buckets: map[bucketKey]*bucket{}}
	for _, w := range webhooks {
		if t.byName[w.Name] != nil {
			return nil, fmt.Errorf("the name %q is taken twice, by a policy or by the program's own handlers: give the policy another name", w.Name)
		}
		t.byName[w.Name] = w
		for i := range w.Routes {
			route := &w.Routes[i]
			for _, to := range route.Targets {
				e := entry{w, route, to.Version, to.Operations}
				t.add(bucketKey{route.Phase, to.Group, to.Kind, to.Subresource}, to, e)
				if to.Subresource != "" {
					t.add(bucketKey{route.Phase, to.Group, to.Resource, to.Subresource}, to, e)
				}
			}
		}
	}
	return t, nil
}

func (t *Table) add(key bucketKey, to target.Target, e entry) {
	if t.buckets[key] == nil {
		t.buckets[key] = &bucket{label: strings.Trim(to.Group+"/"+to.Kind+"/"+to.Subresource, "/")}
	}
	t.buckets[key].entries = append(t.buckets[key].entries, e)
}

// Webhooks returns the webhooks in the order that they run.
func (t *Table) Webhooks() []*Webhook { return t.webhooks }

// Webhook returns the webhook with this name, or nil.
func (t *Table) Webhook(name string) *Webhook { return t.byName[name] }

// match returns the request's routes in the wanted webhooks, and a name for their target.
func (t *Table) match(phase Phase, req *review.Request, wanted func(*Webhook) bool) (matched []entry, label string) {
	b, version := t.buckets[bucketKey{phase, req.Kind.Group, req.Kind.Kind, req.Subresource}], req.Kind.Version
	if b == nil && req.Subresource != "" {
		b, version = t.buckets[bucketKey{phase, req.Resource.Group, req.Resource.Resource, req.Subresource}], req.Resource.Version
	}
	if b == nil {
		return nil, ""
	}
	matched = make([]entry, 0, min(len(b.entries), 16))
	for _, e := range b.entries {
		repeated := len(matched) > 0 && matched[len(matched)-1].route == e.route
		if !repeated && e.operations.Has(req.Operation) && (e.version == version || e.version == target.AnyVersion) && wanted(e.webhook) {
			matched = append(matched, e)
		}
	}
	if len(matched) == 0 {
		return nil, ""
	}
	return matched, b.label
}
