package builtin

import (
	"encoding/base64"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

func (o *Object) encodeStringData() {
	if !o.is("Secret") {
		return
	}
	for key, value := range o.Document.Get("stringData").Members() {
		set(o, o.object(o.Document, "data"), key, base64.StdEncoding.EncodeToString([]byte(value.Text())))
	}
	o.remove(o.Document, "stringData")
}

func (o *Object) labelNamespace() {
	if metadata := o.Document.Get("metadata"); o.is("Namespace") && metadata.Get("name").Text() != "" {
		set(o, o.object(metadata, "labels"), wellknown.NamespaceNameLabel, metadata.Get("name").Text())
	}
}

func (o *Object) setDefaults() {
	o.address()
	kind, object := o.Request.Kind, o.Document
	if pod := podview.In(object, o.Request); pod != nil {
		o.object(pod, "metadata")
		o.podSpec(pod)
		o.Defaulted = true
	}
	switch spec := object.Get("spec"); groupKind(kind.Group, kind.Kind) {
	case groupKind("", "Pod"):
		o.pod(spec)
	case groupKind("", "ReplicationController"):
		o.replicationController(spec)
	case groupKind("apps", "ReplicaSet"):
		o.value(spec, "replicas", "1")
	case groupKind("apps", "Deployment"):
		o.deployment(spec)
	case groupKind("apps", "StatefulSet"):
		o.statefulSet(spec)
	case groupKind("apps", "DaemonSet"):
		o.daemonSet(spec)
	case groupKind("batch", "Job"):
		o.job(spec)
	case groupKind("batch", "CronJob"):
		o.cronJob(spec)
	case groupKind("", "Service"):
		o.service(spec)
	case groupKind("", "Secret"):
		o.text(object, "type", "Opaque")
	case groupKind("", "PersistentVolumeClaim"):
		o.text(spec, "volumeMode", "Filesystem")
	case groupKind("", "PersistentVolume"):
		o.text(spec, "volumeMode", "Filesystem")
		o.text(spec, "persistentVolumeReclaimPolicy", "Retain")
	case groupKind("storage.k8s.io", "StorageClass"):
		o.text(object, "reclaimPolicy", "Delete")
		o.text(object, "volumeBindingMode", "Immediate")
	case groupKind("scheduling.k8s.io", "PriorityClass"):
		o.text(object, "preemptionPolicy", preemptLower)
	case groupKind("networking.k8s.io", "NetworkPolicy"):
		o.networkPolicy(spec)
	case groupKind("autoscaling", "HorizontalPodAutoscaler"):
		o.autoscaler(spec)
	case groupKind(wellknown.RBACGroup, "RoleBinding"), groupKind(wellknown.RBACGroup, "ClusterRoleBinding"):
		o.roleBinding(object)
	}
}

func groupKind(group, kind string) metav1.GroupKind {
	return metav1.GroupKind{Group: group, Kind: kind}
}

// address puts into the object what the request's URL says of it.
func (o *Object) address() {
	req := o.Request
	if o.Saved {
		return
	}
	o.text(o.Document, "apiVersion", path.Join(req.Kind.Group, req.Kind.Version))
	o.text(o.Document, "kind", req.Kind.Kind)
	if req.Operation == target.Connect { // options have no metadata
		return
	}
	if req.Name != "" {
		o.text(o.object(o.Document, "metadata"), "name", req.Name)
	}
	if req.Namespace == "" || o.is("Namespace") {
		o.remove(o.Document.Get("metadata"), "namespace")
	} else {
		o.text(o.object(o.Document, "metadata"), "namespace", req.Namespace)
	}
}

func (o *Object) service(spec *patch.Document) {
	o.text(spec, "type", "ClusterIP")
	o.text(spec, "sessionAffinity", "None")
	if spec.Get("sessionAffinity").Text() == "ClientIP" {
		o.value(o.object(o.object(spec, "sessionAffinityConfig"), "clientIP"), "timeoutSeconds", "10800")
	}
	for _, port := range spec.Get("ports").Items() {
		o.text(port, "protocol", "TCP")
		if o.dropZero(port, "targetPort"); port.Get("port") != nil && isUnset(port.Get("targetPort")) {
			set(o, port, "targetPort", port.Get("port"))
		}
	}
	kind := spec.Get("type").Text()
	if kind == "NodePort" || kind == "LoadBalancer" || kind == "ClusterIP" && spec.Get("externalIPs").Len() > 0 {
		o.text(spec, "externalTrafficPolicy", "Cluster")
	}
	if kind != "ExternalName" {
		o.text(spec, "internalTrafficPolicy", "Cluster")
	}
	if kind == "LoadBalancer" {
		o.value(spec, "allocateLoadBalancerNodePorts", "true")
	}
}

func (o *Object) networkPolicy(spec *patch.Document) {
	o.object(spec, "podSelector")
	for _, direction := range [...]string{"ingress", "egress"} {
		for _, rule := range spec.Get(direction).Items() {
			for _, port := range rule.Get("ports").Items() {
				o.text(port, "protocol", "TCP")
			}
		}
	}
	if spec.Get("policyTypes").Len() > 0 {
		return
	}
	o.add(spec, "policyTypes", o.Request.Literal(`"Ingress"`))
	if spec.Get("egress").Len() > 0 {
		o.add(spec, "policyTypes", o.Request.Literal(`"Egress"`))
	}
}

func (o *Object) autoscaler(spec *patch.Document) {
	o.value(spec, "minReplicas", "1")
	if o.Request.Kind.Version != "v1" && spec.Get("metrics").Len() == 0 {
		o.add(spec, "metrics", o.Request.Literal(`{"type":"Resource","resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":80}}}`))
	}
	if behavior := spec.Get("behavior"); behavior.HasValue() {
		const all = `{"type":"Percent","value":100,"periodSeconds":15}`
		up, down := o.object(behavior, "scaleUp"), o.object(behavior, "scaleDown")
		o.value(up, "stabilizationWindowSeconds", "0")
		o.text(up, "selectPolicy", "Max")
		o.value(up, "policies", `[{"type":"Pods","value":4,"periodSeconds":15},`+all+`]`)
		o.text(down, "selectPolicy", "Max")
		o.value(down, "policies", `[`+all+`]`)
	}
}

func (o *Object) roleBinding(binding *patch.Document) {
	o.text(binding.Get("roleRef"), "apiGroup", wellknown.RBACGroup)
	for _, subject := range binding.Get("subjects").Items() {
		if kind := subject.Get("kind").Text(); kind == "User" || kind == "Group" {
			o.text(subject, "apiGroup", wellknown.RBACGroup)
		}
	}
}
