package podview

import (
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// A Guard keeps a mutation from making a patch that the API server would refuse, that
// would have only half its effect, or that would start a rollout that nobody asked for.
// Its [permit] says what may change, and a [mender] makes the rest fit. The zero Guard allows everything.
type Guard struct {
	permit
	*memory
	yielding bool
}

// memory is what the copies of one request's Guard share.
type memory struct {
	// submitted is the pod before any edit.
	submitted *patch.Document
	// onHost says that it was on the host's network. Most edits need nothing else of it, so it stays undecoded.
	onHost bool
	// fragile says that an edit is likely to be dropped, although the pod is free to change.
	// It is known once the pod has been inspected, which is before its first edit.
	fragile, inspected bool

	// snapshot is a copy of source, as that was after so many edits.
	snapshot, source *patch.Document
	edits            int
}

// An edit that is undone in place still counts as one, so a fragile pod is edited on a
// copy. A pod above this size is not, since the copies would triple its memory.
const maxDraftBytes = 256 << 10

// GuardFor must see the request before anything edits its object.
func GuardFor(req *review.Request) Guard {
	g := Guard{permit: permit{req: req, scope: scopeOf(req)}}
	if g.scope != noPod {
		pod := In(req.Object, req)
		g.memory = &memory{submitted: pod.Clone(), onHost: isTrue(pod.Get("spec", "hostNetwork"))}
	}
	return g
}

func (m *memory) isFragile(pod *patch.Document) bool {
	if !m.inspected && invitesConflict(pod) {
		m.expectDrops()
	}
	m.inspected = true
	return m.fragile
}

func (m *memory) expectDrops() { m.fragile = m.fragile || len(m.submitted.JSON()) <= maxDraftBytes }

// Yielding returns the guard for an edit that only fills what is absent. A limit that it
// writes is raised to the container's own request, where another edit lowers the request.
func (g Guard) Yielding() Guard {
	g.yielding = true
	return g
}

// Restoring returns the guard for an edit whose stored values are put back in this way.
func (g Guard) Restoring(r fixed.Restorer) Guard {
	g.restoring = r
	return g
}

// Whole returns the guard for an edit whose parts may depend on one another, such as a
// sidecar and the annotation that marks it. If an existing Pod's spec cannot take its
// part, the Pod's metadata does not either.
func (g Guard) Whole() Guard {
	g.whole = true
	return g
}

// Edit lets edit work on object, or on a copy of it, and keeps what is allowed.
func (g Guard) Edit(object *patch.Document, edit func(object *patch.Document) error) error {
	switch {
	case g.scope == noPod:
		return edit(object)
	case g.scope == nothing:
		return nil
	case g.scope == everything && !g.isFragile(In(object, g.req)):
		return g.editInPlace(object, edit)
	}
	if g.source != object || g.edits != object.Edits() {
		g.snapshot, g.source, g.edits = object.Clone(), object, object.Edits()
	}
	before := g.snapshot.Clone()
	draft := before.Clone()
	if err := edit(draft); err != nil || draft.Edits() == 0 {
		return err
	}
	if g.scope != notOwnedTemplate && g.scope != notSteadyTemplate {
		g.mend(In(draft, g.req))
	}
	allowed, err := g.allowed(before, draft)
	if err != nil {
		return err
	}
	if g.scope == storedTemplate { // a suspended Job's requests can be raised, past the limits that were just put back
		(&mender{pod: In(allowed, g.req), submitted: In(before, g.req), yielding: true}).fitResources()
	}
	object.Replay(before, allowed, "name")
	return nil
}

// EditMetadata is Edit for an edit that writes nothing but metadata: the object's, and
// with ofPod its pod's too. Where that is free to change, nothing is copied.
func (g Guard) EditMetadata(object *patch.Document, ofPod bool, edit func(object *patch.Document) error) error {
	switch g.scope {
	case noPod, storedPod:
		return edit(object)
	case everything:
		err := edit(object)
		if pod := In(object, g.req); !pod.Get("metadata", "annotations").Untouched() {
			(&mender{pod: pod, submitted: g.submitted}).dropProfileConflicts()
		}
		return err
	case notOwnedTemplate, notSteadyTemplate, storedTemplate:
		if !ofPod {
			return edit(object)
		}
	}
	return g.Edit(object, edit)
}

func (g Guard) editInPlace(object *patch.Document, edit func(object *patch.Document) error) error {
	edits := object.Edits()
	if err := edit(object); err != nil || object.Edits() == edits {
		return err
	}
	edits = object.Edits()
	g.mend(In(object, g.req))
	if object.Edits() != edits {
		g.expectDrops() // the same edit comes again when the mutations are repeated
	}
	return nil
}

func (g Guard) mend(pod *patch.Document) {
	m := mender{pod: pod, submitted: g.submitted, system: pod, yielding: g.yielding, template: IsWorkload(g.req), onHost: g.onHost}
	if g.scope == newEphemeral {
		m.system = g.req.OldObject // the request's own could be anything
	}
	m.mend()
}
