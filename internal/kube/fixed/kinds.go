package fixed

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

// Of lists a built-in kind's fixed fields: those that some supported release does not let an
// update change. A test holds the lists to a real API server.
func Of(group, kind string) []Field {
	switch group + "/" + kind {
	case "/Pod":
		return ofPod()
	case "/Service":
		return slices.Concat(
			unless(isExternalName, "spec.clusterIP"),
			unless(anyOf(isExternalName, changes("spec.ipFamilyPolicy")), "spec.clusterIPs", "spec.ipFamilies"),
			unless(changes("spec.type"), "spec.loadBalancerClass"),
			unless(anyOf(changes("spec.type"), changes("spec.externalTrafficPolicy")), "spec.healthCheckNodePort"),
		)
	case "/PersistentVolumeClaim":
		return slices.Concat(
			always("spec.accessModes", "spec.selector", "spec.volumeMode", "spec.dataSource", "spec.dataSourceRef", "spec.resources.limits"),
			once("spec.volumeName", "spec.storageClassName"),
			unless(isBound, "spec.volumeAttributesClassName"),
			unless(growsClaim, "spec.resources.requests"),
			annotations("volume.beta.kubernetes.io/storage-class"),
		)
	case "/PersistentVolume":
		return slices.Concat(once("spec.nodeAffinity"), specBut(kind, "capacity", "accessModes", "claimRef",
			"persistentVolumeReclaimPolicy", "storageClassName", "mountOptions", "volumeAttributesClassName", "nodeAffinity"))
	case "/ConfigMap":
		return unless(isMutable, "immutable", "data", "binaryData")
	case "/Secret":
		return slices.Concat(always("type"), unless(isMutable, "immutable", "data", "stringData"))
	case "/Node":
		return once("spec.podCIDR", "spec.podCIDRs", "spec.providerID")
	case "/ResourceQuota":
		return always("spec.scopes")
	case "apps/Deployment", "apps/DaemonSet", "apps/ReplicaSet":
		return always("spec.selector")
	case "apps/StatefulSet":
		// Later releases let the limit change, so a user's change to it is left to the API server.
		limitChanges := func(u Update) bool {
			return !u.Sent.Get("spec", "revisionHistoryLimit").Equal(u.Stored.Get("spec", "revisionHistoryLimit"))
		}
		return slices.Concat(
			always("spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"),
			unless(limitChanges, "spec.revisionHistoryLimit"),
		)
	case "apps/ControllerRevision":
		return always("data")
	case "batch/Job":
		return slices.Concat(
			always("spec.selector", "spec.completionMode", "spec.podFailurePolicy", "spec.successPolicy", "spec.backoffLimitPerIndex", "spec.managedBy", "spec.scheduling"),
			unless(resizesIndexedJob, "spec.completions"),
			unless(IsWaiting, "spec.template"),
		)
	case "networking.k8s.io/IngressClass":
		return always("spec.controller")
	case "networking.k8s.io/IPAddress":
		return always("spec.parentRef")
	case "networking.k8s.io/ServiceCIDR":
		return always("spec.cidrs")
	case "discovery.k8s.io/EndpointSlice":
		return always("addressType")
	case wellknown.RBACGroup + "/RoleBinding", wellknown.RBACGroup + "/ClusterRoleBinding":
		return always("roleRef")
	case "storage.k8s.io/StorageClass":
		return always("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode")
	case "storage.k8s.io/CSIDriver":
		return always("spec.attachRequired", "spec.volumeLifecycleModes")
	case "storage.k8s.io/CSINode":
		// A driver can come and go, but not change.
		return unless(func(u Update) bool {
			return u.Sent.Get("spec", "drivers").Len() != u.Stored.Get("spec", "drivers").Len()
		}, "spec.drivers")
	case "storage.k8s.io/CSIStorageCapacity":
		return always("storageClassName", "nodeTopology")
	case "storage.k8s.io/VolumeAttributesClass":
		return always("driverName", "parameters")
	case "scheduling.k8s.io/PriorityClass":
		return always("value", "preemptionPolicy")
	case "node.k8s.io/RuntimeClass":
		return always("handler")
	case "coordination.k8s.io/LeaseCandidate":
		return always("spec.leaseName")
	case "certificates.k8s.io/ClusterTrustBundle":
		return always("spec.signerName")
	case "events.k8s.io/Event":
		return always("eventTime", "reportingController", "reportingInstance", "action", "reason", "regarding", "related", "note", "type")
	case "resource.k8s.io/ResourceSlice":
		return always("spec.driver", "spec.nodeName", "spec.pool.name")
	case "apiextensions.k8s.io/CustomResourceDefinition":
		return always("spec.group", "spec.scope", "spec.names.plural", "spec.names.kind")
	case "storage.k8s.io/VolumeAttachment", "resource.k8s.io/ResourceClaim", "resource.k8s.io/ResourceClaimTemplate",
		"certificates.k8s.io/PodCertificateRequest", "storagemigration.k8s.io/StorageVersionMigration":
		return always("spec")
	}
	return nil
}

func ofPod() []Field {
	return slices.Concat(
		specBut("Pod", "containers", "initContainers", "tolerations", "schedulingGates", "activeDeadlineSeconds", "nodeSelector", "affinity"),
		[]Field{{Path: []string{"spec", "containers"}, free: "image"}, {Path: []string{"spec", "initContainers"}, free: "image"}},
		unless(func(u Update) bool { return holdsAll(u.Now, u.Stored, "spec", "tolerations") }, "spec.tolerations"),
		unless(func(u Update) bool { return holdsAll(u.Stored, u.Now, "spec", "schedulingGates") }, "spec.schedulingGates"),
		unless(shortensDeadline, "spec.activeDeadlineSeconds"),
		unless(IsWaiting, "spec.nodeSelector", "spec.affinity"),
		annotations(wellknown.AppArmorAnnotationPrefix+"*", wellknown.MirrorAnnotation),
	)
}

func unless(mayChange func(Update) bool, paths ...string) []Field {
	fields := make([]Field, len(paths))
	for i, path := range paths {
		fields[i] = Field{Path: strings.Split(path, "."), unless: mayChange}
	}
	return fields
}

func always(paths ...string) []Field { return unless(nil, paths...) }

// once is for fields that are fixed from their first setting.
func once(paths ...string) []Field {
	fields := always(paths...)
	for i, f := range fields {
		fields[i].unless = func(u Update) bool { return !u.Stored.Get(f.Path...).HasValue() }
	}
	return fields
}

// specBut is every member of a core kind's spec but these.
func specBut(kind string, others ...string) (fields []Field) {
	spec, _ := podschema.Of("", "v1", kind).Member("spec")
	for _, name := range spec.Members() {
		if !slices.Contains(others, name) {
			fields = append(fields, Field{Path: []string{"spec", name}})
		}
	}
	return fields
}

func annotations(keys ...string) (fields []Field) {
	for _, key := range keys {
		fields = append(fields, Field{Path: []string{"metadata", "annotations", key}})
	}
	return fields
}

func anyOf(a, b func(Update) bool) func(Update) bool {
	return func(u Update) bool { return a(u) || b(u) }
}

// changes reports that the update, with its mutations, changes a field.
func changes(path string) func(Update) bool {
	names := strings.Split(path, ".")
	return func(u Update) bool { return !u.Now.Get(names...).Equal(u.Stored.Get(names...)) }
}

func isExternalName(u Update) bool {
	return u.Stored.Get("spec", "type").Text() == "ExternalName" || u.Now.Get("spec", "type").Text() == "ExternalName"
}

// holdsAll compares the items of a list, but for how long a toleration lasts.
func holdsAll(whole, part *patch.Document, list ...string) bool {
	identity := func(item *patch.Document) string {
		item = item.Clone()
		item.Remove("tolerationSeconds")
		return lookup.Key(item)
	}
	held := map[string]bool{}
	for _, item := range whole.Get(list...).Items() {
		held[identity(item)] = true
	}
	for _, item := range part.Get(list...).Items() {
		if !held[identity(item)] {
			return false
		}
	}
	return true
}

func isMutable(u Update) bool { return u.Stored.Get("immutable").Text() != "true" }
func isBound(u Update) bool   { return u.Stored.Get("status", "phase").Text() == "Bound" }

// IsWaiting reports whether the stored object is a suspended Job or a gated Pod, so that where it will run may still change.
func IsWaiting(u Update) bool {
	return u.Stored.Get("spec", "suspend").Text() == "true" || u.Stored.Get("spec", "schedulingGates").Len() > 0
}

// growsClaim counts only an expansion that the user asked for, since none can be undone.
func growsClaim(u Update) bool {
	storage := []string{"spec", "resources", "requests", "storage"}
	stored := u.Stored.Get(storage...)
	return isBound(u) && quantity.Exceeds(u.Sent.Get(storage...), stored) && quantity.Exceeds(u.Now.Get(storage...), stored)
}

func shortensDeadline(u Update) bool {
	stored, now := u.Stored.Get("spec", "activeDeadlineSeconds"), u.Now.Get("spec", "activeDeadlineSeconds")
	return stored == nil || quantity.Exceeds(stored, now)
}

func resizesIndexedJob(u Update) bool {
	spec := u.Now.Get("spec")
	return spec.Get("completionMode").Text() == "Indexed" && spec.Get("completions").Equal(spec.Get("parallelism"))
}
