package ownership

import (
	"slices"

	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/text/patch"
)

// claimVolumes finds the edits to the volumes that a StatefulSet gives a Pod for its claim templates.
func (g *Guard) claimVolumes() (changes []change) {
	if !g.changed("spec", "volumes") {
		return nil
	}
	claimOf := func(volume *patch.Document) string { return volume.Get("persistentVolumeClaim", "claimName").Text() }
	edited := fixed.ByIdentity(g.now.Get("spec", "volumes"))
	for _, volume := range g.sent.Get("spec", "volumes").Items() {
		now := edited[fixed.Identity(volume)]
		if claim := claimOf(volume); claim != volume.Get("name").Text()+"-"+g.sent.Get("metadata", "name").Text() || claim == claimOf(now) {
			continue
		}
		changes = append(changes, change{inSpec("volumes"), func() {
			if now == nil {
				_ = g.now.Append(volume, "spec", "volumes") // the API server refuses what is no list
			} else {
				_ = now.Set(volume)
			}
		}})
	}
	return changes
}

// jobsPod finds the edits by which a Job could not count its Pod, or never finish.
func (g *Guard) jobsPod() (changes []change) {
	const tracking = "batch.kubernetes.io/job-tracking"
	isTracking := func(finalizer *patch.Document) bool { return finalizer.Text() == tracking }
	finalizers := []string{"metadata", "finalizers"}
	switch was, is := podview.HasItem(g.sent.Get(finalizers...), isTracking), podview.HasItem(g.now.Get(finalizers...), isTracking); {
	case was && !is:
		changes = append(changes, change{finalizers, func() { _ = g.now.Append(tracking, finalizers...) }})
	case is && !was:
		changes = append(changes, change{finalizers, func() { g.now.Get(finalizers...).RemoveFunc(isTracking) }})
	}
	if g.changed("spec", "restartPolicy") && !slices.Contains([]string{"Never", "OnFailure"}, g.now.Get("spec", "restartPolicy").Text()) {
		changes = append(changes, g.whole("spec", "restartPolicy"))
	}
	return changes
}

// copiedAnnotations finds the edits to a ReplicaSet's annotations, which its Deployment would write again.
func (g *Guard) copiedAnnotations() (changes []change) {
	for key := range g.sent.Get("metadata", "annotations").Members() {
		if g.changed(annotation(key)...) {
			changes = append(changes, g.whole(annotation(key)...))
		}
	}
	return changes
}

// keepPin keeps a DaemonSet's Pod on its Node, in each of the terms, since any one of them is enough.
// The pin only narrows what a mutation wrote, so a false one gains nothing.
func (g *Guard) keepPin() {
	path := []string{"spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"}
	if !g.changed(path...) {
		return
	}
	var pin *patch.Document
	for _, field := range g.sent.Get(path...).Index(0).Get("matchFields").Items() {
		if pin == nil && field.Get("key").Text() == "metadata.name" && field.Get("operator").Text() == "In" {
			pin = field
		}
	}
	if pin == nil {
		return
	}
	// The API server refuses a value of another shape, so a write that fails is left to it.
	if g.now.Get(path...).Len() == 0 {
		_ = g.now.Append(struct{}{}, path...)
	}
	for _, term := range g.now.Get(path...).Items() {
		if !term.Get("matchFields").Index(0).Equal(pin) { // the controller reads the first
			_ = term.Insert(0, pin, "matchFields")
			dropRepeats(term.Get("matchFields")) // a rule that has written over the pin does so again in each run
		}
	}
	// A term that was appended no longer looks like the rule's, which would append it again.
	dropRepeats(g.now.Get(path...))
}

func dropRepeats(list *patch.Document) {
	met := map[string]bool{}
	list.RemoveFunc(func(item *patch.Document) bool {
		key := lookup.Key(item)
		repeated := met[key]
		met[key] = true
		return repeated
	})
}
