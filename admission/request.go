package admission

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/dispatch"
)

// Operation is what a request does to its object.
type Operation string

// The operations. Connect is exec, attach, port-forward and proxy.
const (
	Create  Operation = "CREATE"
	Update  Operation = "UPDATE"
	Delete  Operation = "DELETE"
	Connect Operation = "CONNECT"
)

// User is who made a request, as the API server authenticated them.
type User struct {
	Name   string
	UID    string
	Groups []string
	Extra  map[string][]string
}

// Request is what a handler is given. It is valid until the handler returns, and
// its methods are for one goroutine at a time.
//
// T is any type that JSON decodes into as it would in Kubernetes: an API type, a
// struct with only the fields that matter, or a map. With patch.Document nothing
// is decoded until it is read.
type Request[T any] struct {
	// Object is never nil. On DELETE it is the object that is being deleted, and
	// edits to it are dropped. For a subresource such as scale or exec it is that
	// subresource's own kind.
	Object *T
	// OldObject is the stored object on UPDATE and DELETE, and otherwise nil.
	OldObject *T

	Operation Operation
	// APIVersion and Kind are those of the request's object, which for
	// [MutatePods] is the workload that holds the template.
	APIVersion, Kind string
	// Subresource is empty for the resource itself.
	Subresource string
	// Name is empty when the API server has yet to generate it, and in a
	// collection delete. Namespace is empty for cluster-scoped kinds.
	Namespace, Name string
	// UID identifies the review, and is in the server's log lines about it.
	UID  string
	User User
	// DryRun says that nothing will be stored.
	DryRun bool

	call *dispatch.Call
	err  error
}

// Deny refuses the request. Field is a path such as "spec.size", or empty for the
// whole object. Say what is wanted, and call Deny once for each fault.
func (r *Request[T]) Deny(field, format string, args ...any) {
	r.call.Report(dispatch.Finding{Action: dispatch.Deny, Field: field, Message: fmt.Sprintf(format, args...)})
}

// Warn tells the requester about a field without refusing the request.
func (r *Request[T]) Warn(field, format string, args ...any) {
	r.call.Report(dispatch.Finding{Action: dispatch.Warn, Field: field, Message: fmt.Sprintf(format, args...)})
}

// Annotate adds to the API server's audit event. The key is a label name with no
// slash; any other fails the handler, since the API server would drop it unseen.
func (r *Request[T]) Annotate(key, value string) {
	if strings.Contains(key, "/") || len(validation.IsQualifiedName(key)) > 0 {
		r.err = errors.Join(r.err, fmt.Errorf("the audit annotation key %q is not a label name of at most 63 characters with no slash", key))
		return
	}
	r.call.Annotate(key, value)
}

func newRequest[T any](call *dispatch.Call) *Request[T] {
	r := &Request[T]{
		Operation:  Operation(call.Operation.String()),
		APIVersion: strings.TrimPrefix(call.Kind.Group+"/"+call.Kind.Version, "/"), Kind: call.Kind.Kind,
		Subresource: call.Subresource, Namespace: call.Namespace, Name: call.Name, UID: call.UID,
		User:   User{Name: call.User(), UID: call.Fields.Get("userInfo", "uid").Text(), Groups: call.Groups()},
		DryRun: call.DryRun(),
		call:   call,
	}
	for key, values := range call.Fields.Get("userInfo", "extra").Members() {
		if r.User.Extra == nil {
			r.User.Extra = map[string][]string{}
		}
		for _, value := range values.Items() {
			r.User.Extra[key] = append(r.User.Extra[key], value.Text())
		}
	}
	return r
}
