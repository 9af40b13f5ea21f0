//go:build e2e

package release

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

func TestEachAlertFiresForItsStateUnderAnyName(t *testing.T) {
	assert.Contains(t, e2e.Command(t, "promtool", "test", "rules", "testdata/alerts_test.yaml"), "SUCCESS")
}
