package builtin

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/text/patch"
)

// requestsFromLimits is for Pods only. A template keeps what its author wrote.
func (o *Object) requestsFromLimits() {
	if !o.is("Pod") {
		return
	}
	for role, container := range podview.Containers(o.Document) {
		resources := container.Get("resources")
		for name, limit := range resources.Get("limits").Members() {
			if role != podview.Ephemeral && resources.Get("requests", name) == nil {
				set(o, o.object(resources, "requests"), name, limit)
			}
		}
	}
}

// podResources returns the pod-level resources of a new Pod, or nil if it has none.
func (o *Object) podResources() *patch.Document {
	resources := o.Document.Get("spec", "resources")
	if !o.is("Pod") || !o.creating() || resources.Get("requests").Len()+resources.Get("limits").Len() == 0 {
		return nil
	}
	return resources
}

// sumPodResources is as in Kubernetes 1.37. Earlier versions fill only requests, and do so on decoding.
func (o *Object) sumPodResources() {
	resources := o.podResources()
	if resources == nil {
		return
	}
	for _, container := range podview.Containers(o.Document) {
		for name := range container.Get("resources", "limits").Members() {
			if strings.HasPrefix(name, "hugepages-") && resources.Get("requests", name) == nil && resources.Get("limits", name) == nil {
				sum, _, _ := total(o.Document, "limits", name)
				o.text(o.object(resources, "limits"), name, sum.String())
			}
		}
	}
	for name, limit := range resources.Get("limits").Members() {
		if strings.HasPrefix(name, "hugepages-") && resources.Get("requests", name) == nil {
			set(o, o.object(resources, "requests"), name, limit)
		}
	}
	for _, name := range [...]string{"cpu", "memory"} {
		o.podRequest(resources, name)
		request, requested := quantity.Of(resources.Get("requests", name))
		if sum, _, all := total(o.Document, "limits", name); requested && all && resources.Get("limits", name) == nil {
			if request.Value.Cmp(sum) > 0 {
				sum = request.Value
			}
			o.text(o.object(resources, "limits"), name, sum.String())
		}
	}
}

func (o *Object) podRequest(resources *patch.Document, name string) {
	if resources.Get("requests", name) != nil {
		return
	}
	if sum, some, _ := total(o.Document, "requests", name); some {
		set(o, o.object(resources, "requests"), name, sum.String())
	} else if limit := resources.Get("limits", name); limit != nil {
		set(o, o.object(resources, "requests"), name, limit)
	}
}

// total is the most that a pod's containers have of a resource at any one time, in
// their "requests" or "limits". It also says whether some of them, and all of them, name it.
func total(pod *patch.Document, list, name string) (peak resource.Quantity, some, all bool) {
	var running resource.Quantity
	missing := false
	for role, container := range podview.Containers(pod) {
		if role == podview.Ephemeral {
			continue
		}
		amount, ok := quantity.Of(container.Get("resources", list, name))
		if !ok {
			missing = true
			continue
		}
		some = true
		now := running.DeepCopy()
		now.Add(amount.Value)
		if role != podview.Init {
			running = now
		}
		if now.Cmp(peak) > 0 {
			peak = now
		}
	}
	return peak, some, some && !missing
}
