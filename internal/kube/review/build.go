package review

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
)

// Spec describes a request that no API server sent.
type Spec struct {
	Target                target.Target
	Operation             target.Operations
	Namespace, Name, User string
	Groups                []string
	Extra                 map[string][]string
	DryRun                bool
	// Object, OldObject and Options are JSON, or empty.
	Object, OldObject, Options []byte
}

// New returns the request that the API server would send for the spec.
func New(spec Spec) (*Request, error) {
	body, err := spec.encode()
	if err != nil {
		return nil, err
	}
	return Decode(string(body))
}

// NewIn is New for objects that are parsed already, in place of the spec's. They must not change afterwards.
// Few routes read the rest of a request, so its envelope is written only on demand.
func NewIn(room *arena.Arena, spec Spec, object, old *patch.Document) *Request {
	t := spec.Target
	r := &Request{
		UID: unsentUID, Name: spec.Name, Namespace: spec.Namespace, Subresource: t.Subresource,
		Kind: KindSentFor(t), Resource: GroupVersionResource{t.Group, t.Version, t.Resource}, Operation: spec.Operation,
		Object: object, OldObject: old, Arena: room, resent: &resent{object: object, oldObject: old},
	}
	var fields *patch.Document
	r.unsent = func() *patch.Document {
		if fields == nil {
			fields = r.Literal(string(spec.Encode())).Get("request")
		}
		return fields
	}
	return r
}

const unsentUID = "00000000-0000-0000-0000-000000000000"

// Encode writes the spec as a whole AdmissionReview. It panics if one of the spec's objects is not JSON.
func (s Spec) Encode() []byte {
	body, err := s.encode()
	if err != nil {
		panic(err)
	}
	return body
}

func (s Spec) encode() ([]byte, error) {
	type user struct {
		Username string              `json:"username"`
		Groups   []string            `json:"groups,omitempty"`
		Extra    map[string][]string `json:"extra,omitempty"`
	}
	type request struct {
		UID                string               `json:"uid"`
		Kind               GroupVersionKind     `json:"kind"`
		Resource           GroupVersionResource `json:"resource"`
		Subresource        string               `json:"subResource,omitzero"`
		RequestKind        GroupVersionKind     `json:"requestKind"`
		RequestResource    GroupVersionResource `json:"requestResource"`
		RequestSubresource string               `json:"requestSubResource,omitzero"`
		Name               string               `json:"name,omitzero"`
		Namespace          string               `json:"namespace,omitzero"`
		Operation          string               `json:"operation"`
		User               user                 `json:"userInfo"`
		Object             jsontext.Value       `json:"object,omitzero"`
		OldObject          jsontext.Value       `json:"oldObject,omitzero"`
		DryRun             bool                 `json:"dryRun"`
		Options            jsontext.Value       `json:"options,omitzero"`
	}
	type envelope struct {
		Kind       string  `json:"kind"`
		APIVersion string  `json:"apiVersion"`
		Request    request `json:"request"`
	}
	t := s.Target
	kind, resource := KindSentFor(t), GroupVersionResource{t.Group, t.Version, t.Resource}
	return json.Marshal(&envelope{Kind, APIVersion, request{
		UID: unsentUID, Name: s.Name, Namespace: s.Namespace, Operation: s.Operation.String(), DryRun: s.DryRun,
		Kind: kind, Resource: resource, Subresource: t.Subresource,
		RequestKind: kind, RequestResource: resource, RequestSubresource: t.Subresource,
		User:   user{s.User, s.Groups, s.Extra},
		Object: given(s.Object), OldObject: given(s.OldObject), Options: given(s.Options),
	}}, jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// given is nil for no text, so that the member is left out.
func given(text []byte) jsontext.Value {
	if len(text) == 0 {
		return nil
	}
	return text
}

// KindSentFor returns the target's kind, unless its subresource has one of its own.
func KindSentFor(t target.Target) GroupVersionKind {
	switch t.Subresource {
	case "scale":
		return GroupVersionKind{"autoscaling", "v1", "Scale"}
	case "eviction":
		return GroupVersionKind{"policy", "v1", "Eviction"}
	case "token":
		return GroupVersionKind{"authentication.k8s.io", "v1", "TokenRequest"}
	case "binding":
		return GroupVersionKind{"", "v1", "Binding"}
	case "exec":
		return GroupVersionKind{"", "v1", "PodExecOptions"}
	case "attach":
		return GroupVersionKind{"", "v1", "PodAttachOptions"}
	case "portforward":
		return GroupVersionKind{"", "v1", "PodPortForwardOptions"}
	case "proxy":
		return GroupVersionKind{"", "v1", t.Kind + "ProxyOptions"}
	}
	return GroupVersionKind{t.Group, t.Version, t.Kind}
}
