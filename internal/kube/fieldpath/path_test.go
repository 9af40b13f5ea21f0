package fieldpath_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/text/patch"
)

const object = `{"a":{"b.c/d":1,"n":null},"l":[{"name":"x","v":1},{"v":2},{"name":"x y"}],"s":"text"}`

func TestWalk(t *testing.T) {
	document, err := patch.Parse(object)
	require.NoError(t, err)
	for text, want := range map[string][]string{
		`a["b.c/d"]`:     {`a["b.c/d"] = 1`},
		`a['b.c/d']`:     {`a["b.c/d"] = 1`},
		`a.n.deeper`:     {`a.n.deeper = null`},
		`l[*].v`:         {`l[name=x].v = 1`, `l[1].v = 2`, `l[name="x y"].v = null`},
		`l[v=2].v`:       {`l[1].v = 2`},
		`l[name=none].v`: {`l[name=none].v = null`},
		`l[7]`:           {`l[7] = null`},
		`none[*].v`:      nil,
		`s[*]`:           {`s[*] needs array`},
		`l.v`:            {`l.v needs object`},
	} {
		path, err := fieldpath.Parse(text)
		require.NoError(t, err)
		var got []string
		fieldpath.Walk(document, path.Steps, func(place fieldpath.Place) bool {
			outcome := " = " + string(place.Value().JSON())
			if place.Obstacle() != patch.Absent {
				outcome = " needs " + place.Obstacle().String()
			}
			got = append(got, fieldpath.Path{Steps: place.Steps()}.String()+outcome)
			return true
		})
		assert.Equal(t, want, got, text)
	}
}

func TestParseSaysWhatToWrite(t *testing.T) {
	for text, remedy := range map[string]string{
		``:           "name is missing",
		`a..b`:       "name is missing",
		`/spec/size`: "separate fields with dots",
		`$.spec`:     "unknown start",
		`a[-1]`:      "brackets hold",
		`a[b]`:       "brackets hold",
		`a[name==b]`: "brackets hold",
		`a["b]`:      "brackets hold",
		`a.b/c`:      "in brackets",
	} {
		_, err := fieldpath.Parse(text)
		assert.ErrorContains(t, err, remedy, text)
	}
}

// FuzzParse wants a path to survive being written, and each place to be named by a path to it.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`$pod.a["b.c/d"]`, `l[*].v`, `l[name="x y"]`, `["a"][0]`, `$item`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := fieldpath.Parse(text)
		if err != nil {
			return
		}
		again, err := fieldpath.Parse(path.String())
		require.NoError(t, err)
		require.Equal(t, path, again)

		document, err := patch.Parse(object)
		require.NoError(t, err)
		fieldpath.Walk(document, path.Steps, func(place fieldpath.Place) bool {
			twin := fieldpath.Twin{Object: document}
			require.Same(t, place.Value(), twin.Of(place.Value()))
			return true
		})
	})
}
