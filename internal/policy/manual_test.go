package policy_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualsExamplesLoadAndCoverEveryVerb(t *testing.T) {
	manual, err := os.ReadFile("../../docs/policy.md")
	require.NoError(t, err)
	var all string
	for _, block := range regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllStringSubmatch(string(manual), -1) {
		example := block[1]
		if strings.HasPrefix(example, "-") {
			example = header + "rules:\n" + example
		}
		set, err := compile(example)
		require.NoError(t, err, example)
		assert.Empty(t, set.Warnings, example)
		all += example
	}

	_, err = compile(oneRule("advice: x"))
	require.Error(t, err)
	_, verbs, found := strings.Cut(err.Error(), "add one of ")
	require.True(t, found, err)
	for verb := range strings.SplitSeq(verbs, ", ") {
		assert.Contains(t, all, "  "+verb+":")
	}
}
