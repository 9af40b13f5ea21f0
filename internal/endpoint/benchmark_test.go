package endpoint_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/endpoint"
	"github.com/usher/usher/internal/policy"
)

// discard is a ResponseWriter that costs nothing.
type discard struct{ header http.Header }

func (d discard) Header() http.Header       { return d.header }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             { panic("the review was refused") }

// BenchmarkReview is the work of make bench without TLS and sockets, for profiling.
func BenchmarkReview(b *testing.B) {
	files, err := policy.Read("../bench/policy.yaml")
	require.NoError(b, err)
	set, err := policy.Compile(files)
	require.NoError(b, err)
	table, err := dispatch.NewTable(set.Webhooks...)
	require.NoError(b, err)
	handler := endpoint.New(endpoint.Config{Table: func() *dispatch.Table { return table }})
	data, err := os.ReadFile("../../testdata/reviews/pod-create.json")
	require.NoError(b, err)
	body := string(data)

	for _, phase := range []string{"mutate", "validate"} {
		b.Run(phase, func(b *testing.B) {
			request := httptest.NewRequest(http.MethodPost, "/"+phase+"?timeout=10s", strings.NewReader(body))
			request.Header.Set("Content-Type", "application/json")
			w := discard{http.Header{}}
			b.ReportAllocs()
			for b.Loop() {
				request.Body = io.NopCloser(strings.NewReader(body))
				handler.ServeHTTP(w, request)
			}
		})
	}
}
