// Package ownership knows what controllers rely on in the objects that they own, and keeps
// mutations from taking it away. A controller that loses an object makes another, without end.
package ownership

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/labelselector"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A Reference is an object's word for who controls it. Anyone can write one.
type Reference struct {
	Kind                 target.Target
	Namespace, Name, UID string
}

// A Reader reads owners.
type Reader interface {
	// Selector returns what [SelectorOf] finds in the owner, or nil if there is no owner with that UID.
	// An error says why there is no answer, in words that the requester may read.
	Selector(context.Context, Reference) (*patch.Document, error)
}

// SelectorOf returns an object's selector, which stands beside its template. Of one that has none, it selects everything.
func SelectorOf(kind target.Target, object *patch.Document) *patch.Document {
	path := inSpec("selector")
	if kind.Template != "" {
		path = strings.Split(kind.Template, ".")
		path[len(path)-1] = "selector"
	}
	if selector := object.Get(path...); selector.Kind() == patch.Object {
		return selector
	}
	everything, _ := patch.Parse("{}")
	return everything
}

// SelectorIn is [SelectorOf] for a request's object.
func SelectorIn(object *patch.Document, req *review.Request) *patch.Document {
	return SelectorOf(target.Target{Template: req.Template}, object)
}

// A Guard watches over one request's object.
type Guard struct {
	req *review.Request
	// sent is the object before any edit, and now the one that is being looked at.
	sent, now *patch.Document
	relation  relation
	reference Reference
	reader    Reader

	asked    bool
	selector *patch.Document
	failure  error
}

// GuardFor returns nil unless the object names a controller that is built in or among the workloads. The reader may be nil.
func GuardFor(req *review.Request, sent *patch.Document, relations Relations, reader Reader) *Guard {
	reference := podview.ControllerOf(sent)
	if reference == nil {
		return nil
	}
	group, version, grouped := strings.Cut(reference.Get("apiVersion").Text(), "/")
	if !grouped {
		group = ""
	}
	for _, r := range relations[[2]string{req.Kind.Group, req.Kind.Kind}] {
		if r.owner.Is(group, reference.Get("kind").Text()) {
			if r.owner.Version == target.AnyVersion {
				r.owner.Version = version
			}
			owner := Reference{r.owner, req.Namespace, reference.Get("name").Text(), reference.Get("uid").Text()}
			return &Guard{req: req, sent: sent, relation: r, reference: owner, reader: reader}
		}
	}
	return nil
}

// HasOwner reports whether the owner exists, and selects the object as it was sent.
func (g *Guard) HasOwner(ctx context.Context) bool {
	if g == nil {
		return false
	}
	if !g.asked {
		g.selector, g.failure = g.read(ctx)
		g.asked = true
	}
	return g.selector != nil
}

func (g *Guard) read(ctx context.Context) (selector *patch.Document, err error) {
	switch workload := g.req.Workload; {
	case workload != nil:
		selector = SelectorIn(workload.Subject(), workload)
	case g.relation.unread:
		selector = SelectorOf(target.Target{}, nil)
	case g.reader == nil:
		err = errors.New("this server reads no other objects")
	default:
		selector, err = g.reader.Selector(ctx, g.reference)
	}
	if err != nil || !labelselector.Matches(selector, g.sent.Get("metadata", "labels")) {
		return nil, err
	}
	return selector, nil
}

// A Harm is an edit that was taken back.
type Harm struct {
	Path    []string
	Message string
	// Refuses says that the request cannot go on without the edit.
	Refuses bool
}

// A change is an edit to what the controller relies on, and the way to take it back.
type change struct {
	path []string
	undo func()
}

// Keep takes back the edits to the object that would harm its controller, or completes them.
func (g *Guard) Keep(ctx context.Context, object *patch.Document) (harms []Harm) {
	if g == nil {
		return nil
	}
	g.now = object
	owner := g.reference.Kind.Kind
	if owner == "DaemonSet" {
		g.keepPin()
	}
	// Without an answer, it is safer to believe the reference.
	if changes := g.changes(); changes != nil && (g.HasOwner(ctx) || g.failure != nil) {
		for _, c := range changes {
			c.undo()
			harms = append(harms, Harm{Path: c.path, Message: "is left as it is, since its " + owner + " relies on it"})
		}
	}
	if g.req.Kind.Kind == "Job" || !g.changed("metadata", "labels") { // a CronJob has no selector
		return harms
	}
	if g.HasOwner(ctx) {
		for _, path := range editedOutOf(g.selector, object, g.sent, []string{"metadata", "labels"}) {
			if fixed.Revert(object, g.sent, path...) {
				harms = append(harms, Harm{Path: path, Message: "is left as it is, since its " + owner + " selects by it"})
			}
		}
	} else if g.failure != nil {
		harms = append(harms, g.keepLabelsUnread()...)
	}
	return harms
}

func (g *Guard) changed(path ...string) bool {
	now := g.now.Get(path...)
	return !now.Untouched() && !now.Equal(g.sent.Get(path...))
}

func (g *Guard) whole(path ...string) change {
	return change{path, func() { fixed.Revert(g.now, g.sent, path...) }}
}

func (g *Guard) changes() (changes []change) {
	for _, path := range g.relation.fields {
		if g.changed(path...) {
			changes = append(changes, g.whole(path...))
		}
	}
	if g.changed("metadata", "name") {
		changes = append(changes, g.whole("metadata", "name"))
	}
	if g.changed("metadata", "generateName") && g.now.Get("metadata", "generateName").Text() == "" {
		changes = append(changes, g.whole("metadata", "generateName"))
	}
	if g.changed("metadata", "ownerReferences") && !g.hasOneController() {
		changes = append(changes, g.whole("metadata", "ownerReferences"))
	}
	if g.relation.parts != nil {
		changes = append(changes, g.relation.parts(g)...)
	}
	return changes
}

func (g *Guard) hasOneController() bool {
	count := 0
	for _, reference := range g.now.Get("metadata", "ownerReferences").Items() {
		if reference.Get("controller").Text() == "true" {
			count++
		}
	}
	return count == 1 && podview.ControllerOf(g.now).Equal(podview.ControllerOf(g.sent))
}

// editedOutOf lists the paths of the labels by whose edits a map of them has left a selector.
func editedOutOf(selector, object, sent *patch.Document, labels []string) (paths [][]string) {
	for _, key := range labelselector.Unmet(selector, object.Get(labels...)) {
		if path := append(slices.Clip(labels), key); !object.Get(path...).Equal(sent.Get(path...)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// keepLabelsUnread lets labels be added, which seldom matters to a selector.
func (g *Guard) keepLabelsUnread() (harms []Harm) {
	for key, value := range g.sent.Get("metadata", "labels").Members() {
		if !g.changed("metadata", "labels", key) {
			continue
		}
		if path := label(key); fixed.Revert(g.now, g.sent, path...) {
			harms = append(harms, Harm{
				Path: path, Refuses: !value.Equal(g.req.OldObject.Get(path...)),
				Message: "cannot be changed, since its " + g.reference.Kind.Kind + " may select by it and cannot be read: " + g.failure.Error(),
			})
		}
	}
	return harms
}

// Unselected lists the paths of the labels by whose edits a workload's template has left its own selector.
func Unselected(req *review.Request, object, sent *patch.Document) (paths [][]string) {
	template, _ := podview.PathIn(req)
	labels := slices.Concat(template, []string{"metadata", "labels"})
	if object.Get(labels...).Untouched() || !labelselector.Matches(SelectorIn(sent, req), sent.Get(labels...)) {
		return nil
	}
	return editedOutOf(SelectorIn(object, req), object, sent, labels)
}
