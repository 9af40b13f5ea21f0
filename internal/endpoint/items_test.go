package endpoint

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyObjectsInListsCountTowardsTheItemLimit(t *testing.T) {
	f := serving(t, allow)
	items := func(count int) string { return "[" + strings.Repeat("{} ,", count-1) + "{}]" }
	for name, c := range map[string]struct {
		object string
		status int
	}{
		"at the limit": {`{"spec":{"containers":` + items(maxItems) + `}}`, http.StatusOK},
		"over it":      {`{"a":` + items(maxItems-1) + `,"b":[{"c":[{}]}]}`, http.StatusRequestEntityTooLarge},
		"in a string":  {`{"a":"` + items(2*maxItems) + `"}`, http.StatusOK},
	} {
		assert.Equal(t, c.status, f.do(newPost("/mutate", podReview(t, c.object))).Code, name)
	}
	f.assertIdle(t)
}
