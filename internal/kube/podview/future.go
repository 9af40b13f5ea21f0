package podview

import (
	"errors"
	"path"
	"strings"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

// Creation returns the request with which a workload's controller will create a
// Pod, before any defaulting. It is nil if the object has no template.
func Creation(workload *review.Request) (*review.Request, error) {
	template := In(workload.Subject(), workload)
	if template == nil || !IsWorkload(workload) {
		return nil, nil
	}
	// The members are in the order in which people expect to read them.
	pod := workload.Literal(`{"apiVersion":"v1","kind":"Pod","metadata":{}}`)
	var err error
	for name, value := range template.Members() {
		if err == nil && name != "apiVersion" && name != "kind" && (name != "metadata" || value.Kind() == patch.Object) {
			err = pod.Set(value, name)
		}
	}
	pod.Remove("metadata", "name")
	err = errors.Join(err, pod.Set(workload.Name+"-", "metadata", "generateName"), pod.Set(workload.Namespace, "metadata", "namespace"))
	owner := ownerOf(workload.Kind)
	if (workload.Templates != nil || owner.Kind != "PodTemplate") && err == nil { // which owns no Pods
		err = pod.Append(owner.in(workload), "metadata", "ownerReferences")
	}
	if err != nil {
		return nil, err
	}
	req := review.NewIn(workload.Arena, review.Spec{
		Target:    target.Target{Version: "v1", Kind: "Pod", Resource: "pods"},
		Operation: target.Create, Namespace: workload.Namespace, DryRun: true,
		User:   "system:serviceaccount:kube-system:" + controllerOf(owner.Kind),
		Groups: wellknown.ControllerGroups(),
	}, pod, nil)
	req.Workload = workload
	return req, nil
}

// ownerReference has what is known of a Pod's owner before the Pod is made.
type ownerReference struct{ APIVersion, Kind string }

func (o ownerReference) in(req *review.Request) *patch.Document {
	reference := req.Literal(`{"apiVersion":null,"kind":null,"controller":true}`)
	_, _ = reference.Set(o.APIVersion, "apiVersion"), reference.Set(o.Kind, "kind") // text can be written to any object
	return reference
}

func ownerOf(workload review.GroupVersionKind) ownerReference {
	owner := ownerReference{path.Join(workload.Group, workload.Version), workload.Kind}
	switch workload.Group + "/" + workload.Kind {
	case "apps/Deployment":
		owner.Kind = "ReplicaSet"
	case "batch/CronJob":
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
