package podview

import (
	"github.com/usher/usher/internal/kube/fieldpath"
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
	// among is set for a workload that can have several templates. Their guards share one snapshot.
	among *Guards
	// podOnly says that the edit writes nothing outside the pod.
	podOnly bool
}

// Guards are those of one workload's templates. An edit that may write anywhere is held to all of them.
type Guards struct {
	all []Guard
	snapshot
}

// For is [GuardFor], for one of the templates or for the whole workload.
func (among *Guards) For(req *review.Request) Guard {
	g := GuardFor(req)
	if g.among = among; g.scope != noPod {
		among.all = append(among.all, g)
	}
	return g
}

// A snapshot is a copy of source, as that was after so many edits.
type snapshot struct {
	copied, source *patch.Document
	edits          int
}

// draft lets edit work on a copy of object, and carries over what keep leaves of that.
func (s *snapshot) draft(object *patch.Document, edit func(*patch.Document) error, keep func(before, draft *patch.Document) (*patch.Document, error)) error {
	if s.source != object || s.edits != object.Edits() {
		*s = snapshot{object.Clone(), object, object.Edits()}
	}
	before := s.copied.Clone()
	draft := before.Clone()
	if err := edit(draft); err != nil || draft.Edits() == 0 {
		return err
	}
	allowed, err := keep(before, draft)
	if err == nil && !allowed.Equal(before) {
		object.Replay(before, allowed, "name")
	}
	return err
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
	snapshot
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

// PodOnly returns the guard for an edit that writes nothing outside the request's pod.
func (g Guard) PodOnly() Guard {
	g.podOnly = true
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
	case g.among != nil && !g.podOnly:
		return g.among.draft(object, edit, g.keepInAll)
	case g.scope == noPod:
		return edit(object)
	case g.scope == nothing:
		return nil
	case g.scope == everything && !g.isFragile(In(object, g.req)):
		return g.editInPlace(object, edit)
	case g.among != nil:
		return g.among.draft(object, edit, g.keep)
	}
	return g.draft(object, edit, g.keep)
}

// keep returns what is allowed of a draft.
func (g Guard) keep(before, draft *patch.Document) (*patch.Document, error) {
	if g.scope != notOwnedTemplate && g.scope != notSteadyTemplate {
		g.mend(In(draft, g.req))
	}
	allowed, err := g.allowed(before, draft)
	if err == nil && g.scope == storedTemplate { // a suspended Job's requests can be raised, past the limits that were just put back
		(&mender{pod: In(allowed, g.req), submitted: In(before, g.req), yielding: true}).fitResources()
	}
	return allowed, err
}

func (g Guard) keepInAll(before, draft *patch.Document) (_ *patch.Document, err error) {
	for _, one := range g.among.all {
		if one.yielding = g.yielding; err == nil && touches(draft, one.req.Template) {
			draft, err = one.keep(before, draft)
		}
	}
	return draft, err
}

// touches reports whether an edit may have reached where the steps lead. It decodes nothing that is unedited.
func touches(edited *patch.Document, steps []fieldpath.Step) bool {
	for _, step := range steps {
		if edited = follow(edited, step); edited.Untouched() {
			return false
		}
	}
	return true
}

// EditMetadata is Edit for an edit that writes nothing but metadata: the object's, and
// with ofPod its pod's too. Where that is free to change, nothing is copied.
func (g Guard) EditMetadata(object *patch.Document, ofPod bool, edit func(object *patch.Document) error) error {
	if g.among != nil && !g.podOnly {
		return g.Edit(object, edit)
	}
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
