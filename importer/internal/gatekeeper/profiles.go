package gatekeeper

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/importer/internal/source"
)

const (
	localhost      = "localhost/"
	runtimeDefault = "runtime/default"
	dockerDefault  = "docker/default"
	unconfined     = "unconfined"
	// unconfigured is the seccomp templates' name for no profile, and can be allowed like any other.
	unconfigured = "not configured"
)

// profiles are those that are allowed for seccomp or AppArmor.
type profiles struct {
	types, files []string
	anyFile      bool
}

// profilesNamed reads the names that annotations have.
func profilesNamed(names []string, defaults ...string) (p profiles) {
	for _, name := range names {
		switch file, local := strings.CutPrefix(name, localhost); {
		case local:
			p.files = append(p.files, file)
		case name == unconfined:
			p.types = append(p.types, "Unconfined")
		case slices.Contains(defaults, name):
			p.types = append(p.types, "RuntimeDefault")
		}
	}
	return p
}

// orElse judges the field of a security context or, if that is absent, what stands in for it.
func (p profiles) orElse(field model.Path, otherwise model.Condition) model.Condition {
	local := model.All(is(field.Field("type"), "Localhost"), model.Any(model.Truth(p.anyFile), among(field.Field("localhostProfile"), p.files)))
	return model.Any(among(field.Field("type"), p.types), local, model.All(model.Absent(field), otherwise))
}

func annotation(key model.Value) model.Path { return model.Pod("metadata", "annotations").Key(key) }

func containerAnnotation(prefix string) model.Path {
	return annotation(model.Concat(model.Text(prefix), model.Ref(model.Container("name"))))
}

func appArmor(k *constraint) []model.Rule {
	names := k.Get("allowedProfiles").Texts()
	allowed, annotated := profilesNamed(names, runtimeDefault), containerAnnotation("container.apparmor.security.beta.kubernetes.io/")
	byPod := allowed.orElse(ofPod("appArmorProfile"), model.Truth(slices.Contains(names, runtimeDefault)))
	return one(k.onContainers(ifGiven(k.Get("allowedProfiles"),
		allowed.orElse(ofContainer("appArmorProfile"), model.Any(among(annotated, names), model.All(model.Absent(annotated), byPod))))))
}

func (k *constraint) seccomp(names []string, allowed profiles, otherwise model.Condition) []model.Rule {
	return one(k.onContainers(model.Any(model.Truth(slices.Contains(names, "*")),
		allowed.orElse(ofContainer("seccompProfile"), allowed.orElse(ofPod("seccompProfile"), otherwise)))))
}

func seccomp(k *constraint) []model.Rule {
	names := seccompNames(k)
	allowed := profilesNamed(names, runtimeDefault, dockerDefault)
	allowed.anyFile = slices.Contains(allowed.files, "*")
	listed := func(p model.Path, otherwise model.Condition) model.Condition {
		return model.Any(among(p, names), model.All(model.Truth(allowed.anyFile), model.Like(p, model.Glob(localhost+"*"))), model.All(model.Absent(p), otherwise))
	}
	return k.seccomp(names, allowed, listed(containerAnnotation("container.seccomp.security.alpha.kubernetes.io/"),
		listed(annotation(model.Text("seccomp.security.alpha.kubernetes.io/pod")), model.Truth(slices.Contains(names, unconfigured)))))
}

// seccompNames adds to the allowed profiles the names that annotations have for them.
func seccompNames(k *constraint) []string {
	names, files := k.Get("allowedProfiles").Texts(), k.Get("allowedLocalhostFiles").Texts()
	for _, name := range slices.Clone(names) {
		older := map[string][]string{
			"RuntimeDefault": {runtimeDefault, dockerDefault}, "Unconfined": {unconfined}, "Localhost": slice.Map(files, func(file string) string { return localhost + file }),
		}[name]
		listed := slices.ContainsFunc(names, func(name string) bool { return name == "*" || slices.Contains(older, name) })
		switch {
		case len(files) > 0:
			names = append(names, older...)
		case len(older) > 0 && !listed:
			k.Get("allowedProfiles").Refuse(source.Because("the template's Rego ignores RuntimeDefault and Unconfined unless there are allowedLocalhostFiles, and its CEL does not",
				"add runtime/default or unconfined to allowedProfiles, which both read alike, and import again"))
		}
	}
	return names
}

func seccompV2(k *constraint) []model.Rule {
	names, files := k.Get("allowedProfiles").Texts(), k.Get("allowedLocalhostFiles").Texts()
	allowed := profiles{types: slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name != "RuntimeDefault" && name != "Unconfined" }), anyFile: slices.Contains(files, "*")}
	if slices.Contains(names, "Localhost") {
		allowed.files = files
	}
	return k.seccomp(names, allowed, model.Truth(slices.Contains(names, unconfigured)))
}
