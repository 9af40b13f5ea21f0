package admissiontest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDecode(t *testing.T) {
	var admitted mouse
	Admit(t, sizeMux(), Request{Object: smallMouse}).Decode(t, &admitted)
	assert.Equal(t, 3, admitted.Spec.Size)

	denied := &Result{Message: "too big"}
	assert.Contains(t, failureOf(t, func(t testing.TB) { denied.Decode(t, &admitted) }), "was denied: too big")
}

func TestGolden(t *testing.T) {
	path := filepath.Join(t.TempDir(), "testdata", "mouse.golden")
	compare := func(object string) string {
		result := &Result{Allowed: true, Warnings: []string{"mind the cat"}, Object: []byte(object)}
		return failureOf(t, func(t testing.TB) { result.Golden(t, path) })
	}
	const object = `{"name":"no","size":9223372036854775807}`

	t.Setenv(updateVariable, "")
	assert.Contains(t, compare(object), "is missing; run the test with UPDATE_GOLDEN=1")

	t.Setenv(updateVariable, "1")
	assert.Empty(t, compare(object))
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "allowed: true\nwarnings:\n  - mind the cat\nobject:\n  name: \"no\"\n  size: 9223372036854775807\n", string(written))

	t.Setenv(updateVariable, "")
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll("# checked out on Windows\n"+string(written), "\n", "\r\n")), 0o600))
	assert.Empty(t, compare(object))
	assert.Contains(t, compare(strings.Replace(object, "807", "806", 1)), "-   size: 9223372036854775807\n+   size: 9223372036854775806")
}
