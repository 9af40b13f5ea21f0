package admission_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// sample is a review that a real API server sent.
func sample(t testing.TB, name string) string {
	t.Helper()
	body, err := os.ReadFile(filepath.Join("..", "testdata", "reviews", name+".json"))
	require.NoError(t, err)
	return string(body)
}

// creation is a review that creates a Pod, with the object's bytes as given.
func creation(object string) string {
	return string(review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Create, Object: []byte(object)}.Encode())
}

func send(mux *admission.Mux, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	mux.ServeHTTP(recorder, request)
	return recorder
}

// post reads the reply with Kubernetes' own types, and applies its patch to the bytes sent.
func post(t testing.TB, mux *admission.Mux, path, body string) (response *admissionv1.AdmissionResponse, object string) {
	t.Helper()
	return replyTo(t, body, send(mux, path, body))
}

func replyTo(t testing.TB, body string, recorder *httptest.ResponseRecorder) (response *admissionv1.AdmissionResponse, object string) {
	t.Helper()
	require.Equal(t, http.StatusOK, recorder.Code, recorder.Body.String())
	var sent, reply admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal([]byte(body), &sent))
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &reply))
	require.Equal(t, sent.TypeMeta, reply.TypeMeta)
	require.Equal(t, sent.Request.UID, reply.Response.UID)
	require.Equal(t, reply.Response.Patch != nil, reply.Response.PatchType != nil)
	if reply.Response.Patch == nil {
		return reply.Response, string(sent.Request.Object.Raw)
	}
	return reply.Response, applied(t, string(sent.Request.Object.Raw), reply.Response.Patch)
}

func applied(t testing.TB, object string, patch []byte) string {
	t.Helper()
	operations, err := jsonpatch.DecodePatch(patch)
	require.NoError(t, err)
	patched, err := operations.Apply([]byte(object))
	require.NoError(t, err)
	return string(patched)
}
