package patch_test

import (
	"os"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/text/patch"
)

// BenchmarkScan shows what the package's own scanner gains over a general one,
// which here only checks the text and makes no outline.
func BenchmarkScan(b *testing.B) {
	data, err := os.ReadFile("../testdata/reviews/pod-create.json")
	require.NoError(b, err)
	text := string(data)
	b.Run("Parse", func(b *testing.B) {
		for b.Loop() {
			if _, err := patch.Parse(text); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("jsontext", func(b *testing.B) {
		for b.Loop() {
			if !jsontext.Value(data).IsValid() {
				b.Fatal("invalid")
			}
		}
	})
}
