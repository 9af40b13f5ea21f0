package endpoint_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/serve/endpoint"
)

// platform holds the policy of 50 rules that make bench measures, and its cases.
const platform = "../../bench/platform"

type platformCase struct {
	Name, Phase, Review string
	Annotations         map[string]string
}

func fiftyRules(tb testing.TB) (http.Handler, []platformCase) {
	files, err := policy.Read(filepath.Join(platform, "policy.yaml"))
	require.NoError(tb, err)
	set, err := policy.Compile(files)
	require.NoError(tb, err)
	table, err := dispatch.NewTable(set.Webhooks...)
	require.NoError(tb, err)
	data, err := os.ReadFile(filepath.Join(platform, "cases.json"))
	require.NoError(tb, err)
	var cases []platformCase
	require.NoError(tb, json.Unmarshal(data, &cases))
	require.NotEmpty(tb, cases)
	log := slog.New(slog.NewTextHandler(io.Discard, nil)) // a refusal pays for its log line
	return endpoint.New(endpoint.Config{Table: func() *dispatch.Table { return table }, Log: log}), cases
}

// verify checks the reply to a case, and returns a function that serves it again.
func (c platformCase) verify(tb testing.TB, handler http.Handler) func() {
	body, err := os.ReadFile(filepath.Join(platform, c.Review))
	require.NoError(tb, err)
	request := httptest.NewRequest(http.MethodPost, "/"+c.Phase+"?timeout=30s", bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	var reply struct {
		Response struct {
			Allowed          bool
			Warnings         []string
			AuditAnnotations map[string]string
		}
	}
	require.NoError(tb, json.Unmarshal(recorder.Body.Bytes(), &reply))
	require.Equal(tb, c.Annotations, reply.Response.AuditAnnotations)
	require.Equal(tb, c.Annotations["denied-by"] == "", reply.Response.Allowed)
	require.Empty(tb, reply.Response.Warnings)

	w := discard{http.Header{}}
	return func() {
		request.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, request)
	}
}

// BenchmarkFiftyRules is the last part of make bench without TLS and sockets, for profiling.
// Compare it with BenchmarkReview/validate.
func BenchmarkFiftyRules(b *testing.B) {
	handler, cases := fiftyRules(b)
	for _, c := range cases {
		measure(b, c.Name, c.verify(b, handler))
	}
}

func TestTheBenchmarkedObjectsBreakTenRulesOrNone(t *testing.T) {
	handler, cases := fiftyRules(t)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			c.verify(t, handler)
			if denied := c.Annotations["denied-by"]; denied != "" {
				assert.Len(t, strings.Split(denied, ","), 10)
			}
		})
	}
}
