package admission_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// contents joins the files that the patterns match.
func contents(t *testing.T, patterns ...string) string {
	var all strings.Builder
	for _, pattern := range patterns {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			all.Write(text)
		}
	}
	return all.String()
}

func TestEverySnippetOfTheManualIsFromCodeThatCompiles(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	code := words(contents(t, "../examples/*/*.go", "example_test.go", "*/example_test.go", "../patch/manual_test.go", "../internal/bench/kubebuildertest/glue.go"))
	snippets := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllStringSubmatch(contents(t, "../docs/go.md", "../docs/go/*.md"), -1)
	assert.Greater(t, len(snippets), 10)
	for _, snippet := range snippets {
		assert.True(t, strings.Contains(code, words(snippet[1])), "no example has this:\n%s", snippet[1])
	}
}
