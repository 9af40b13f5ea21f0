package review

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Response is the response of a review.
type Response struct {
	UID              string            `json:"uid"`
	Allowed          bool              `json:"allowed"`
	Status           *Status           `json:"status,omitzero"`
	Patch            []byte            `json:"patch,omitzero"`
	PatchType        string            `json:"patchType,omitzero"`
	AuditAnnotations map[string]string `json:"auditAnnotations,omitzero"`
	Warnings         []string          `json:"warnings,omitzero"`
}

// Status says why a request was refused.
type Status struct {
	Status  string `json:"status"`
	Message string `json:"message"`
	Reason  string `json:"reason"`
	Code    int    `json:"code"`
}

// Reply is the AdmissionReview that carries a response.
type Reply struct {
	Kind       string   `json:"kind"`
	APIVersion string   `json:"apiVersion"`
	Response   Response `json:"response"`
}

// Allow admits the object with a patch, which may be nil.
func (r *Response) Allow(patch []byte) {
	r.Allowed, r.Patch = true, patch
	if patch != nil {
		r.PatchType = "JSONPatch"
	}
}

// Deny refuses the request as Forbidden. With the reason Invalid, kubectl would
// drop the message, and apply --force would delete the object to create it again.
func (r *Response) Deny(message string) {
	r.Status = &Status{Status: "Failure", Message: message, Reason: "Forbidden", Code: http.StatusForbidden}
}

// Encode writes the response as a whole AdmissionReview.
func (r *Response) Encode() ([]byte, error) {
	return json.Marshal(&Reply{Kind, APIVersion, *r},
		json.Deterministic(len(r.AuditAnnotations) > 1), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}
