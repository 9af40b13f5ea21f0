//go:build e2e

package e2e

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
)

// AtLeast reports whether the API server is of a release such as "1.33", or of a later one.
func (k Kubectl) AtLeast(t testing.TB, release string) bool {
	t.Helper()
	var versions struct {
		Server struct {
			Name string `json:"gitVersion"`
		} `json:"serverVersion"`
	}
	k.Decode(t, &versions, "version")
	return version.MustParseGeneric(versions.Server.Name).AtLeast(version.MustParseGeneric(release))
}

// SkipBefore skips the test on an API server that is too old to have a feature,
// as in SkipBefore(t, "1.33", "pods/resize").
func (k Kubectl) SkipBefore(t testing.TB, release, feature string) {
	t.Helper()
	if !k.AtLeast(t, release) {
		t.Skipf("Kubernetes has %s only from %s", feature, release)
	}
}
