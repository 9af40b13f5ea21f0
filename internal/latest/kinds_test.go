package latest_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/target"
)

// The API server in the end-to-end tests may be older than this module's API, whose kinds
// are marked in their source for the client generator.
func TestEveryKindOfTheAPIModuleIsKnown(t *testing.T) {
	module := runGo(t, ".", "list", "-m", "-f", "{{.Dir}}", "k8s.io/api")
	files, err := filepath.Glob(filepath.Join(module, "*", "v*", "types*.go"))
	require.NoError(t, err)
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	groupName := regexp.MustCompile(`GroupName = "(.*)"`)
	marked := regexp.MustCompile(`(?s)// \+genclient\n(.*?)type (\w+) struct \{(.*?)\n\}`)
	seen := 0
	for _, file := range files {
		folder := filepath.Dir(file)
		for _, match := range marked.FindAllStringSubmatch(read(file), -1) {
			marks, kind, fields := match[1], match[2], match[3]
			group := groupName.FindStringSubmatch(read(filepath.Join(folder, "register.go")))[1]
			if group == "imagepolicy.k8s.io" || group == "policy" && kind == "Eviction" {
				continue // the bodies of calls, not resources
			}
			seen++
			got := target.Target{Group: group, Version: filepath.Base(folder), Kind: kind}
			assert.True(t, got.Builtin(), got)
			assert.Empty(t, got.Doubt(), got)
			assert.Equal(t, strings.Contains(marks, "nonNamespaced"), got.ClusterScoped(), got)
			if strings.Contains(fields, "\n\tStatus ") && !strings.HasSuffix(kind, "Review") {
				assert.True(t, got.HasSubresource("status"), got)
			}
		}
	}
	assert.Greater(t, seen, 100)
}
