package podview

import (
	"errors"

	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/text/patch"
)

// allowed returns the draft without the edits that the scope forbids.
func (p permit) allowed(before, draft *patch.Document) (*patch.Document, error) {
	switch template := In(draft, p.req); {
	case p.scope == everything:
		return draft, nil
	case p.scope == storedPod:
		return draft, p.keepStoredPod(before, draft)
	case p.scope == newEphemeral:
		return p.withNewEphemeral(before, draft)
	case p.scope == storedTemplate && template != nil:
		return draft, p.restorer().Restore(podschema.Pod(), In(before, p.req), template, In(p.req.OldObject, p.req))
	}
	place := find(draft, PathIn(p.req))
	if names, ok := place.Missing(); ok && (len(names) <= 1 || !HasSeveral(p.req)) { // else the whole group is gone
		return draft, place.At.Set(In(before, p.req), names...)
	}
	return draft, nil
}

// restorer puts back what an existing Pod or Job was stored with.
func (p permit) restorer() fixed.Restorer {
	p.restoring.Accepted = fixed.IsWaiting(fixed.Update{Stored: p.req.OldObject})
	return p.restoring
}

// keepStoredPod lets an existing Pod's spec change in two ways: back to what is
// stored, and in an image that the update is changing.
func (p permit) keepStoredPod(before, draft *patch.Document) error {
	old := p.req.OldObject
	specType, _ := podschema.Pod().Member("spec")
	var wanted *patch.Document
	if p.whole {
		wanted = draft.Get("spec").Clone()
	}
	var err error
	if before.Get("spec").Equal(old.Get("spec")) || draft.Get("spec").Kind() != patch.Object {
		err = draft.Set(before.Get("spec"), "spec")
	} else {
		err = restoreSpec(p.restorer(), specType, before, draft, old)
	}
	if !p.whole || draft.Get("metadata") == nil || specType.Within(wanted, draft.Get("spec")) {
		return err
	}
	// A label or annotation that came with a dropped edit may well claim that edit.
	if before.Get("metadata") == nil {
		draft.Remove("metadata")
		return err
	}
	return errors.Join(err, fixed.Restorer{Accepted: true}.Restore(podschema.Metadata(), before.Get("metadata"), draft.Get("metadata"), old.Get("metadata")))
}

func restoreSpec(r fixed.Restorer, specType podschema.Type, before, draft, old *patch.Document) error {
	stored, edited := ByName(old), ByName(draft)
	images := map[string]*patch.Document{}
	for role, container := range Containers(before) {
		name := container.Get("name").Text()
		if image := edited[name].Get("image"); role != Ephemeral && image != nil && !container.Get("image").Equal(stored[name].Get("image")) {
			images[name] = image.Clone()
		}
	}
	err := r.Restore(specType, before.Get("spec"), draft.Get("spec"), old.Get("spec"))
	// Taking a gate away is how a Pod is released: it must not come back.
	fixed.Revert(draft, before, "spec", "schedulingGates")
	for _, container := range Containers(draft) {
		if image := images[container.Get("name").Text()]; image != nil {
			err = errors.Join(err, container.Set(image, "image"))
		}
	}
	return err
}

func (p permit) withNewEphemeral(before, draft *patch.Document) (*patch.Document, error) {
	stored, edited, pod := ByName(p.req.OldObject), ByName(draft), before.Clone()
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
		p.dropUnmountable(wanted.Get("volumeMounts"), container.Get("volumeMounts"))
		container.Replay(container.Clone(), wanted, "name")
	}
	return pod, nil
}

// dropUnmountable takes out the added mounts for which the API server would refuse an
// ephemeral container: of a part of a volume, or of a volume that the Pod lacks.
func (p permit) dropUnmountable(mounts, submitted *patch.Document) {
	volumes, written := fixed.ByIdentity(p.req.OldObject.Get("spec", "volumes")), fixed.ByIdentity(submitted)
	mounts.RemoveFunc(func(mount *patch.Document) bool {
		partial := mount.Get("subPath").Text() != "" || mount.Get("subPathExpr").Text() != ""
		return written[fixed.Identity(mount)] == nil && (partial || volumes["name="+mount.Get("name").Text()] == nil)
	})
	if mounts.Len() == 0 && submitted == nil {
		mounts.Remove()
	}
}
