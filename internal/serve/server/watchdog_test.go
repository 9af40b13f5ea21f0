package server

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// watched returns an object as the watchdog leaves it.
func watched(t *testing.T, to target.Target, object string, dryRun bool) string {
	t.Helper()
	body := review.Spec{Target: to, Operation: target.Update, Object: []byte(object), OldObject: []byte(object), DryRun: dryRun}.Encode()
	recorder := httptest.NewRecorder()
	Watchdog{Report: func() health.Report { return health.Report{Serving: "a"} }}.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)))
	var reply review.Reply
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &reply))
	if reply.Response.Patch == nil {
		return object
	}
	patch, err := jsonpatch.DecodePatch(reply.Response.Patch)
	require.NoError(t, err)
	got, err := patch.Apply([]byte(object))
	require.NoError(t, err)
	return string(got)
}

func TestStampChangesOnlyItsAnnotation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const stamped = `"usher.internal/reached-at":"2000-01-01T00:00:00Z"`
		for lease, want := range map[string]string{
			`{"metadata":{"name":"a"}}`: `{"metadata":{"name":"a","annotations":{` + stamped + `}}}`,
			`{"metadata":{"annotations":{"x":"y","usher.internal/reached-at":"old"}}}`: `{"metadata":{"annotations":{"x":"y",` + stamped + `}}}`,
		} {
			assert.JSONEq(t, want, watched(t, target.Of("coordination.k8s.io/v1", "Lease"), lease, false))
		}
	})
}

func TestOnlyADryRunThatAsksGetsTheReport(t *testing.T) {
	const asking, other = `{"metadata":{"annotations":{"usher.internal/status":""}}}`, `{"metadata":{}}`
	deployment := target.Of("apps/v1", "Deployment")
	assert.Contains(t, watched(t, deployment, asking, true), `\"serving\":\"a\"`)
	assert.JSONEq(t, asking, watched(t, deployment, asking, false))
	assert.JSONEq(t, other, watched(t, deployment, other, true))
}
