package podview

import (
	"errors"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/quantity"
	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// Creation returns the request with which a workload's controller will create a
// Pod, before any defaulting. It is nil if the object has no template.
func Creation(workload *review.Request) (*review.Request, error) {
	template := In(workload.Subject(), workload.Kind)
	if template == nil || !IsWorkload(workload.Kind) {
		return nil, nil
	}
	pod := template.Clone()
	if pod.Get("metadata").Kind() != patch.Object {
		pod.Remove("metadata")
	}
	pod.Remove("metadata", "name")
	err := errors.Join(
		pod.Set("v1", "apiVersion"), pod.Set("Pod", "kind"),
		pod.Set(workload.Name+"-", "metadata", "generateName"), pod.Set(workload.Namespace, "metadata", "namespace"),
	)
	owner := ownerOf(workload.Kind)
	if owner.Kind != "PodTemplate" && err == nil { // which owns no Pods
		err = pod.Append(owner, "metadata", "ownerReferences")
	}
	if err != nil {
		return nil, err
	}
	return review.New(review.Spec{
		Target:    target.Target{Version: "v1", Kind: "Pod", Resource: "pods"},
		Operation: target.Create, Namespace: workload.Namespace, DryRun: true,
		User:   "system:serviceaccount:kube-system:" + controllerOf(owner.Kind),
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"},
		Object: pod.JSON(),
	})
}

// ownerReference has what is known of a Pod's owner before the Pod is made.
type ownerReference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Controller bool   `json:"controller"`
}

func ownerOf(workload review.GroupVersionKind) ownerReference {
	owner := ownerReference{path.Join(workload.Group, workload.Version), workload.Kind, true}
	switch owner.Kind {
	case "Deployment":
		owner.Kind = "ReplicaSet"
	case "CronJob":
		owner.Kind = "Job"
	}
	return owner
}

func controllerOf(kind string) string {
	switch kind {
	case "DaemonSet":
		return "daemon-set-controller"
	case "ReplicationController":
		return "replication-controller"
	}
	return strings.ToLower(kind) + "-controller"
}

// DefaultRequests does to a Pod what the API server does before every webhook and
// after every patch: a limit with no request becomes the request too. Templates
// get no such defaulting. Resources of the wrong shape are left for rules to report.
func DefaultRequests(pod *patch.Document) {
	for role, container := range Containers(pod) {
		resources := container.Get("resources")
		for name, limit := range resources.Get("limits").Members() {
			if role != Ephemeral && resources.Get("requests", name) == nil {
				_ = resources.Set(limit, "requests", name)
			}
		}
	}
	resources := pod.Get("spec", "resources")
	if resources.Get("limits").Len() == 0 {
		return
	}
	for _, name := range [...]string{"cpu", "memory"} {
		if resources.Get("requests", name) != nil {
			continue
		}
		if total, found := totalRequest(pod, name); found {
			_ = resources.Set(total.String(), "requests", name)
		} else if limit := resources.Get("limits", name); limit != nil {
			_ = resources.Set(limit, "requests", name)
		}
	}
}

// totalRequest is the most that the pod's containers request at any one time.
func totalRequest(pod *patch.Document, name string) (peak resource.Quantity, found bool) {
	var running resource.Quantity
	for role, container := range Containers(pod) {
		request, ok := quantity.Of(container.Get("resources", "requests", name))
		if !ok || role == Ephemeral {
			continue
		}
		found = true
		now := running.DeepCopy()
		now.Add(request.Value)
		if role != Init {
			running = now
		}
		if now.Cmp(peak) > 0 {
			peak = now
		}
	}
	return peak, found
}
