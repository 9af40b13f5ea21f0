package target

import "github.com/usher/usher/internal/kube/wellknown"

// A builtin is a kind that Kubernetes itself serves, or once did.
type builtin struct {
	group, kind string
	// versions are all that were ever served, the preferred one first.
	versions string
	// subresources are those that admission sees.
	subresources string
	traits       traits
}

type traits uint8

const (
	// global kinds live outside namespaces.
	global traits = 1 << iota
	// uneven kinds have no version that every cluster serves and stores, since
	// they are new, removed or only computed. A target reads them as loosely as a
	// custom kind: no version means all, and a mistake is a doubt, not an error.
	uneven
	// recent kinds have a stable version, which the oldest supported release lacks. No version means all.
	recent
	// reshaped ones have their fields elsewhere in the earlier versions.
	reshaped
)

const (
	admissionGroup = "admissionregistration.k8s.io"
	rbacGroup      = wellknown.RBACGroup
	// formerGroup held kinds that have since moved to other groups.
	formerGroup = "extensions"
)

// builtins visits the table. A kind that two groups have means the earlier one.
// Tests hold the table to an API server's discovery and to k8s.io/api.
func builtins(yield func(builtin) bool) {
	const (
		fromBeta  = "v1 v1beta1"
		fromAlpha = "v1 v1beta1 v1alpha1"
		apps      = "v1 v1beta2 v1beta1"
		devices   = "v1 v1beta2 v1beta1 v1alpha3 v1alpha2 v1alpha1"
		flows     = "v1 v1beta3 v1beta2 v1beta1 v1alpha1"
	)
	table := []builtin{
		{"", "Pod", "v1", "status resize ephemeralcontainers eviction binding exec attach portforward proxy", 0},
		{"", "PodTemplate", "v1", "", 0},
		{"", "ReplicationController", "v1", "status scale", 0},
		{"", "Service", "v1", "status proxy", 0},
		{"", "Endpoints", "v1", "", 0},
		{"", "ConfigMap", "v1", "", 0},
		{"", "Secret", "v1", "", 0},
		{"", "ServiceAccount", "v1", "token", 0},
		{"", "PersistentVolumeClaim", "v1", "status", 0},
		{"", "LimitRange", "v1", "", 0},
		{"", "ResourceQuota", "v1", "status", 0},
		{"", "Event", "v1", "", 0},
		{"", "Binding", "v1", "", 0},
		{"", "Namespace", "v1", "status finalize", global},
		{"", "Node", "v1", "status proxy", global},
		{"", "PersistentVolume", "v1", "status", global},
		{"", "ComponentStatus", "v1", "", global | uneven},
		{"apps", "Deployment", apps, "status scale", 0},
		{"apps", "StatefulSet", apps, "status scale", 0},
		{"apps", "DaemonSet", "v1 v1beta2", "status", 0},
		{"apps", "ReplicaSet", "v1 v1beta2", "status scale", 0},
		{"apps", "ControllerRevision", apps, "", 0},
		{"batch", "Job", "v1", "status", 0},
		{"batch", "CronJob", "v1 v1beta1 v2alpha1", "status", 0},
		{"autoscaling", "HorizontalPodAutoscaler", "v2 v1 v2beta2 v2beta1", "status", 0},
		{"policy", "PodDisruptionBudget", fromBeta, "status", 0},
		{"policy", "PodSecurityPolicy", "v1beta1", "", global | uneven},
		{"networking.k8s.io", "Ingress", fromBeta, "status", 0},
		{"networking.k8s.io", "NetworkPolicy", "v1", "", 0},
		{"networking.k8s.io", "IngressClass", fromBeta, "", global},
		{"networking.k8s.io", "IPAddress", fromAlpha, "", global | recent},
		{"networking.k8s.io", "ServiceCIDR", fromAlpha, "status", global | recent},
		{"discovery.k8s.io", "EndpointSlice", fromAlpha, "", 0},
		{rbacGroup, "Role", fromAlpha, "", 0},
		{rbacGroup, "RoleBinding", fromAlpha, "", 0},
		{rbacGroup, "ClusterRole", fromAlpha, "", global},
		{rbacGroup, "ClusterRoleBinding", fromAlpha, "", global},
		{"storage.k8s.io", "CSIStorageCapacity", fromAlpha, "", 0},
		{"storage.k8s.io", "StorageClass", fromBeta, "", global},
		{"storage.k8s.io", "CSIDriver", fromBeta, "", global},
		{"storage.k8s.io", "CSINode", fromBeta, "status", global},
		{"storage.k8s.io", "VolumeAttachment", fromAlpha, "status", global},
		{"storage.k8s.io", "VolumeAttributesClass", fromAlpha, "", global | recent},
		{"scheduling.k8s.io", "PriorityClass", fromAlpha, "", global},
		{"scheduling.k8s.io", "Workload", "v1beta1 v1alpha3 v1alpha2 v1alpha1", "", uneven},
		{"scheduling.k8s.io", "PodGroup", "v1beta1 v1alpha3 v1alpha2", "status", uneven},
		{"scheduling.k8s.io", "CompositePodGroup", "v1alpha3", "status", uneven},
		{"node.k8s.io", "RuntimeClass", fromAlpha, "", global},
		{"coordination.k8s.io", "Lease", fromBeta, "", 0},
		{"coordination.k8s.io", "LeaseCandidate", "v1beta1 v1alpha2 v1alpha1", "", uneven},
		{"certificates.k8s.io", "CertificateSigningRequest", fromBeta, "status approval", global},
		{"certificates.k8s.io", "ClusterTrustBundle", fromAlpha, "", global | uneven},
		{"certificates.k8s.io", "PodCertificateRequest", fromAlpha, "status", uneven},
		{"events.k8s.io", "Event", fromBeta, "", 0},
		{"resource.k8s.io", "ResourceClaim", devices, "status", recent | reshaped},
		{"resource.k8s.io", "ResourceClaimTemplate", devices, "", recent | reshaped},
		{"resource.k8s.io", "DeviceClass", "v1 v1beta2 v1beta1 v1alpha3", "", global | recent},
		{"resource.k8s.io", "ResourceSlice", "v1 v1beta2 v1beta1 v1alpha3 v1alpha2", "", global | recent | reshaped},
		{"resource.k8s.io", "DeviceTaintRule", "v1 v1beta2 v1alpha3", "status", global | uneven},
		{"resource.k8s.io", "ResourcePoolStatusRequest", "v1alpha3", "status", global | uneven},
		{"resource.k8s.io", "ResourceClass", "v1alpha2 v1alpha1", "", global | uneven},
		{"flowcontrol.apiserver.k8s.io", "FlowSchema", flows, "status", global},
		{"flowcontrol.apiserver.k8s.io", "PriorityLevelConfiguration", flows, "status", global},
		{"apiextensions.k8s.io", "CustomResourceDefinition", fromBeta, "status", global},
		{"apiregistration.k8s.io", "APIService", fromBeta, "status", global},
		{admissionGroup, "MutatingWebhookConfiguration", fromBeta, "", global},
		{admissionGroup, "ValidatingWebhookConfiguration", fromBeta, "", global},
		{admissionGroup, "ValidatingAdmissionPolicy", fromAlpha, "status", global},
		{admissionGroup, "ValidatingAdmissionPolicyBinding", fromAlpha, "", global},
		{admissionGroup, "MutatingAdmissionPolicy", fromAlpha, "", global},
		{admissionGroup, "MutatingAdmissionPolicyBinding", fromAlpha, "", global},
		{"authentication.k8s.io", "TokenReview", fromBeta, "", global | uneven},
		{"authentication.k8s.io", "SelfSubjectReview", fromAlpha, "", global | uneven},
		{"authorization.k8s.io", "SubjectAccessReview", fromBeta, "", global | uneven},
		{"authorization.k8s.io", "SelfSubjectAccessReview", fromBeta, "", global | uneven},
		{"authorization.k8s.io", "SelfSubjectRulesReview", fromBeta, "", global | uneven},
		{"authorization.k8s.io", "LocalSubjectAccessReview", fromBeta, "", uneven},
		{"internal.apiserver.k8s.io", "StorageVersion", "v1alpha1", "status", global | uneven},
		{"storagemigration.k8s.io", "StorageVersionMigration", fromAlpha, "status", global | uneven},
		{"lifecycle.k8s.io", "EvictionRequest", "v1alpha1", "status", uneven},
		{"lifecycle.k8s.io", "Eviction", "v1alpha1", "status", uneven},
		{formerGroup, "Deployment", "v1beta1", "status scale", uneven},
		{formerGroup, "DaemonSet", "v1beta1", "status", uneven},
		{formerGroup, "ReplicaSet", "v1beta1", "status scale", uneven},
		{formerGroup, "Ingress", "v1beta1", "status", uneven},
		{formerGroup, "NetworkPolicy", "v1beta1", "", uneven},
		{formerGroup, "PodSecurityPolicy", "v1beta1", "", global | uneven},
	}
	for i := range table {
		if !yield(table[i]) {
			return
		}
	}
}
