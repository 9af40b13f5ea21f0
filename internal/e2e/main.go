//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for something that should happen soon.
const Patience = 2 * time.Minute

// shared is what the tests of one package have in common.
var shared struct { //nolint:gochecknoglobals // TestMain has no other way to hand anything to its tests.
	sync.Mutex
	dir      string
	cluster  *Cluster
	binaries map[string]string
}

// Main runs a package's tests, then removes what [Shared] and [Build] made. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "e2e-")
	if err != nil {
		panic(err)
	}
	shared.dir, shared.binaries = dir, map[string]string{}
	m.Run()
	if shared.cluster != nil {
		shared.cluster.stop()
	}
	_ = os.RemoveAll(dir)
}

// Shared returns the package's control plane, which the first call starts.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	require.NotEmpty(t, shared.dir, "TestMain must call e2e.Main")
	if shared.cluster == nil {
		shared.cluster = start(t, shared.dir)
	}
	return shared.cluster
}

// Build compiles a main package, once, and returns the binary's path. The
// package is a folder relative to the module's root, such as "." or "./examples/exam".
func Build(t testing.TB, pkg string) string {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	require.NotEmpty(t, shared.dir, "TestMain must call e2e.Main")
	if shared.binaries[pkg] == "" {
		source := Path(t, pkg)
		binary := filepath.Join(shared.dir, fmt.Sprint("bin", len(shared.binaries)), filepath.Base(source))
		Command(t, "go", "build", "-C", source, "-buildvcs=false", "-o", binary, ".")
		shared.binaries[pkg] = binary
	}
	return shared.binaries[pkg]
}

// Path makes a path that is relative to the module's root absolute.
func Path(t testing.TB, elements ...string) string {
	t.Helper()
	root := filepath.Dir(strings.TrimSpace(Command(t, "go", "env", "GOMOD")))
	return filepath.Join(append([]string{root}, elements...)...)
}

// Try runs a program, which may fail.
func Try(t testing.TB, name string, args ...string) Result {
	t.Helper()
	return run(t, exec.Command(name, args...))
}

// Command runs a program that must succeed, and returns its standard output.
func Command(t testing.TB, name string, args ...string) string {
	t.Helper()
	return Try(t, name, args...).must(t)
}

// Await polls, on the test's own goroutine, until done returns true. It fails the test after [Patience].
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}
