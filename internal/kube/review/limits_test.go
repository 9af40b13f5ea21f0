package review_test

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

func list(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestAnObjectOverALimitIsDecodedWithADenialThatNamesIt(t *testing.T) {
	for name, c := range map[string]struct{ member, denial string }{
		"the greatest depth":     {nested(999), ""},
		"deeper":                 {nested(1000), "more than 1000 levels"},
		"the most values":        {list("0", 999_998), ""},
		"as many empty lists":    {list("[ ]", 999_998), ""},
		"more values":            {list("0", 999_999), "more than 1000000 values"},
		"too many to read":       {list("0", 3_300_000), "more than 1000000 values"},
		"the most items":         {list("{} ", 50_000), ""},
		"more, in two lists":     {`{"a":` + list("{}", 49_999) + `,"b":[{"c":[{}]}]}`, "more than 50000 objects"},
		"brackets in a string":   {`"\\\"` + nested(2000) + list("{}", 60_000) + `"`, ""},
		"after an escape":        {`["\\","\u005c",` + nested(1000) + `]`, "more than 1000 levels"},
		"bytes that are no text": {"\"\xff\xfe\"", ""},
	} {
		denial := request(t, target.Create, "", "", `{"a":`+c.member+`}`).OverLimit
		assert.Equal(t, c.denial == "", denial == "", name)
		assert.Contains(t, denial, c.denial, name)
	}
}

func TestAStoredObjectOverALimitCanBeDeletedLetGoOfOrMended(t *testing.T) {
	for _, padding := range []string{nested(1200), list("{}", 50_001), list("0", 1_100_000)} {
		with := func(metadata string) string { return `{"metadata":{` + metadata + `},"status":` + padding + `}` }
		stored := with(`"finalizers":["a"]`)

		deletion := request(t, target.Delete, "", stored, "")
		assert.Empty(t, deletion.OverLimit)
		assert.Equal(t, padding, string(deletion.OldObject.Get("status").JSON()), "rules can read all of it")
		release := request(t, target.Update, "", stored, with(``))
		assert.Empty(t, release.OverLimit)
		assert.True(t, release.Spared)
		mending := request(t, target.Update, "", stored, `{}`)
		assert.Empty(t, mending.OverLimit)
		assert.False(t, mending.Spared)
		assert.NotEmpty(t, request(t, target.Update, "", stored, with(`"labels":{"a":"b"}`)).OverLimit)
	}
}

func TestShortenKeepsWhatFollowsALongValue(t *testing.T) {
	for _, unit := range []string{`x`, `é`, `😀`, `\"`, `\\`, `\u003c`, `],`} {
		for shift := range 6 {
			text := `"` + strings.Repeat("-", shift) + strings.Repeat(unit, 300_000/len(unit)) + `"`
			long := `{"text":` + text + `,"list":` + list(`{"a":["]"]}`, 30_000) + `,"then":` + `[[` + text + `],` + text + `],"labels":{"a":"b"}}`
			short, err := review.Shorten(iotest.HalfReader(strings.NewReader(`{"request":{"object":` + long + `,"dryRun":true}}`)))
			require.NoError(t, err)
			assert.Less(t, len(short), 800_000)
			kept, err := patch.Parse(short)
			require.NoError(t, err, unit)
			assert.Equal(t, "b", kept.Get("request", "object", "labels", "a").Text())
			assert.Equal(t, "true", kept.Get("request", "dryRun").Text())
		}
	}
}

func TestShortenLeavesAnOrdinaryReviewAsItIs(t *testing.T) {
	for name, body := range samples(t) {
		short, err := review.Shorten(strings.NewReader(body))
		require.NoError(t, err)
		assert.Equal(t, body, short, name)
	}
}
