package endpoint

import (
	"context"
	"strconv"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
)

// The patch and the reply share a buffer, and either may outgrow its part.
func TestAPatchOfAnySizeArrivesWhole(t *testing.T) {
	textOf := func(length int) string { return strings.Repeat("0123456789", length)[:length] }
	f := serving(t, func(_ context.Context, c *dispatch.Call) error {
		length, err := strconv.Atoi(c.Object.Get("length").Text())
		if err != nil {
			return err
		}
		return c.Object.Set(textOf(length), "text")
	})
	for length := 0; length < 20*kib; length += 47 {
		object := `{"length":` + strconv.Itoa(length) + `}`
		var reply review.Reply
		require.NoError(t, json.Unmarshal(f.do(newPost("/mutate", podReview(object))).Body.Bytes(), &reply))
		operations, err := jsonpatch.DecodePatch(reply.Response.Patch)
		require.NoError(t, err)
		patched, err := operations.Apply([]byte(object))
		require.NoError(t, err)
		require.JSONEq(t, `{"length":`+strconv.Itoa(length)+`,"text":"`+textOf(length)+`"}`, string(patched))
	}
}
