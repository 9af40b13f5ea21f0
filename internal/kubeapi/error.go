package kubeapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
)

// statusError is a refusal by the API server.
type statusError struct {
	code int
	text string
}

func newError(method string, object Ref, code int, reply []byte) error {
	text := fmt.Sprintf("%s %s: %d %s", method, object, code, http.StatusText(code))
	var status struct {
		Message string `json:"message"`
	}
	// The message may quote what was sent, and errors are logged. RBAC refuses before it reads the body.
	mayHoldKeys := object.Kind == "Secret" && method != http.MethodGet && code != http.StatusForbidden
	if !mayHoldKeys && json.Unmarshal(reply, &status) == nil && status.Message != "" {
		text += ": " + status.Message
	}
	return &statusError{code, text}
}

func (e *statusError) Error() string { return e.text }

// IsNotFound reports whether the object does not exist.
func IsNotFound(err error) bool { return hasCode(err, http.StatusNotFound) }

// IsConflict reports whether somebody else wrote first.
func IsConflict(err error) bool { return hasCode(err, http.StatusConflict) }

func hasCode(err error, code int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.code == code
}
