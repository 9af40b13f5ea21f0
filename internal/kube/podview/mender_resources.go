package podview

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/text/patch"
)

// fitResources keeps edited requests within their limits, and edited containers within their pod.
func (m *mender) fitResources() {
	for _, container := range Containers(m.pod) {
		if own := container.Get("resources"); !own.Untouched() {
			m.fitRequests(own, func() *patch.Document { return m.original(container).Get("resources") })
		}
	}
	shared := m.pod.Get("spec", "resources")
	if shared.Len() == 0 {
		return
	}
	m.fitRequests(shared, func() *patch.Document { return m.submitted.Get("spec", "resources") })
	for _, name := range [...]string{"cpu", "memory"} {
		m.fitIntoPod(name)
	}
}

// fitRequests takes the submitted resources as a function, since they are seldom needed.
func (m *mender) fitRequests(resources *patch.Document, submitted func() *patch.Document) {
	var orphans []string
	for name, request := range resources.Get("requests").Members() {
		limit := resources.Get("limits", name)
		exact := strings.Contains(name, "/") || strings.HasPrefix(name, "hugepages-") // cannot be overcommitted
		if !quantity.Exceeds(request, limit) && (!exact || limit != nil && !quantity.Exceeds(limit, request)) {
			continue
		}
		oldRequest, oldLimit := submitted().Get("requests", name), submitted().Get("limits", name)
		switch {
		case request.Equal(oldRequest) && limit.Equal(oldLimit):
		case limit == nil && oldLimit != nil:
			orphans = append(orphans, name)
		case limit == nil:
		case m.yielding && !oldLimit.HasValue():
			_ = limit.Set(request)
		default:
			_ = request.Set(limit)
		}
	}
	for _, name := range orphans {
		resources.Remove("requests", name)
	}
}

// fitIntoPod takes back the edits by which containers need more of a resource than their
// pod has, so that they share the pod's. A limit is a cap: unless it yields, it stays.
func (m *mender) fitIntoPod(name string) {
	if fitsIntoPod(m.pod, name) || !fitsIntoPod(m.submitted, name) {
		return
	}
	fixed.Revert(m.pod, m.submitted, "spec", "resources", "requests", name)
	if m.yielding {
		fixed.Revert(m.pod, m.submitted, "spec", "resources", "limits", name)
	}
	podLimit := m.pod.Get("spec", "resources", "limits", name)
	m.fitRequests(m.pod.Get("spec", "resources"), func() *patch.Document { return m.submitted.Get("spec", "resources") })
	if fitsIntoPod(m.pod, name) {
		return
	}
	for _, container := range Containers(m.pod) {
		was := m.original(container)
		if old := was.Get("resources", "requests", name); old == nil || quantity.Exceeds(container.Get("resources", "requests", name), old) {
			fixed.Revert(container, was, "resources", "requests", name)
		}
		limit, oldLimit := container.Get("resources", "limits", name), was.Get("resources", "limits", name)
		switch {
		case quantity.Exceeds(limit, podLimit) && !m.yielding:
			_ = limit.Set(podLimit)
		case limit == nil || limit.Equal(oldLimit):
			continue
		case m.yielding:
			fixed.Revert(container, was, "resources", "limits", name)
			continue
		}
		if container.Get("resources", "requests", name) == nil && oldLimit == nil {
			_ = container.Set("0", "resources", "requests", name) // or the limit would be copied
		}
		m.fitRequests(container.Get("resources"), func() *patch.Document { return was.Get("resources") })
	}
}

func fitsIntoPod(pod *patch.Document, name string) bool {
	shared := pod.Get("spec", "resources")
	room, bounded := requestIn(shared, name)
	var running resource.Quantity
	for role, container := range Containers(pod) {
		resources := container.Get("resources")
		if role == Regular && quantity.Exceeds(resources.Get("limits", name), shared.Get("limits", name)) {
			return false
		}
		request, _ := requestIn(resources, name)
		now := running.DeepCopy()
		if now.Add(request.Value); bounded && now.Cmp(room.Value) > 0 {
			return false
		}
		if role != Init {
			running = now
		}
	}
	return true
}

// requestIn returns a request, or the limit that the API server will copy in its place.
func requestIn(resources *patch.Document, name string) (quantity.Amount, bool) {
	if request := resources.Get("requests", name); request.HasValue() {
		return quantity.Of(request)
	}
	return quantity.Of(resources.Get("limits", name))
}
