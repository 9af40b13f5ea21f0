package review

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Response is the response of a review.
type Response struct {
	UID              string            `json:"uid"`
	Allowed          bool              `json:"allowed"`
	Status           *Status           `json:"status,omitzero"`
	Patch            []byte            `json:"patch,omitzero"`
	PatchType        string            `json:"patchType,omitzero"`
	AuditAnnotations map[string]string `json:"auditAnnotations,omitempty"`
	Warnings         []string          `json:"warnings,omitempty"`
}

// Status says why a request was refused.
type Status struct {
	Status  string `json:"status"`
	Message string `json:"message"`
	Reason  string `json:"reason"`
	Code    int    `json:"code"`
	// Details are for programs. kubectl shows only the message.
	Details *metav1.StatusDetails `json:"details,omitzero"`
}

// Reply is the AdmissionReview that carries a response.
type Reply struct {
	Kind       string   `json:"kind"`
	APIVersion string   `json:"apiVersion"`
	Response   Response `json:"response"`
}

// Allow admits the object with a patch, which may be empty.
func (r *Response) Allow(patch []byte) {
	r.Allowed = true
	if len(patch) > 0 {
		r.Patch, r.PatchType = patch, "JSONPatch"
	}
}

// Deny refuses the request as Forbidden. With the reason Invalid, kubectl would
// drop the message, and apply --force would delete the object to create it again.
func (r *Response) Deny(message string) {
	r.Status = &Status{Status: "Failure", Message: message, Reason: "Forbidden", Code: http.StatusForbidden}
}

// Annotate adds an entry for the API server's audit log.
func (r *Response) Annotate(key, value string) {
	if r.AuditAnnotations == nil {
		r.AuditAnnotations = map[string]string{}
	}
	r.AuditAnnotations[key] = value
}

// Encode writes the response as a whole AdmissionReview. What is not UTF-8 in a message becomes U+FFFD.
func (r *Response) Encode() []byte {
	reply := &Reply{Kind: Kind, APIVersion: APIVersion, Response: *r}
	text, _ := json.Marshal(reply, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // it has only text and numbers
	return text
}
