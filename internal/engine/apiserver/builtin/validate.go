package builtin

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Validate refuses a pod that admission has made invalid, and what a LimitRange does not allow.
// A fault that the author wrote is passed over, so that a test's input can be a sketch.
func (o *Object) Validate() {
	if faults := podFaults(podview.In(o.Document, o.Request)); len(faults) > 0 {
		written := map[string]bool{}
		for _, fault := range podFaults(podview.In(o.Request.Object, o.Request)) {
			written[fault.Field] = true
		}
		o.Refusals = append(o.Refusals, slices.DeleteFunc(faults, func(fault Refusal) bool { return written[fault.Field] })...)
	}
	if o.is("Pod") && o.Request.Operation == target.Update && o.Request.Subresource == "" {
		o.checkPodUpdate()
	}
	o.checkLimitRanges()
}

func fieldOf(value *patch.Document) string {
	return fieldpath.Path{Steps: fieldpath.Place{At: value}.Steps()}.String()
}

// podFaults finds the ways in which defaults and mutations are known to break a pod.
func podFaults(pod *patch.Document) (faults []Refusal) {
	fault := func(value *patch.Document, format string, args ...any) {
		faults = append(faults, Refusal{Field: fieldOf(value), Message: fmt.Sprintf(format, args...)})
	}
	atMost := func(value, bound *patch.Document, what string) {
		if bound == nil || value.Equal(bound) {
			return
		}
		amount, ok := quantity.Of(value)
		if most, bounded := quantity.Of(bound); ok && bounded && amount.Cmp(most) > 0 {
			fault(value, "is %s, but must be at most %s, %s", amount.Text, what, most.Text)
		}
	}
	whole := pod.Get("spec", "resources")
	names := map[string]bool{}
	for _, container := range podview.Containers(pod) {
		name, resources, security := container.Get("name"), container.Get("resources"), container.Get("securityContext")
		if name != nil && names[name.Text()] {
			fault(name, "is taken by another container")
		}
		names[name.Text()] = true
		for resource, request := range resources.Get("requests").Members() {
			atMost(request, resources.Get("limits", resource), "its limit")
		}
		for resource, limit := range resources.Get("limits").Members() {
			atMost(limit, whole.Get("limits", resource), "the Pod's limit")
		}
		if escalation := security.Get("allowPrivilegeEscalation"); escalation.Text() == "false" && security.Get("privileged").Text() == "true" {
			fault(escalation, "cannot be false in a privileged container")
		}
	}
	for resource, request := range whole.Get("requests").Members() {
		amount, ok := quantity.Of(request)
		if sum, _, _ := total(pod, "requests", resource); ok && amount.Value.Cmp(sum) < 0 {
			fault(request, "is %s, but must be at least the containers' total, %s", amount.Text, sum.String())
		}
		atMost(request, whole.Get("limits", resource), "its limit")
	}
	return faults
}

// checkPodUpdate refuses a new container. The author's other differences pass: kubectl apply
// would keep the stored value of a field that a manifest lacks.
func (o *Object) checkPodUpdate() {
	for _, list := range [...]string{"initContainers", "containers"} {
		if o.Document.Get("spec", list).Len() > o.Request.OldObject.Get("spec", list).Len() {
			o.refuse("spec."+list, "an update cannot add a container to a Pod", "")
		}
	}
}
