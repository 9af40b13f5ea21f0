package review_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

func samples(t testing.TB) map[string]string {
	names, err := filepath.Glob(filepath.Join("..", "..", "..", "testdata", "reviews", "*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, names)
	bodies := map[string]string{}
	for _, name := range names {
		body, err := os.ReadFile(name)
		require.NoError(t, err)
		bodies[strings.TrimSuffix(filepath.Base(name), ".json")] = string(body)
	}
	return bodies
}

func TestDecodeNamesTheCause(t *testing.T) {
	good := samples(t)["exam-status-update"]
	for _, c := range [][3]string{
		{`"AdmissionReview"`, `"Pod"`, "not an AdmissionReview"},
		{`admission.k8s.io/v1`, `admission.k8s.io/v1beta1`, "apiVersion must be admission.k8s.io/v1"},
		{`"request"`, `"response"`, "has no request"},
		{`"uid"`, `"id"`, "request.uid is missing"},
		{`"name":"algebra"`, `"name":1`, "request.name must be a string"},
		{`"kind":"Exam"`, `"kind":null`, "request.kind.kind is missing"},
		{`"UPDATE"`, `"PATCH"`, "request.operation must be CREATE, UPDATE, DELETE or CONNECT"},
		{`"object":`, `"object":[],"x":`, "request.object must be an object"},
		{`"oldObject":`, `"x":`, "request.oldObject is missing"},
	} {
		_, err := review.Decode(strings.Replace(good, c[0], c[1], 1))
		assert.ErrorContains(t, err, c[2])
	}
}

func TestDecodeNamesEachFaultyFieldOnce(t *testing.T) {
	_, err := review.Decode(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":1,"kind":{"kind":"Pod"}}}`)
	assert.EqualError(t, err, "request.uid must be a string; request.kind.version is missing; request.operation is missing; request.object is missing")
}

func TestNewRoutesLikeTheAPIServersOwn(t *testing.T) {
	for name, pattern := range map[string]string{
		"deployment-scale": "Deployment/scale", "pod-exec": "Pod/exec", "pod-eviction": "Pod/eviction",
		"pod-resize": "Pod/resize", "memcached-deletecollection": "cache.my.domain/v1/Memcached",
	} {
		sent, err := review.Decode(samples(t)[name])
		require.NoError(t, err)
		to, err := target.Parse(pattern)
		require.NoError(t, err)
		built, err := review.New(review.Spec{Target: to, Operation: sent.Operation, Object: sent.Object.JSON(), OldObject: sent.OldObject.JSON()})
		require.NoError(t, err)
		assert.Equal(t, []any{sent.Kind, sent.Resource, sent.Subresource}, []any{built.Kind, built.Resource, built.Subresource}, name)
	}
}

// FuzzDecode wants whatever decodes to have an answer that carries its uid back.
func FuzzDecode(f *testing.F) {
	for _, body := range samples(f) {
		if len(body) < 3000 {
			f.Add(body)
		}
	}
	f.Fuzz(func(t *testing.T, body string) {
		req, err := review.Decode(body)
		if err != nil {
			return
		}
		var sent, request map[string]json.RawMessage
		var uid string
		require.NoError(t, json.Unmarshal([]byte(body), &sent))
		require.NoError(t, json.Unmarshal(sent["request"], &request))
		require.NoError(t, json.Unmarshal(request["uid"], &uid))
		require.Equal(t, req.Operation == target.Delete, req.Object == nil)

		encoded := (&review.Response{UID: req.UID}).Encode()
		var reply review.Reply
		require.NoError(t, json.Unmarshal(encoded, &reply))
		require.Equal(t, uid, reply.Response.UID)
	})
}
