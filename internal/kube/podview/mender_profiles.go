package podview

import (
	"strings"

	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

// A seccomp or AppArmor profile has a field, and an older annotation. The API server refuses a pod in which the two differ.

const (
	podSeccompAnnotation    = "seccomp.security.alpha.kubernetes.io/pod"
	seccompAnnotationPrefix = "container.seccomp.security.alpha.kubernetes.io/"
)

func isProfileAnnotation(key string) bool {
	return key == podSeccompAnnotation || strings.HasPrefix(key, seccompAnnotationPrefix) || strings.HasPrefix(key, wellknown.AppArmorAnnotationPrefix)
}

func hasProfileAnnotation(pod *patch.Document) bool {
	for key := range pod.Get("metadata", "annotations").Members() {
		if isProfileAnnotation(key) {
			return true
		}
	}
	return false
}

func (m *mender) dropProfileConflicts() {
	if !hasProfileAnnotation(m.pod) {
		return
	}
	spec := m.pod.Get("spec")
	m.agree(podSeccompAnnotation, spec, m.submitted.Get("spec"), "seccompProfile")
	for _, container := range Containers(m.pod) {
		name, was := container.Get("name").Text(), m.original(container)
		m.agree(seccompAnnotationPrefix+name, container, was, "seccompProfile")
		if m.agree(wellknown.AppArmorAnnotationPrefix+name, container, was, "appArmorProfile"); container.Get(securityContext, "appArmorProfile") == nil {
			m.agreeWithPod(wellknown.AppArmorAnnotationPrefix+name, container)
		}
	}
}

// agree settles a difference between an annotation and the profile of a spec or a container. The pod's own
// choice stays under a default. Any other edit to the field wins, so that the annotation is no way round it.
func (m *mender) agree(key string, owner, was *patch.Document, field string) {
	switch profile := owner.Get(securityContext, field); {
	case !m.differ(key, profile), fixed.Revert(m.pod, m.submitted, "metadata", "annotations", key) && !m.differ(key, profile):
	case profile.Equal(was.Get(securityContext, field)):
	case m.yielding:
		fixed.Revert(owner, was, securityContext, field)
	default:
		m.pod.Remove("metadata", "annotations", key)
	}
}

// agreeWithPod is for a container that takes the pod's AppArmor profile. Under a default it keeps its own
// in a field, as the API server would write it, so that the other containers still get the default.
func (m *mender) agreeWithPod(key string, container *patch.Document) {
	const field = "appArmorProfile"
	spec, was := m.pod.Get("spec"), m.submitted.Get("spec")
	profile := spec.Get(securityContext, field)
	kind, name := profileIn(m.pod.Get("metadata", "annotations", key).Text())
	if !m.yielding || kind == "" || !m.differ(key, profile) || profile.Equal(was.Get(securityContext, field)) {
		m.agree(key, spec, was, field)
		return
	}
	if _ = container.Set(kind, securityContext, field, "type"); name != "" {
		_ = container.Set(name, securityContext, field, "localhostProfile")
	}
}

func (m *mender) differ(key string, profile *patch.Document) bool {
	annotation := m.pod.Get("metadata", "annotations", key)
	kind, name := profileIn(annotation.Text())
	return annotation != nil && profile.Get("type") != nil && (kind != profile.Get("type").Text() || name != profile.Get("localhostProfile").Text())
}

// profileIn returns the type and the localhostProfile that an annotation stands for.
func profileIn(annotation string) (kind, name string) {
	if name, local := strings.CutPrefix(annotation, "localhost/"); local {
		return "Localhost", name
	}
	switch annotation {
	case "runtime/default", "docker/default":
		return "RuntimeDefault", ""
	case "unconfined":
		return "Unconfined", ""
	}
	return "", ""
}
