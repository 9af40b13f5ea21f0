package review

import (
	"encoding/base64"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Response is the response of a review.
type Response struct {
	UID              string      `json:"uid"`
	Allowed          bool        `json:"allowed"`
	Status           *Status     `json:"status,omitzero"`
	Patch            []byte      `json:"patch,omitzero"`
	PatchType        string      `json:"patchType,omitzero"`
	AuditAnnotations Annotations `json:"auditAnnotations,omitzero"`
	Warnings         []string    `json:"warnings,omitzero"`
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

// AppendTo appends the response as a whole AdmissionReview. It writes what json.Marshal would
// for a [Reply], without the cost of reflection.
func (r *Response) AppendTo(out []byte) []byte {
	out = appendText(out, `{"kind":"`+Kind+`","apiVersion":"`+APIVersion+`","response":{"uid":`, r.UID)
	out = strconv.AppendBool(append(out, `,"allowed":`...), r.Allowed)
	if r.Status != nil {
		status, _ := json.Marshal(r.Status, jsontext.AllowInvalidUTF8(true)) // it has only text and numbers
		out = append(append(out, `,"status":`...), status...)
	}
	if r.Patch != nil {
		out = base64.StdEncoding.AppendEncode(append(out, `,"patch":"`...), r.Patch)
		out = appendText(out, `","patchType":`, r.PatchType)
	}
	out = r.AuditAnnotations.appendTo(out)
	return append(appendList(out, `,"warnings":[`, r.Warnings), "}}"...)
}

// appendList appends nothing for an empty list.
func appendList(out []byte, before string, texts []string) []byte {
	if len(texts) == 0 {
		return out
	}
	for _, text := range texts {
		out, before = appendText(out, before, text), ","
	}
	return append(out, ']')
}

func appendText(out []byte, before, text string) []byte {
	out, _ = jsontext.AppendQuote(append(out, before...), text) // the error only says that bad UTF-8 was replaced
	return out
}
