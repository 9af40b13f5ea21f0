package textdiff

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDiff(t *testing.T) {
	text := func(letters string) string { return strings.Join(strings.Split(letters, ""), "\n") + "\n" }
	assert.Empty(t, Diff(text("abc"), text("abc")))
	assert.Equal(t, "+ a\n", Diff("", "a\n"))
	assert.Equal(t, "- a\n+ a (no newline at the end)\n", Diff("a\n", "a"))
	assert.Equal(t, "  ...\n  c\n  d\n  e\n- f\n+ X\n  g\n  h\n  i\n  ...\n  k\n  l\n  m\n+ Y\n",
		Diff(text("abcdefghijklm"), text("abcdeXghijklmY")))
}

func TestAlignmentHoldsBothTexts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := func(n int) (all []string) {
		for range n {
			all = append(all, strconv.Itoa(random.IntN(4)))
		}
		return all
	}
	for round := range 300 {
		a, b := lines(random.IntN(12)), lines(random.IntN(12))
		if round == 0 {
			a, b = lines(3000), lines(3000) // past maxCells
		}
		var before, after []string
		for _, l := range align(a, b) {
			if l.mark != added {
				before = append(before, l.text)
			}
			if l.mark != removed {
				after = append(after, l.text)
			}
		}
		require.Equal(t, a, before)
		require.Equal(t, b, after)
	}
}
