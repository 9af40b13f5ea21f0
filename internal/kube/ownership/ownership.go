// Package ownership knows what controllers rely on in the objects that they own, and keeps
// mutations from taking it away. A controller that loses an object makes another, without end.
package ownership

import (
	"context"
	"errors"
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
	// Selectors returns what [SelectorsOf] finds in the owner, or nil if there is no owner with that UID.
	// An error says why there is no answer, in words that the requester may read.
	Selectors(context.Context, Reference) (*patch.Document, error)
}

// SelectorsOf returns a JSON array of an object's selectors, one for each template. Those that select everything come last.
func SelectorsOf(kind target.Target, object *patch.Document) string {
	whole := &review.Request{Object: object}
	podview.Declare(whole, kind.Templates)
	templates := []*review.Request{whole}
	if podview.HasSeveral(whole) {
		templates, _ = podview.Templates(whole)
	}
	var narrow, wide []string
	for _, template := range templates {
		if selector := SelectorIn(object, template); selector.Len() > 0 {
			narrow = append(narrow, string(selector.JSON()))
		} else {
			wide = []string{"{}"}
		}
	}
	return "[" + strings.Join(append(narrow, wide...), ",") + "]"
}

// SelectorIn returns the selector that stands beside a request's template. Where there is none, it selects everything.
func SelectorIn(object *patch.Document, req *review.Request) *patch.Document {
	selector := object.Get("spec", "selector")
	if req.Template != nil {
		selector = podview.Beside(object, req, "selector")
	}
	if selector.Kind() == patch.Object {
		return selector
	}
	return req.Literal("{}")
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

// read returns the first of the owner's selectors that takes the object.
func (g *Guard) read(ctx context.Context) (_ *patch.Document, err error) {
	selectors := g.req.Literal("[]")
	switch workload := g.req.Workload; {
	case workload != nil:
		err = selectors.Append(SelectorIn(workload.Subject(), workload))
	case g.relation.unread:
		selectors = g.req.Literal("[{}]")
	case g.reader == nil:
		err = errors.New("this server reads no other objects")
	default:
		selectors, err = g.reader.Selectors(ctx, g.reference)
	}
	for _, selector := range selectors.Items() {
		if labelselector.Matches(selector, g.sent.Get("metadata", "labels")) {
			return selector, nil
		}
	}
	return nil, err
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
		for _, path := range editedOutOf(g.selector, object, g.sent) {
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

// editedOutOf lists the paths of the labels by whose edits an object or a template has left a selector.
func editedOutOf(selector, object, sent *patch.Document) (paths [][]string) {
	for _, key := range labelselector.Unmet(selector, object.Get("metadata", "labels")) {
		if path := label(key); !object.Get(path...).Equal(sent.Get(path...)) {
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

// Unselected lists the labels by whose edits a workload's template has left its own selector, as paths from the template.
func Unselected(req *review.Request, object, sent *patch.Document) (paths [][]string) {
	now := podview.At(object, req)
	if now == nil || now.Untouched() || now.Get("metadata", "labels").Untouched() {
		return nil
	}
	was := podview.At(sent, req)
	if !labelselector.Matches(SelectorIn(sent, req), was.Get("metadata", "labels")) {
		return nil
	}
	return editedOutOf(SelectorIn(object, req), now, was)
}
