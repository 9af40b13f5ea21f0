package tlsutil

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func store(t *testing.T, dir string, pair Pair) {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), pair.Cert, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), pair.Key, 0o600))
}

func served(t *testing.T, r *Reloader) string {
	t.Helper()
	cert, err := r.GetCertificate(nil)
	require.NoError(t, err)
	return cert.Leaf.DNSNames[0]
}

func TestReloaderKeepsTheLastGoodPair(t *testing.T) {
	dir := t.TempDir()
	_, old := newPairs(t, time.Hour, "old")
	_, next := newPairs(t, time.Hour, "next")
	_, err := NewReloader(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	require.ErrorIs(t, err, os.ErrNotExist)

	store(t, dir, old)
	r, err := NewReloader(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	require.NoError(t, err)
	changed, err := r.Reload()
	require.NoError(t, err)
	assert.False(t, changed)

	for _, broken := range []Pair{{Cert: next.Cert, Key: old.Key}, {Cert: next.Cert[:100], Key: next.Key}, {}} {
		store(t, dir, broken)
		_, err := r.Reload()
		assert.ErrorContains(t, err, "tls.crt")
		assert.Equal(t, "old", served(t, r))
	}

	store(t, dir, next)
	changed, err = r.Reload()
	require.NoError(t, err)
	assert.True(t, changed)
	assert.Equal(t, "next", served(t, r))
}

func TestReloaderFollowsAKubeletsSwap(t *testing.T) {
	dir := t.TempDir()
	swapTo := func(version string) {
		_, pair := newPairs(t, time.Hour, version)
		store(t, filepath.Join(dir, version), pair)
		require.NoError(t, os.Symlink(version, filepath.Join(dir, "..data_tmp")))
		require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	}
	swapTo("first")
	for _, name := range []string{"tls.crt", "tls.key"} {
		require.NoError(t, os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)))
	}
	r, err := NewReloader(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	require.NoError(t, err)

	swapTo("second")
	changed, err := r.Reload()

	require.NoError(t, err)
	assert.True(t, changed)
	assert.Equal(t, "second", served(t, r))
}
