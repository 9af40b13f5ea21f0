package kubeapi

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// maxRetryAfter bounds the wait that a reply can ask for.
const maxRetryAfter = 30 * time.Second

// statusError is a refusal by the API server.
type statusError struct {
	code       int
	text       string
	retryAfter time.Duration
}

// status is the API server's account of a failure.
type status struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func newError(r request, code int, header http.Header, reply []byte) error {
	text := fmt.Sprintf("%s %s: %d %s", r.method, r.about, code, http.StatusText(code))
	// The message may quote what was sent, and errors are logged. RBAC refuses before it reads the body.
	var s status
	if (!r.mayHoldKeys || code == http.StatusForbidden) && json.Unmarshal(reply, &s) == nil && s.Message != "" {
		text += ": " + s.Message
	}
	seconds, _ := strconv.Atoi(header.Get("Retry-After"))
	return &statusError{code, text, min(time.Duration(seconds)*time.Second, maxRetryAfter)}
}

func (e *statusError) Error() string { return e.text }

// IsNotFound reports whether the object or the resource does not exist.
func IsNotFound(err error) bool { return hasCode(err, http.StatusNotFound) }

// IsConflict reports whether somebody else wrote first.
func IsConflict(err error) bool { return hasCode(err, http.StatusConflict) }

// IsInvalid reports whether the API server would not store such an object.
func IsInvalid(err error) bool { return hasCode(err, http.StatusUnprocessableEntity) }

// IsRefusal reports whether the API server, or an admission plugin of the cluster's, would not have a write.
func IsRefusal(err error) bool {
	return IsInvalid(err) || IsForbidden(err) || hasCode(err, http.StatusBadRequest) || hasCode(err, http.StatusRequestEntityTooLarge)
}

// IsForbidden reports whether the ServiceAccount lacks a right.
func IsForbidden(err error) bool { return hasCode(err, http.StatusForbidden) }

// IsUnauthorized reports whether the API server does not accept the token.
func IsUnauthorized(err error) bool { return hasCode(err, http.StatusUnauthorized) }

// IsThrottled reports whether the API server asked for fewer calls.
func IsThrottled(err error) bool { return hasCode(err, http.StatusTooManyRequests) }

// IsExpired reports whether a resourceVersion or continue token is too old. The list must start again.
func IsExpired(err error) bool { return hasCode(err, http.StatusGone) }

func hasCode(err error, code int) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && refusal.code == code
}

// retryAfter is how long the API server asked its caller to wait, or 0.
func retryAfter(err error) time.Duration {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.retryAfter
	}
	return 0
}

// UnlessConflict returns nil for a lost compare-and-swap.
func UnlessConflict(err error) error {
	if IsConflict(err) {
		return nil
	}
	return err
}

// UnlessNotFound returns nil for an object that does not exist.
func UnlessNotFound(err error) error {
	if IsNotFound(err) {
		return nil
	}
	return err
}
