package quantity_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/text/patch"
)

func TestZeroIsKnownInEverySpelling(t *testing.T) {
	for text, zero := range map[string]bool{
		`0`: true, `-0.0`: true, `"0"`: true, `"0Gi"`: true, `"+0"`: true, `".0"`: true, `"00m"`: true, `"0e9"`: true,
		`1`: false, `"01"`: false, `"0.1n"`: false, `"1e-300"`: false, `"-1"`: false, `""`: false, `"0x"`: false, `false`: false, `null`: false, `[]`: false,
	} {
		value, err := patch.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, zero, quantity.IsZero(value), text)
		amount, ok := quantity.Of(value)
		assert.Equal(t, zero, ok && amount.Value.IsZero(), "%s, parsed in full", text)
	}
}
