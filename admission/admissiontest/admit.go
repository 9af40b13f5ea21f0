// Package admissiontest tests an [admission.Mux] without a cluster.
//
// [Admit] does what the API server does: it sends a review as JSON to /mutate,
// applies the patch with the library that the API server uses, and sends the
// outcome to /validate.
//
//	result := admissiontest.Admit(t, mux, admissiontest.Request{Object: admissiontest.File("testdata/pod.yaml")})
//	result.Golden(t, "testdata/pod.golden")
//
// Of the API server's defaulting it does one step, which often surprises: a
// Pod's missing requests are taken from its limits.
package admissiontest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// Admit takes a request through mux's mutators and then its validators. A denial
// is a result like any other. The test stops if no handler matches the request,
// if a handler fails or panics, or if the mutators change or deny their own
// output, which the API server may send them.
func Admit(t testing.TB, mux *admission.Mux, request Request) *Result {
	t.Helper()
	result, err := admit(mux, request)
	if err != nil {
		t.Fatalf("admissiontest: %v", err)
	}
	return result
}

func admit(mux *admission.Mux, request Request) (*Result, error) {
	req, err := request.review(mux)
	if err != nil {
		return nil, err
	}
	var object []byte
	if req.Object != nil {
		if object, err = defaulted(req, req.Object.JSON()); err != nil {
			return nil, err
		}
	}

	result := &Result{}
	response, object, err := call(mux, dispatch.Mutate, req, object)
	if err != nil {
		return nil, err
	}
	if result.add(response); !result.Allowed {
		return result, nil
	}
	if result.Patch = string(response.Patch); result.Patch != "" {
		if err := checkSecondPass(mux, req, object); err != nil {
			return nil, err
		}
	}

	if response, _, err = call(mux, dispatch.Validate, req, object); err != nil {
		return nil, err
	}
	if result.add(response); result.Allowed {
		result.Object = object
	}
	return result, nil
}

func (r *Result) add(response review.Response) {
	r.Allowed = response.Allowed
	if response.Status != nil {
		r.Message = response.Status.Message
	}
	r.Warnings = append(r.Warnings, response.Warnings...)
	if r.AuditAnnotations == nil {
		r.AuditAnnotations = response.AuditAnnotations
	}
	maps.Copy(r.AuditAnnotations, response.AuditAnnotations)
}

func checkSecondPass(mux *admission.Mux, req *review.Request, first []byte) error {
	response, second, err := call(mux, dispatch.Mutate, req, first)
	switch {
	case err != nil:
		return fmt.Errorf("on a second pass: %w", err)
	case !response.Allowed:
		return errors.New("the mutators deny their own output, which the API server may send them: " + response.Status.Message)
	case response.Patch != nil:
		return errors.New("the mutators change their own output, which the API server may send them; the second pass did this:\n" + objectDiff(first, second))
	}
	return nil
}

// call sends req with object in it, and returns object with the reply's patch applied.
func call(mux *admission.Mux, phase dispatch.Phase, req *review.Request, object []byte) (review.Response, []byte, error) {
	body, err := encode(req, object)
	if err != nil {
		return review.Response{}, nil, err
	}
	post := httptest.NewRequest(http.MethodPost, "/"+phase.String(), bytes.NewReader(body))
	post.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	mux.ServeHTTP(recorder, post)
	if recorder.Code != http.StatusOK {
		return review.Response{}, nil, fmt.Errorf("/%s answered HTTP %d: %s", phase, recorder.Code, bytes.TrimSpace(recorder.Body.Bytes()))
	}

	var reply review.Reply
	if err := json.Unmarshal(recorder.Body.Bytes(), &reply); err != nil || reply.Response.Patch == nil {
		return reply.Response, object, err
	}
	operations, err := jsonpatch.DecodePatch(reply.Response.Patch)
	if err == nil {
		object, err = operations.Apply(object)
	}
	if err != nil {
		return review.Response{}, nil, fmt.Errorf("the patch %s does not apply: %w", reply.Response.Patch, err)
	}
	object, err = defaulted(req, object)
	return reply.Response, object, err
}

func encode(req *review.Request, object []byte) ([]byte, error) {
	fields := req.Fields.Clone()
	if object != nil {
		document, err := patch.Parse(object)
		if err == nil {
			err = fields.Set(document, "object")
		}
		if err != nil {
			return nil, err
		}
	}
	return fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"request":%s}`, review.APIVersion, review.Kind, fields.JSON()), nil
}

func defaulted(req *review.Request, object []byte) ([]byte, error) {
	if req.Kind.Group != "" || req.Kind.Kind != "Pod" || req.Operation != target.Create {
		return object, nil
	}
	pod, err := patch.Parse(object)
	if err != nil {
		return nil, err
	}
	podview.DefaultRequests(pod)
	return pod.JSON(), nil
}
