package target

import "strings"

// Prerelease reports whether the version is an alpha or a beta.
func (t Target) Prerelease() bool {
	return strings.Contains(t.Version, "alpha") || strings.Contains(t.Version, "beta")
}

// Removed reports whether only releases that are too old to be supported have the kind in this version.
func (t Target) Removed() bool {
	b, found := find(&t.Group, t.Kind)
	switch {
	case !found || !lists(b.versions, t.Version):
		return false
	case t.Group == formerGroup, t.Kind == "PodSecurityPolicy":
		return true
	case !t.Prerelease():
		return false
	case t.Group == "flowcontrol.apiserver.k8s.io":
		return t.Version != "v1beta3"
	case strings.Contains(t.Kind, "AdmissionPolicy"), t.Kind == "SelfSubjectReview":
		return false
	}
	// Of the others, only those that are new have kept an early version. The access reviews are old.
	return !b.is(uneven|recent) || strings.HasSuffix(t.Kind, "Review")
}
