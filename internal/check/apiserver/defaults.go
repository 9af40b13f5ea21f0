package apiserver

import (
	"encoding/base64"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// setDefaults does what the API server does whenever it decodes an object: before
// the first webhook and after each patch. It returns a description, if the kind has any.
// Fields of the wrong shape are left for rules to report.
func setDefaults(kind review.GroupVersionKind, object *patch.Document) string {
	if kind.Group != "" {
		return ""
	}
	switch kind.Kind {
	case "Pod":
		podview.DefaultRequests(object)
		return "takes missing requests from limits"
	case "Namespace":
		_ = object.Set(object.Get("metadata", "name").Text(), "metadata", "labels", corev1.LabelMetadataName)
		return "labels the namespace with its name"
	case "Secret":
		for key, value := range object.Get("stringData").Members() {
			_ = object.Set(base64.StdEncoding.EncodeToString([]byte(value.Text())), "data", key)
		}
		object.Remove("stringData")
		return "moves stringData into data"
	}
	return ""
}

// resetStatus does what the API server does between the two phases: status can
// be written only through its subresource, where there is one.
func (s *Server) resetStatus(req *review.Request, object *patch.Document) string {
	stored := req.OldObject.Get("status")
	switch {
	case req.Subresource != "" || object.Get("status").Equal(stored) || !s.hasStatusSubresource(req.Kind):
	case req.Operation == target.Create && isCore(req, "Node"): // a kubelet registers with its status
	case stored == nil:
		object.Remove("status")
		return "drops status, which only the status subresource can write"
	default:
		_ = object.Set(stored, "status") // the object is a mapping
		return "keeps the stored status, which only the status subresource can write"
	}
	return ""
}

func (s *Server) hasStatusSubresource(kind review.GroupVersionKind) bool {
	if (target.Target{Group: kind.Group, Kind: kind.Kind}).Builtin() {
		return true
	}
	if d, ok := s.definitions[groupKind{kind.Group, kind.Kind}]; ok {
		return slices.Contains(d.statusVersions, kind.Version)
	}
	for _, t := range s.targets(kind.Group, kind.Kind) {
		if t.Subresource == "status" {
			return true
		}
	}
	return false
}
