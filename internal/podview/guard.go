package podview

import (
	"github.com/usher/usher/internal/podschema"
	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// A Guard keeps a mutation from making a patch that the API server would refuse,
// or that would start a rollout that nobody asked for.
type Guard struct {
	req   *review.Request
	scope scope
}

// scope is what may change.
type scope uint8

const (
	everything scope = iota
	nothing
	notOwnedTemplate
	notSteadyTemplate
	changedImages
	storedTemplate
	newEphemeral
)

// GuardFor must see the request before anything edits its object.
func GuardFor(req *review.Request) Guard {
	return Guard{req, scopeOf(req)}
}

func scopeOf(req *review.Request) scope {
	if In(req.Object, req.Kind) == nil {
		return everything
	}
	isPod, updating := !IsWorkload(req.Kind), req.Operation == target.Update
	switch {
	case req.Subresource == "ephemeralcontainers": // the request's own metadata could be anything
		return newEphemeral
	case isPod && req.Object.Get("metadata", "annotations", "kubernetes.io/config.mirror") != nil:
		return nothing
	case req.Subresource != "":
		return everything // the API server keeps only what the subresource is for
	case req.Kind.Kind == "ReplicaSet" && hasController(req.Object):
		return notOwnedTemplate
	case !updating:
		return everything
	case isPod:
		return changedImages
	case !TemplateChanging(req):
		return notSteadyTemplate
	case req.Kind.Kind == "Job":
		return storedTemplate
	}
	return everything
}

func hasController(object *patch.Document) bool {
	for _, owner := range object.Get("metadata", "ownerReferences").Items() {
		if owner.Get("controller").Text() == "true" {
			return true
		}
	}
	return false
}

// Restriction says why the pod cannot be changed freely. It is empty if it can,
// and for new ephemeral containers, which can.
func (g Guard) Restriction() string {
	switch g.scope {
	case nothing:
		return "a mirror Pod is left alone"
	case notOwnedTemplate:
		return "the template of a ReplicaSet that a controller owns is left alone"
	case notSteadyTemplate:
		return "a template that this update does not change is left alone"
	case changedImages:
		return "an existing Pod's spec is left alone, but for a changed image"
	case storedTemplate:
		return "an existing Job's template is changed only to restore the stored one"
	}
	return ""
}

// Edit lets edit work on object, or on a copy of it, and keeps what is allowed.
func (g Guard) Edit(object *patch.Document, edit func(object *patch.Document) error) error {
	switch g.scope {
	case everything:
		return edit(object)
	case nothing:
		return nil
	}
	before := object.Clone()
	draft := before.Clone()
	if err := edit(draft); err != nil || draft.Edits() == 0 {
		return err
	}
	allowed, err := g.allowed(before, draft)
	if err != nil {
		return err
	}
	object.Replay(before, allowed, "name")
	return nil
}

// allowed returns the draft without its forbidden edits.
func (g Guard) allowed(before, draft *patch.Document) (*patch.Document, error) {
	kind := g.req.Kind
	path, _ := Path(kind.Group, kind.Kind)
	switch g.scope {
	case changedImages:
		return g.withChangedImages(before, draft)
	case newEphemeral:
		return g.withNewEphemeral(before, draft)
	case storedTemplate:
		if template := In(draft, kind); template != nil {
			return draft, restore(podschema.Pod(), In(before, kind), template, In(g.req.OldObject, kind))
		}
	}
	return draft, draft.Set(In(before, kind), path...)
}

func (g Guard) withChangedImages(before, draft *patch.Document) (*patch.Document, error) {
	stored, edited, pod := ByName(g.req.OldObject), ByName(draft), before.Clone()
	for role, container := range Containers(pod) {
		name, image := container.Get("name").Text(), container.Get("image")
		if wanted := edited[name].Get("image"); role != Ephemeral && wanted != nil && !image.Equal(stored[name].Get("image")) {
			if err := container.Set(wanted, "image"); err != nil {
				return nil, err
			}
		}
	}
	return draft, draft.Set(pod.Get("spec"), "spec")
}

func (g Guard) withNewEphemeral(before, draft *patch.Document) (*patch.Document, error) {
	stored, edited, pod := ByName(g.req.OldObject), ByName(draft), before.Clone()
	for _, container := range pod.Get("spec", "ephemeralContainers").Items() {
		name := container.Get("name").Text()
		if stored[name] != nil {
			continue
		}
		wanted := edited[name].Clone()
		wanted.RemoveFunc(func(field *patch.Document) bool { return !Ephemeral.CanHave(field.Name()) })
		for field, value := range container.Members() {
			if wanted != nil && !Ephemeral.CanHave(field) {
				if err := wanted.Set(value, field); err != nil {
					return nil, err
				}
			}
		}
		g.dropUnmountable(wanted.Get("volumeMounts"), container.Get("volumeMounts"))
		container.Replay(container.Clone(), wanted, "name")
	}
	return pod, nil
}

// dropUnmountable takes out the added mounts for which the API server would refuse an
// ephemeral container: of a part of a volume, or of a volume that the Pod lacks.
func (g Guard) dropUnmountable(mounts, submitted *patch.Document) {
	volumes, written := byIdentity(g.req.OldObject.Get("spec", "volumes")), byIdentity(submitted)
	mounts.RemoveFunc(func(mount *patch.Document) bool {
		partial := mount.Get("subPath").Text() != "" || mount.Get("subPathExpr").Text() != ""
		return written[identity(mount)] == nil && (partial || volumes["name="+mount.Get("name").Text()] == nil)
	})
	if mounts.Len() == 0 && submitted == nil {
		mounts.Remove()
	}
}
