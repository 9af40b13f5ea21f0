package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// A Table finds a request's routes in one look-up, however many there are for
// other kinds. It never changes, so a reload makes a new one.
type Table struct {
	webhooks []*Webhook
	byName   map[string]*Webhook
	buckets  map[bucketKey]*bucket
	// objectSelectors has the terms of the webhooks that have one.
	objectSelectors map[*Webhook]labels.Requirements
	relations       ownership.Relations
	hasWildcards    bool
	hasTemplates    bool
	hasGo           bool
	asksAccess      bool
	keepsDocuments  bool
	leftOut         map[*Route]bool // see converted
	// annotates says that some webhook does. With guardsOnly, no route runs: see [Webhook.ChangedByEntries].
	annotates, guardsOnly bool
	// system leaves out the routes that are not for the system namespaces.
	system bool
}

// bucketKey has a kind as its name or, for a subresource, also a resource. The
// two cannot clash: only kinds have capitals. A wildcard's name is a star, and its
// rows are also in the bucket of everything that it takes in.
type bucketKey struct {
	phase                    Phase
	group, name, subresource string
}

type bucket struct {
	label string
	rows  []row // in the order registered
}

// A row is one route for one target.
type row struct {
	webhook    *Webhook
	route      *Route
	version    string
	operations target.Operations
	templates  *target.Templates
	wildcard   bool
	reshaped   bool
	system     bool
	// seen is for a call's own copy: how many of the call's edits the route has seen.
	seen int32
}

// NewTable indexes the webhooks' routes. The webhooks must not change afterwards.
func NewTable(webhooks ...*Webhook) (*Table, error) {
	t := &Table{webhooks: webhooks, asksAccess: AsksAccess(webhooks), relations: ownership.RelationsWith(workloadsOf(webhooks)), byName: map[string]*Webhook{}, buckets: map[bucketKey]*bucket{}, objectSelectors: map[*Webhook]labels.Requirements{}}
	for _, w := range webhooks {
		if t.byName[w.Name] != nil {
			return nil, fmt.Errorf("the name %q is taken twice, by a policy or by the program's own handlers: give the policy another name", w.Name)
		}
		t.byName[w.Name], t.hasTemplates = w, t.hasTemplates || len(w.Workloads) > 0
		t.annotates = t.annotates || w.Annotates
		if w.ObjectSelector != nil {
			selector, err := metav1.LabelSelectorAsSelector(w.ObjectSelector)
			if err != nil {
				return nil, fmt.Errorf("the objectSelector of %s: %w", w.Name, err)
			}
			t.objectSelectors[w], _ = selector.Requirements()
		}
		for i := range w.Routes {
			route := &w.Routes[i]
			t.hasGo, t.keepsDocuments = t.hasGo || route.GoHandler, t.keepsDocuments || route.KeepsDocuments
			for _, to := range route.AllTargets() {
				e := row{webhook: w, route: route, version: to.Version, operations: to.Operations, templates: to.Templates, wildcard: to.IsWildcard(), reshaped: to.Reshaped(), system: route.coversSystem(to)}
				t.hasTemplates = t.hasTemplates || to.Templates != nil
				t.add(bucketKey{route.Phase, to.Group, to.Kind, to.Subresource}, to, e)
				if to.Subresource != "" && !e.wildcard {
					t.add(bucketKey{route.Phase, to.Group, to.Resource, to.Subresource}, to, e)
				}
			}
		}
	}
	return t, nil
}

func (t *Table) add(key bucketKey, to target.Target, e row) {
	if t.buckets[key] == nil {
		// The label is the target's, never the request's, so a wildcard adds one value to a metric.
		b := &bucket{label: strings.Trim(strings.TrimPrefix(to.Group, target.Any)+"/"+to.Kind+"/"+to.Subresource, "/")}
		if wider := t.wildcardBucket(key); wider != nil {
			b.rows = slices.Clone(wider.rows)
		}
		t.buckets[key] = b
	}
	if !e.wildcard {
		t.buckets[key].rows = append(t.buckets[key].rows, e)
		return
	}
	t.hasWildcards = true
	for within, b := range t.buckets {
		if within.phase == key.phase && within.subresource == key.subresource && to.InGroup(within.group) {
			b.rows = append(b.rows, e)
		}
	}
}

// wildcardBucket returns the bucket of the narrowest wildcard that takes in the key, or nil.
func (t *Table) wildcardBucket(key bucketKey) *bucket {
	if !t.hasWildcards {
		return nil
	}
	return cmp.Or(t.buckets[bucketKey{key.phase, key.group, target.Any, key.subresource}], t.buckets[bucketKey{key.phase, target.Any, target.Any, key.subresource}])
}

// takes reports whether a row in the request's bucket is for it, in some version.
func (e row) takes(req *review.Request) bool {
	return e.operations.Has(req.Operation) && (!e.wildcard || req.Namespaced() && !target.IsSpared(req.Resource.Group, req.Resource.Resource))
}

// Templates returns the paths of the pod templates in the request's kind, as the first route
// that has any gives them, or else a webhook's workloads.
func (t *Table) Templates(req *review.Request) *target.Templates {
	if !t.hasTemplates {
		return nil
	}
	for _, phase := range [...]Phase{Mutate, Validate} {
		routes, _ := t.match(phase, req, func(*Webhook) bool { return true })
		if i := slices.IndexFunc(routes, func(e row) bool { return e.templates != nil }); i >= 0 {
			return routes[i].templates
		}
	}
	for _, w := range t.webhooks {
		if templates := w.TemplatesOf(req.Kind); templates != nil {
			return templates
		}
	}
	return nil
}

// TemplatesOf returns nil unless the kind is among the webhook's workloads.
func (w *Webhook) TemplatesOf(kind review.GroupVersionKind) *target.Templates {
	for _, t := range w.Workloads {
		if t.Is(kind.Group, kind.Kind) && (t.Version == kind.Version || t.Version == target.AnyVersion) {
			return t.Templates
		}
	}
	return nil
}

// Webhooks returns the webhooks in the order that they run.
func (t *Table) Webhooks() []*Webhook { return t.webhooks }

// HasGoHandlers reports whether any route is a Go handler.
func (t *Table) HasGoHandlers() bool { return t.hasGo }

// KeepsDocuments reports whether any route may.
func (t *Table) KeepsDocuments() bool { return t.keepsDocuments }

// Webhook returns the webhook with this name, or nil.
func (t *Table) Webhook(name string) *Webhook { return t.byName[name] }

// bucketFor returns the routes for the request's kind, and the version that they must name.
func (t *Table) bucketFor(phase Phase, req *review.Request) (b *bucket, version string) {
	key, version := bucketKey{phase, req.Kind.Group, req.Kind.Kind, req.Subresource}, req.Kind.Version
	if b = t.buckets[key]; b == nil && req.Subresource != "" {
		key, version = bucketKey{phase, req.Resource.Group, req.Resource.Resource, req.Subresource}, req.Resource.Version
		b = t.buckets[key]
	}
	if b == nil {
		b = t.wildcardBucket(key)
	}
	return b, version
}

// match returns the request's routes in the wanted webhooks, and a name for their target.
func (t *Table) match(phase Phase, req *review.Request, wanted func(*Webhook) bool) (matched []row, label string) {
	b, version := t.bucketFor(phase, req)
	if b == nil {
		return nil, ""
	}
	matched = make([]row, 0, len(b.rows)/len(t.webhooks)+1)
	for _, e := range b.rows {
		if e.wildcard {
			e.templates = e.webhook.TemplatesOf(req.Kind)
		}
		switch last := len(matched) - 1; {
		case !e.takes(req) || e.version != version && e.version != target.AnyVersion || !wanted(e.webhook) || t.leftOut[e.route] || t.system && !e.system:
		case last >= 0 && matched[last].route == e.route:
			matched[last].templates = cmp.Or(matched[last].templates, e.templates)
		default:
			matched = append(matched, e)
		}
	}
	if len(matched) == 0 {
		return nil, ""
	}
	return matched, b.label
}
