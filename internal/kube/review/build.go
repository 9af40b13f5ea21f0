package review

import (
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/patch"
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
func New(spec Spec) (*Request, error) { return Decode(string(spec.Encode())) }

// NewIn is New for objects that are parsed already, in place of the spec's. They must not change afterwards.
// Few routes read the rest of a request, so its envelope is written only on demand.
func NewIn(arena *patch.Arena, spec Spec, object, old *patch.Document) *Request {
	t := spec.Target
	r := &Request{
		UID: unsentUID, Name: spec.Name, Namespace: spec.Namespace, Subresource: t.Subresource,
		Kind: KindSentFor(t), Resource: GroupVersionResource{t.Group, t.Version, t.Resource}, Operation: spec.Operation,
		Object: object, OldObject: old, Arena: arena, resent: &resent{object: object, oldObject: old},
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

// Encode writes the spec as a whole AdmissionReview. It may be called for each workload that is
// judged, so it does without reflection.
func (s Spec) Encode() []byte {
	const envelope = 1024 // bytes, as a rule
	t, kind := s.Target, KindSentFor(s.Target)
	out := make([]byte, 0, envelope+len(s.Object)+len(s.OldObject))
	text := func(before, value string) { out = appendText(out, before, value) }
	optional := func(before, value string) {
		if value != "" {
			text(before, value)
		}
	}
	raw := func(before string, value []byte) {
		if len(value) > 0 {
			out = append(append(out, before...), value...)
		}
	}
	text(`{"kind":"`+Kind+`","apiVersion":"`+APIVersion+`","request":{"uid":`, unsentUID)
	for _, names := range [...][3]string{
		{`,"kind":{"group":`, `},"resource":{"group":`, `,"subResource":`},
		{`,"requestKind":{"group":`, `},"requestResource":{"group":`, `,"requestSubResource":`},
	} {
		text(names[0], kind.Group)
		text(`,"version":`, kind.Version)
		text(`,"kind":`, kind.Kind)
		text(names[1], t.Group)
		text(`,"version":`, t.Version)
		text(`,"resource":`, t.Resource)
		out = append(out, '}')
		optional(names[2], t.Subresource)
	}
	optional(`,"name":`, s.Name)
	optional(`,"namespace":`, s.Namespace)
	text(`,"operation":`, s.Operation.String())
	text(`,"userInfo":{"username":`, s.User)
	out = appendList(out, `,"groups":[`, s.Groups)
	if len(s.Extra) > 0 {
		extra, _ := json.Marshal(s.Extra, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // it has only text
		raw(`,"extra":`, extra)
	}
	out = append(out, '}')
	raw(`,"object":`, s.Object)
	raw(`,"oldObject":`, s.OldObject)
	out = strconv.AppendBool(append(out, `,"dryRun":`...), s.DryRun)
	raw(`,"options":`, s.Options)
	return append(out, "}}"...)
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
