package ownership

import (
	"slices"

	"github.com/usher/usher/internal/kube/target"
)

// A relation is one kind's controller, and what it relies on in the objects of another kind.
type relation struct {
	owner target.Target
	// fields are kept as they were sent. Everything that is owned also keeps its name and its owner.
	fields [][]string
	// parts, if set, finds the harm to what is less than a whole field, within partsIn.
	parts   func(*Guard) []change
	partsIn [][]string
	// unread says that the controller goes by no selector, and that there is nothing to gain by naming it falsely.
	unread bool
}

func label(key string) []string      { return []string{"metadata", "labels", key} }
func annotation(key string) []string { return []string{"metadata", "annotations", key} }
func inSpec(field string) []string   { return []string{"spec", field} }

func kind(group, name, resource string) target.Target {
	return target.Target{Group: group, Version: "v1", Kind: name, Resource: resource}
}

// relationsOf lists the built-in controllers that own a kind.
func relationsOf(group, owned string) []relation {
	const revision = "controller-revision-hash"
	daemonSet, statefulSet := kind("apps", "DaemonSet", "daemonsets"), kind("apps", "StatefulSet", "statefulsets")
	switch group + "/" + owned {
	case "/Pod":
		// A Pod that ends is replaced, which is why these kinds allow neither in a template.
		running := [][]string{inSpec("restartPolicy"), inSpec("activeDeadlineSeconds")}
		const index = "batch.kubernetes.io/job-completion-index"
		return []relation{
			{owner: kind("apps", "ReplicaSet", "replicasets"), fields: append(running, label(templateHash))},
			{owner: kind("", "ReplicationController", "replicationcontrollers"), fields: running},
			{owner: daemonSet, fields: append(running, label(revision), label("pod-template-generation"), inSpec("nodeName"))},
			{
				owner: statefulSet, fields: append(running, label(revision), label("statefulset.kubernetes.io/pod-name"), label("apps.kubernetes.io/pod-index")),
				parts: (*Guard).claimVolumes, partsIn: [][]string{{"spec", "volumes", AnyItem, "name"}, {"spec", "volumes", AnyItem, "persistentVolumeClaim"}},
			},
			{
				owner: kind("batch", "Job", "jobs"),
				fields: [][]string{
					label("batch.kubernetes.io/controller-uid"), label(index), annotation(index),
					annotation("batch.kubernetes.io/job-index-failure-count"), annotation("batch.kubernetes.io/job-index-ignored-failure-count"),
				},
				parts: (*Guard).jobsPod, partsIn: [][]string{{"metadata", "finalizers"}, inSpec("restartPolicy")},
			},
		}
	case "apps/ReplicaSet":
		return []relation{{
			owner:  kind("apps", "Deployment", "deployments"),
			fields: [][]string{label(templateHash), inSpec("replicas"), inSpec("minReadySeconds"), inSpec("selector"), inSpec("template")},
			parts:  (*Guard).copiedAnnotations, partsIn: [][]string{{"metadata", "annotations"}},
		}}
	case "apps/ControllerRevision":
		fields := [][]string{label(revision), label("controller.kubernetes.io/hash"), {"data"}, {"revision"}}
		return []relation{{owner: daemonSet, fields: fields}, {owner: statefulSet, fields: fields}}
	case "batch/Job":
		return []relation{{owner: kind("batch", "CronJob", "cronjobs")}}
	case "discovery.k8s.io/EndpointSlice":
		return []relation{{
			owner: kind("", "Service", "services"), unread: true,
			fields: [][]string{label("kubernetes.io/service-name"), label("endpointslice.kubernetes.io/managed-by")},
		}}
	}
	return nil
}

const templateHash = "pod-template-hash"

// Relations has, by the group and kind that is owned, the controllers that can own it.
type Relations map[[2]string][]relation

// RelationsWith takes the custom workloads.
func RelationsWith(workloads []target.Target) Relations {
	all := Relations{}
	for _, owned := range Kinds() {
		all[[2]string{owned.Group, owned.Kind}] = relationsWith(workloads, owned.Group, owned.Kind)
	}
	return all
}

// relationsWith adds the custom workloads, which may own Pods, or ReplicaSets as a Deployment does.
func relationsWith(workloads []target.Target, group, owned string) []relation {
	all := relationsOf(group, owned)
	for _, w := range workloads {
		switch group + "/" + owned {
		case "/Pod":
			all = append(all, relation{owner: w})
		case "apps/ReplicaSet":
			like := all[0]
			like.owner = w
			all = append(all, like)
		}
	}
	return all
}

// AnyItem stands in a path for each item of a list.
const AnyItem = ""

// Kinds lists the built-in kinds whose owners are read.
func Kinds() []target.Target {
	return []target.Target{kind("", "Pod", "pods"), kind("apps", "ReplicaSet", "replicasets"), kind("apps", "ControllerRevision", "controllerrevisions"), kind("batch", "Job", "jobs")}
}

// OwnersOf lists the kinds that are read when an edit touches what a controller relies on in one of the [Kinds].
func OwnersOf(owned target.Target, workloads []target.Target) (owners []target.Target) {
	for _, r := range relationsWith(workloads, owned.Group, owned.Kind) {
		owners = append(owners, r.owner)
	}
	return owners
}

// ReliedOn lists the paths in one of the [Kinds] at which an edit may make Usher read the owner.
func ReliedOn(owned target.Target) [][]string {
	paths := [][]string{{"metadata", "name"}, {"metadata", "generateName"}, {"metadata", "ownerReferences"}}
	if !owned.Is("batch", "Job") {
		paths = append(paths, []string{"metadata", "labels"})
	}
	for _, r := range relationsOf(owned.Group, owned.Kind) {
		paths = slices.Concat(paths, r.fields, r.partsIn)
	}
	return paths
}

// IsControllersOwn reports a path in a kind that only its controllers have a use for.
func IsControllersOwn(owned target.Target, path []string) bool {
	relations := relationsOf(owned.Group, owned.Kind)
	if len(path) == 2 && path[0] == "metadata" {
		return relations != nil && (path[1] == "ownerReferences" || owned.Is("", "Pod") && path[1] == "name")
	}
	return len(path) == 3 && slices.ContainsFunc(relations, func(r relation) bool {
		return slices.ContainsFunc(r.fields, func(field []string) bool { return slices.Equal(field, path) })
	})
}
