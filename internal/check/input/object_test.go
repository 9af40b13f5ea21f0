package input

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func describe(sources []Source) (all []string) {
	for object, problem := range Objects(sources) {
		if problem != nil {
			all = append(all, filepath.ToSlash(problem.Error()))
		} else {
			all = append(all, fmt.Sprintf("%s:%d: %s %s", filepath.ToSlash(object.File), object.Node.Line, object.APIVersion, object.Kind))
		}
	}
	return all
}

func TestDocumentsAndLists(t *testing.T) {
	stream := `apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod}
  - {apiVersion: apps/v1, kind: DeploymentList, items: [{metadata: {name: untyped}}]}
  - {metadata: {name: untyped}}
---
{apiVersion: v1, kind: List, items: null}
---
{apiVersion: example.com/v1, kind: AllowList}
---
{apiVersion: usher.internal/v1, kind: Policy}
---
just text
---
kind: Pod
---
{apiVersion: v1, kind: List, items: 3}
`
	assert.Equal(t, []string{
		"<stdin>:4: v1 Pod",
		"<stdin>:5: apps/v1 Deployment",
		"<stdin>:6: not a Kubernetes object: it has no kind",
		"<stdin>:10: example.com/v1 AllowList",
		"<stdin>:14: not a Kubernetes object: expected a mapping with apiVersion and kind",
		"<stdin>:16: not a Kubernetes object: it has no apiVersion",
		"<stdin>:18: the items of a List must be a list",
	}, describe(Sources([]string{"-"}, strings.NewReader(stream))))
}

func TestFoldersAreReadInOrderWithoutWhatIsNotAManifest(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"app/b.YML", "app/a/z.json", "app/kustomization.yaml", "app/.git/c.yaml", "app/.d.yaml", "app/README.md", "docs/README.md"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(`{"apiVersion":"v1","kind":"Pod"}`), 0o600))
	}
	assert.Equal(t, []string{
		"app/a/z.json:1: v1 Pod",
		"app/b.YML:1: v1 Pod",
		"docs: the folder has no .yaml, .yml or .json file",
		"docs/README.md:1: v1 Pod",
	}, describe(Sources([]string{"app", "docs", "docs/README.md"}, nil)))
}

func TestSpooledInputIsReadTwiceAndLeavesNoFile(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	sources, release := Spool(Sources([]string{"-"}, strings.NewReader("{apiVersion: v1, kind: Pod}")))
	for range 2 {
		assert.Equal(t, []string{"<stdin>:1: v1 Pod"}, describe(sources))
	}
	release()
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}
