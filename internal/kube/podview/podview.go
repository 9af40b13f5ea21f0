// Package podview reduces Pods and the kinds that hold a pod template to one
// view, and knows what may change in it, and when.
package podview

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Kinds lists Pod and every built-in kind with a pod template, as targets.
func Kinds() []string {
	return []string{
		"Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob",
		"ReplicationController", "PodTemplate",
	}
}

// Targets are the [Kinds], parsed. Pod is the first.
func Targets() (all []target.Target) {
	for _, kind := range Kinds() {
		for _, apiVersion := range [...]string{"v1", "apps/v1", "batch/v1"} {
			t := target.Of(apiVersion, kind)
			if _, ok := Path(t.Group, kind); ok {
				all = append(all, t)
			}
		}
	}
	return all
}

// IsContainerList reports whether a field of a pod's spec is a list of containers.
func IsContainerList(field string) bool {
	return field == "containers" || field == "initContainers" || field == "ephemeralContainers"
}

// pathTo is the way to a built-in kind's pod, with dots between the names.
func pathTo(group, kind string) (path string, ok bool) {
	switch {
	case group == "" && kind == "Pod":
		return "", true
	case group == "" && kind == "PodTemplate":
		return "template", true
	case group == "batch" && kind == "CronJob":
		return "spec.jobTemplate.spec.template", true
	case group == "batch" && kind == "Job",
		group == "" && kind == "ReplicationController",
		group == "apps" && (kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet" || kind == "ReplicaSet"):
		return "spec.template", true
	}
	return "", false
}

// Path returns the member names that lead to a built-in kind's pod: none for a Pod itself.
func Path(group, kind string) (names []string, ok bool) {
	path, ok := pathTo(group, kind)
	if path == "" {
		return nil, ok
	}
	return strings.Split(path, "."), ok
}

// PathsOf returns the paths to a target's pods. It is nil for a kind that has none.
func PathsOf(t target.Target) []fieldpath.Path {
	if t.Templates != nil {
		return *t.Templates
	}
	if names, ok := Path(t.Group, t.Kind); ok {
		return []fieldpath.Path{{Steps: fieldpath.Members(names...)}}
	}
	return nil
}

// Within returns what is left of steps from the top of a target's object, if they lead to one of its pods or into it.
func Within(t target.Target, steps []fieldpath.Step) (inPod []fieldpath.Step, ok bool) {
	for _, path := range PathsOf(t) {
		if leadsInto(steps, path) {
			return steps[len(path.Steps):], true
		}
	}
	return nil, false
}

// PathIn returns the way to the request's pod. The caller must not change it.
func PathIn(req *review.Request) []fieldpath.Step {
	if req.Templates != nil {
		return req.Template
	}
	names, _ := Path(req.Kind.Group, req.Kind.Kind)
	return fieldpath.Members(names...)
}

// In returns the Pod or pod template in a version of the request's object, or nil.
func In(object *patch.Document, req *review.Request) *patch.Document {
	if pod := At(object, req); pod.Kind() == patch.Object && (req.Templates == nil || !isBlank(pod)) {
		return pod
	}
	return nil
}

// At returns whatever is in the place of the request's pod, in a version of its object.
func At(object *patch.Document, req *review.Request) *patch.Document {
	if req.Template != nil {
		return find(object, req.Template).Value()
	}
	path, ok := pathTo(req.Kind.Group, req.Kind.Kind)
	if !ok {
		return nil
	}
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, ".")
		object = object.Get(name)
	}
	return object
}

// IsWorkload reports whether the request's kind holds a pod template.
func IsWorkload(req *review.Request) bool {
	path, _ := pathTo(req.Kind.Group, req.Kind.Kind)
	return path != "" || req.Templates != nil
}

// TemplateChanging reports whether an UPDATE of a workload, as it stands, alters the request's template.
func TemplateChanging(req *review.Request) bool {
	if !IsWorkload(req) {
		return false
	}
	now, was := In(req.Object, req), In(req.OldObject, req)
	// A custom kind is stored as it was spelled, and its controller may write it back in another spelling.
	return !now.Equal(was) && (req.Templates == nil || !podschema.Pod().Same(now, was))
}

// ContainerType is a set of the roles that a container can have.
type ContainerType uint8

// A Sidecar is an init container that keeps running.
const (
	Init ContainerType = 1 << iota
	Sidecar
	Regular
	Ephemeral

	AnyContainer = Init | Sidecar | Regular | Ephemeral
)

// Has reports whether the two sets share a role.
func (t ContainerType) Has(other ContainerType) bool { return t&other != 0 }

// Containers iterates over a pod's init, regular and ephemeral containers.
func Containers(pod *patch.Document) iter.Seq2[ContainerType, *patch.Document] {
	return func(yield func(ContainerType, *patch.Document) bool) {
		spec := pod.Get("spec")
		for _, list := range [...]struct {
			name string
			role ContainerType
		}{{"initContainers", Init}, {"containers", Regular}, {"ephemeralContainers", Ephemeral}} {
			for _, container := range spec.Get(list.name).Items() {
				role := list.role
				if role == Init && container.Get("restartPolicy").Text() == "Always" {
					role = Sidecar
				}
				if !yield(role, container) {
					return
				}
			}
		}
	}
}

// ByName indexes a pod's containers, whose names are unique across their lists.
func ByName(pod *patch.Document) map[string]*patch.Document {
	named := map[string]*patch.Document{}
	for _, container := range Containers(pod) {
		named[container.Get("name").Text()] = container
	}
	return named
}

// CanHave reports whether the API server allows a field on a container of this type.
func (t ContainerType) CanHave(field string) bool {
	switch field {
	case "resources", "resizePolicy", "ports", "restartPolicy", "restartPolicyRules":
		return t != Ephemeral
	case "lifecycle", "livenessProbe", "readinessProbe", "startupProbe":
		return t != Ephemeral && t != Init
	}
	return true
}

// Check returns an error if the target's requests carry no pod.
func Check(t target.Target) error {
	if t.IsWildcard() {
		return fmt.Errorf("a wildcard also covers kinds that have no pod: those that do are %s", strings.Join(Kinds(), ", "))
	}
	if PathsOf(t) == nil {
		return fmt.Errorf("%s has no pod: the kinds that do are %s", t.Kind, strings.Join(Kinds(), ", "))
	}
	if t.HasOwnKind() {
		return fmt.Errorf("a request to %s/%s does not carry the pod", t.Kind, t.Subresource)
	}
	return nil
}

// CheckMutable is Check, for a target whose pod is to be changed.
func CheckMutable(t target.Target) error {
	if t.Operations.Has(target.Delete) {
		return errors.New("a DELETE has no object to change")
	}
	return Check(t)
}
