package kubeapi

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/kube/access"
)

type cannedReply struct {
	code int
	body string
}

func (c cannedReply) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: c.code, Body: io.NopCloser(strings.NewReader(c.body))}, nil
}

func TestOnlyAClearAnswerToAnAccessReviewCounts(t *testing.T) {
	for reply, want := range map[cannedReply]string{
		{201, `{"status":{"allowed":true}}`}:                              "yes",
		{201, `{"status":{"allowed":true,"evaluationError":"private"}}`}:  "yes",
		{201, `{"status":{"allowed":false}}`}:                             "no",
		{201, `{"status":{"allowed":false,"evaluationError":"private"}}`}: "one of the cluster's authorizers failed; try again",
		{201, `{"status":{"allowed":true`}:                                errNoAnswer.Error(),
		{429, `{"message":"private"}`}:                                    errNoAnswer.Error(),
		{403, `{"message":"private"}`}:                                    "the right to create subjectaccessreviews.authorization.k8s.io is missing",
		{422, `{"message":"private"}`}:                                    "the API server takes the question for invalid",
	} {
		authorizer := &Authorizer{Connect: func() (*Client, error) { return Over(reply, "", ""), nil }}
		allowed, err := authorizer.Allows(t.Context(), access.Question{User: "ann"})
		if assert.Equal(t, want == "yes", allowed, reply); want == "yes" || want == "no" {
			assert.NoError(t, err, reply)
		} else {
			assert.EqualError(t, err, want, reply)
		}
	}
}

type changingReply struct{ atomic.Pointer[cannedReply] }

func (c *changingReply) RoundTrip(r *http.Request) (*http.Response, error) {
	return c.Load().RoundTrip(r)
}

func TestTheRightToAskIsFollowedWithNoReview(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		yes, no, failure := cannedReply{201, `{"status":{"allowed":true}}`}, cannedReply{201, `{"status":{}}`}, cannedReply{500, "{}"}
		var server changingReply
		server.Store(&failure)
		authorizer := &Authorizer{Connect: func() (*Client, error) { return Over(&server, "", ""), nil }}
		go authorizer.CheckRight(t.Context())
		var seen []bool
		for _, reply := range []cannedReply{failure, no, failure, yes, failure} {
			server.Store(&reply)
			time.Sleep(rightInterval)
			synctest.Wait()
			seen = append(seen, authorizer.Forbidden())
		}
		assert.Equal(t, []bool{false, true, true, false, false}, seen)
	})
}
