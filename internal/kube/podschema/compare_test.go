package podschema_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/text/patch"
)

func TestValuesAreComparedAsTheAPIServerStoresThem(t *testing.T) {
	for name, c := range map[string]struct {
		part, whole  string
		within, same bool
	}{
		"a respelled quantity":       {`{"resources":{"limits":{"cpu":0.5}}}`, `{"resources":{"limits":{"cpu":"500m"}}}`, true, true},
		"another quantity":           {`{"resources":{"limits":{"cpu":1}}}`, `{"resources":{"limits":{"cpu":"500m"}}}`, false, false},
		"text is no quantity":        {`{"image":"0.5"}`, `{"image":"500m"}`, false, false},
		"zeros that are dropped":     {`{"tty":false,"args":[],"workingDir":"","ports":[{"hostPort":0}]}`, `{"ports":[{}]}`, true, true},
		"a zero that is kept":        {`{"securityContext":{"privileged":false}}`, `{"securityContext":{}}`, false, false},
		"null is absent":             {`{"securityContext":null}`, `{}`, true, true},
		"a default that was added":   {`{"ports":[{"containerPort":80}]}`, `{"ports":[{"containerPort":80,"protocol":"TCP"}]}`, true, false},
		"a longer list":              {`{"args":["a"]}`, `{"args":["a","b"]}`, false, false},
		"a list in another order":    {`{"args":["a","b"]}`, `{"args":["b","a"]}`, false, false},
		"another shape":              {`{"args":{"a":1}}`, `{"args":[1]}`, false, false},
		"an unknown field's zero":    {`{"novel":false}`, `{}`, false, false},
		"a quantity that is not one": {`{"resources":{"limits":{"cpu":"lots"}}}`, `{"resources":{"limits":{"cpu":"0"}}}`, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			part, err := patch.Parse(c.part)
			require.NoError(t, err)
			whole, err := patch.Parse(c.whole)
			require.NoError(t, err)
			assert.Equal(t, c.within, podschema.Container().Within(part, whole), "within")
			assert.Equal(t, c.same, podschema.Container().Same(whole, part), "same")
		})
	}
}
