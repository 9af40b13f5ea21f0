package target

import (
	"slices"
	"strings"
)

type builtin struct {
	group, version, kind string
}

// in reports whether the kind is in the group; nil stands for any.
func (b builtin) in(group *string) bool { return group == nil || *group == b.group }

// builtinGroups lists the groups in the order that decides a bare "Event".
func builtinGroups() []string {
	return []string{
		"", "apps", "batch", "autoscaling", "policy", "networking.k8s.io", "discovery.k8s.io",
		"rbac.authorization.k8s.io", "storage.k8s.io", "scheduling.k8s.io", "node.k8s.io", "coordination.k8s.io",
		"certificates.k8s.io", "events.k8s.io", "resource.k8s.io", "flowcontrol.apiserver.k8s.io",
		"apiextensions.k8s.io", "apiregistration.k8s.io", "admissionregistration.k8s.io",
	}
}

// kindsOf returns a built-in group's stable version and its kinds.
func kindsOf(group string) (version, namespaced, clusterScoped string) {
	switch group {
	case "":
		return "v1", "Pod PodTemplate ReplicationController Service Endpoints ConfigMap Secret ServiceAccount " +
			"PersistentVolumeClaim LimitRange ResourceQuota Event Binding", "Namespace Node PersistentVolume"
	case "apps":
		return "v1", "Deployment StatefulSet DaemonSet ReplicaSet ControllerRevision", ""
	case "batch":
		return "v1", "Job CronJob", ""
	case "autoscaling":
		return "v2", "HorizontalPodAutoscaler", ""
	case "policy":
		return "v1", "PodDisruptionBudget", ""
	case "networking.k8s.io":
		return "v1", "Ingress NetworkPolicy", "IngressClass IPAddress ServiceCIDR"
	case "discovery.k8s.io":
		return "v1", "EndpointSlice", ""
	case "rbac.authorization.k8s.io":
		return "v1", "Role RoleBinding", "ClusterRole ClusterRoleBinding"
	case "storage.k8s.io":
		return "v1", "CSIStorageCapacity", "StorageClass CSIDriver CSINode VolumeAttachment VolumeAttributesClass"
	case "scheduling.k8s.io":
		return "v1", "", "PriorityClass"
	case "node.k8s.io":
		return "v1", "", "RuntimeClass"
	case "coordination.k8s.io":
		return "v1", "Lease", ""
	case "certificates.k8s.io":
		return "v1", "", "CertificateSigningRequest"
	case "events.k8s.io":
		return "v1", "Event", ""
	case "resource.k8s.io":
		return "v1", "ResourceClaim ResourceClaimTemplate", "DeviceClass ResourceSlice"
	case "flowcontrol.apiserver.k8s.io":
		return "v1", "", "FlowSchema PriorityLevelConfiguration"
	case "apiextensions.k8s.io":
		return "v1", "", "CustomResourceDefinition"
	case "apiregistration.k8s.io":
		return "v1", "", "APIService"
	case "admissionregistration.k8s.io":
		return "v1", "", "MutatingWebhookConfiguration ValidatingWebhookConfiguration " +
			"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding"
	}
	return "", "", ""
}

func builtins() []builtin {
	var all []builtin
	for _, group := range builtinGroups() {
		version, namespaced, clusterScoped := kindsOf(group)
		for kind := range strings.FieldsSeq(namespaced + " " + clusterScoped) {
			all = append(all, builtin{group, version, kind})
		}
	}
	return all
}

func lists(kinds, kind string) bool { return slices.Contains(strings.Fields(kinds), kind) }

// Builtin reports whether Kubernetes itself serves the kind.
func (t Target) Builtin() bool {
	_, namespaced, clusterScoped := kindsOf(t.Group)
	return lists(namespaced, t.Kind) || lists(clusterScoped, t.Kind)
}

// ClusterScoped reports whether the kind is known to live outside namespaces.
func (t Target) ClusterScoped() bool {
	_, _, clusterScoped := kindsOf(t.Group)
	return lists(clusterScoped, t.Kind)
}

// Scalable reports whether the kind has a scale subresource, or is a custom kind, which may.
func (t Target) Scalable() bool {
	return !t.Builtin() || slices.Contains(subresourcesOf(t.Kind), "scale")
}

// subresourcesOf lists the subresources of a built-in kind that admission sees.
func subresourcesOf(kind string) []string {
	switch kind {
	case "Pod":
		return []string{"status", "resize", "ephemeralcontainers", "eviction", "binding", "exec", "attach", "portforward", "proxy"}
	case "Deployment", "StatefulSet", "ReplicaSet", "ReplicationController":
		return []string{"status", "scale"}
	case "Service", "Node":
		return []string{"status", "proxy"}
	case "ServiceAccount":
		return []string{"token"}
	case "Namespace":
		return []string{"status", "finalize"}
	case "CertificateSigningRequest":
		return []string{"status", "approval"}
	}
	return []string{"status"}
}

// pluralOf follows English, which is right for every built-in kind.
func pluralOf(kind string) string {
	name := strings.ToLower(kind)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(e string) bool { return strings.HasSuffix(name, e) })
	}
	switch {
	case name == "endpoints":
		return name
	case endsIn("s", "x", "z", "ch", "sh"):
		return name + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy", "uy"):
		return name[:len(name)-1] + "ies"
	}
	return name + "s"
}
