package podview

import (
	"slices"

	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

// A permit says which edits a request's pod can take. Whether they fit together is for the [mender].
type permit struct {
	req       *review.Request
	scope     scope
	whole     bool
	restoring fixed.Restorer
}

// scope is what may change.
type scope uint8

const (
	noPod scope = iota
	everything
	nothing
	notOwnedTemplate
	notSteadyTemplate
	storedPod
	storedTemplate
	newEphemeral
)

func scopeOf(req *review.Request) scope {
	if In(req.Object, req) == nil {
		return noPod
	}
	isPod, updating := !IsWorkload(req), req.Operation == target.Update
	switch {
	case req.Subresource == "ephemeralcontainers": // the request's own metadata could be anything
		return newEphemeral
	case IsMirror(req):
		return nothing
	case req.Subresource != "":
		return everything // the API server keeps only what the subresource is for
	case req.Kind.Group == "apps" && req.Kind.Kind == "ReplicaSet" && ControllerOf(req.Object) != nil:
		return notOwnedTemplate
	case !updating:
		return everything
	case isPod:
		return storedPod
	case !TemplateChanging(req):
		return notSteadyTemplate
	case req.Kind.Group == "batch" && req.Kind.Kind == "Job":
		return storedTemplate
	}
	return everything
}

// IsMirror reports whether the request is a kubelet's, about the mirror of one of its
// static Pods. Such a Pod runs whatever the answer, so a refusal only hides it.
//
// Anyone can write the annotation and an owner reference to a Node, so nothing in a
// stored Pod proves that it is a mirror. Another user's update is therefore that of an
// ordinary Pod, whose spec is fixed and whose old violations pass.
func IsMirror(req *review.Request) bool {
	if req.Kind.Group != "" || req.Kind.Kind != "Pod" {
		return false
	}
	pod := req.OldObject // a write to a subresource can claim any metadata
	if pod == nil {
		pod = req.Object
	}
	return pod.Get("metadata", "annotations", wellknown.MirrorAnnotation) != nil &&
		req.User() == "system:node:"+pod.Get("spec", "nodeName").Text() && slices.Contains(req.Groups(), "system:nodes")
}

// ControllerOf returns an object's reference to its controller, or nil.
func ControllerOf(object *patch.Document) *patch.Document {
	for _, owner := range object.Get("metadata", "ownerReferences").Items() {
		if isTrue(owner.Get("controller")) {
			return owner
		}
	}
	return nil
}

// Restriction says why the pod cannot be changed freely. It is empty if it can,
// and for new ephemeral containers, which can.
func (p permit) Restriction() string {
	switch p.scope {
	case nothing:
		return "a mirror Pod is left alone"
	case notOwnedTemplate:
		return "the template of a ReplicaSet that a controller owns is left alone"
	case notSteadyTemplate:
		return "a template that this update does not change is left alone"
	case storedPod:
		return "an existing Pod's spec is left alone, but for a changed image"
	case storedTemplate:
		return "an existing Job's template is changed only to restore the stored one"
	}
	return ""
}

// SpecIsFixed reports that the pod exists already or must stay as it is, so that a new
// container or volume would be dropped.
func (p permit) SpecIsFixed() bool {
	return p.scope != noPod && (p.scope != everything || p.req.Subresource != "")
}
