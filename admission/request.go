package admission

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/patch"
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
//
// Its strings are copies, so a handler may keep them. A test may make a Request itself, give
// it to a handler, and read [Request.Denials], [Request.Warnings] and [Request.AuditAnnotations].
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
	// RequestKind is the type that the requester used. The API server converts an object
	// to the version that a handler names, so this may be another.
	RequestKind schema.GroupVersionKind
	// Resource is what the request is made to. For a Scale, it tells what is being scaled.
	Resource schema.GroupVersionResource
	// Subresource is empty for the resource itself.
	Subresource string
	// Name is empty when the API server has yet to generate it.
	// Namespace is empty for cluster-scoped kinds.
	Namespace, Name string
	// UID identifies the review, and is in the server's log lines about it.
	UID  string
	User User
	// Options are the request's CreateOptions, UpdateOptions or DeleteOptions, or nil. Read
	// one with r.Options.Get("gracePeriodSeconds"), or all with r.Options.Decode.
	Options *patch.Document
	// DryRun says that nothing will be stored, or that no Pod will be evicted.
	DryRun bool
	// Predicted says that nobody sent this request. In order to judge another,
	// Usher asks what Pod a template will become, or what an update that changes nothing
	// would bring. Make the usual edits, but count and log nothing. DryRun is true too.
	Predicted bool
	// SpecIsFixed tells a mutator that the pod exists already or must stay as it is, so
	// that [MutatePods] would drop a new container or volume. It is false for validators.
	SpecIsFixed bool

	// in is zero if a test has made the Request.
	in   input
	err  error
	said dispatch.Result
	// unread are the fields of Object that were left at zero, and excused their paths
	// where a denial of one would keep the object from being deleted.
	unread  []fault
	excused []string
}

// Deny refuses the request. Field is a path such as "spec.size", or empty for the
// whole object. Say what is wanted, and call Deny once for each fault.
func (r *Request[T]) Deny(field, format string, args ...any) {
	r.deny(dispatch.Finding{Field: field, Message: fmt.Sprintf(format, args...)})
}

// DenyEach refuses the request for each of the errors, and does nothing if there are none.
// The reply is still a 403 whose message lists them. Its status also has them as details.causes.
func (r *Request[T]) DenyEach(errs field.ErrorList) {
	for _, err := range errs {
		if err != nil {
			r.denyField(err.Field, err.ErrorBody(), metav1.CauseType(err.Type))
		}
	}
}

// DenyError refuses the request for an error, and does nothing if it is nil. A *field.Error, an Aggregate and
// the causes of an Invalid StatusError are denied field by field, as by [Request.DenyEach]. Any other error is denied by its text.
func (r *Request[T]) DenyError(err error) {
	switch e := err.(type) { //nolint:errorlint // what wraps one of these has more to say
	case nil:
		return
	case *field.Error:
		r.DenyEach(field.ErrorList{e})
		return
	case utilerrors.Aggregate:
		for _, each := range e.Errors() {
			r.DenyError(each)
		}
		if len(e.Errors()) > 0 {
			return
		}
	case interface{ Status() metav1.Status }:
		if status := e.Status(); status.Reason == metav1.StatusReasonInvalid && status.Details != nil && len(status.Details.Causes) > 0 {
			for _, cause := range status.Details.Causes {
				r.denyField(cause.Field, cause.Message, cause.Type)
			}
			return
		}
	}
	r.Deny("", "%v", err)
}

func (r *Request[T]) denyField(path, message string, cause metav1.CauseType) {
	// The nil path, which stands for the whole object, is written as <nil>.
	r.deny(dispatch.Finding{Field: strings.TrimPrefix(path, "<nil>"), Message: message, Cause: cause})
}

func (r *Request[T]) deny(f dispatch.Finding) {
	if !slices.ContainsFunc(r.excused, func(path string) bool { return isWithin(f.Field, path) }) {
		r.report(f)
	}
}

func (r *Request[T]) report(f dispatch.Finding) {
	if r.said.Findings = append(r.said.Findings, f); r.in.call != nil {
		r.in.report(f)
	}
}

// Denials lists what the handler has refused so far, as admissiontest's Result does.
func (r *Request[T]) Denials() []metav1.StatusCause { return r.said.Causes() }

// Warnings lists what the handler has warned of so far, each as "FIELD: MESSAGE" or as the message alone.
func (r *Request[T]) Warnings() (warnings []string) {
	for _, f := range r.said.Findings {
		if f.Action == dispatch.Warn {
			warnings = append(warnings, strings.TrimPrefix(f.Field+": "+f.Message, ": "))
		}
	}
	return warnings
}

// AuditAnnotations returns what the handler has given to [Request.Annotate] so far, with a valid key.
func (r *Request[T]) AuditAnnotations() map[string]string { return maps.Clone(r.said.Annotations) }

// Logger returns a logger whose lines have the review's uid and the handler's name.
// Under serve it obeys the log flags.
func (r *Request[T]) Logger() *slog.Logger {
	if r.in.call == nil {
		return slog.Default()
	}
	logger := r.in.group.Logger().With("uid", r.UID, "handler", r.in.name)
	if r.Predicted {
		return logger.With("predicted", true)
	}
	return logger
}

// Warn tells the requester about a field without refusing the request.
func (r *Request[T]) Warn(field, format string, args ...any) {
	r.report(dispatch.Finding{Action: dispatch.Warn, Field: field, Message: fmt.Sprintf(format, args...)})
}

// Annotate adds to the API server's audit event. The key is a label name with no
// slash; any other fails the handler, since the API server would drop it unseen.
func (r *Request[T]) Annotate(key, value string) {
	if strings.Contains(key, "/") || len(validation.IsQualifiedName(key)) > 0 {
		r.err = errors.Join(r.err, fmt.Errorf("the audit annotation key %q is not a label name of at most 63 characters with no slash", key))
		return
	}
	if r.said.Annotations == nil {
		r.said.Annotations = map[string]string{}
	}
	if r.said.Annotations[key] = value; r.in.call != nil && !r.Predicted {
		r.in.call.Annotate(key, value)
	}
}

// newRequest copies each string, which would otherwise keep the whole review in memory.
func newRequest[T any](in input) *Request[T] {
	call, own := in.call, strings.Clone
	kind := schema.GroupVersionKind{Group: own(call.Kind.Group), Version: own(call.Kind.Version), Kind: own(call.Kind.Kind)}
	r := &Request[T]{
		Operation:  Operation(call.Operation.String()),
		APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, RequestKind: kind,
		Resource:    schema.GroupVersionResource{Group: own(call.Resource.Group), Version: own(call.Resource.Version), Resource: own(call.Resource.Resource)},
		Subresource: own(call.Subresource), Namespace: own(call.Namespace), Name: own(call.Name), UID: own(call.UID),
		DryRun: call.DryRun() || call.Rehearsed(), Predicted: call.Predicted, SpecIsFixed: call.Guard.SpecIsFixed(),
		User: userOf((*patch.Document)(call.Fields().Get("userInfo"))), in: in,
	}
	if kind := call.Fields().Get("requestKind"); kind.HasValue() {
		r.RequestKind = schema.GroupVersionKind{Group: own(kind.Get("group").Text()), Version: own(kind.Get("version").Text()), Kind: own(kind.Get("kind").Text())}
	}
	if options := call.Fields().Get("options"); options.HasValue() {
		copied, _ := parseEncoded(nil, string(options.JSON())) // a clone would end with the request's arena
		r.Options = (*patch.Document)(copied)
	}
	return r
}

func userOf(info *patch.Document) User {
	texts := func(list *patch.Document) []string {
		all := slices.Grow([]string(nil), list.Len())
		for _, item := range list.Items() {
			all = append(all, strings.Clone(item.Text()))
		}
		return all
	}
	user := User{Name: strings.Clone(info.Get("username").Text()), UID: strings.Clone(info.Get("uid").Text()), Groups: texts(info.Get("groups"))}
	for key, values := range info.Get("extra").Members() {
		if user.Extra == nil {
			user.Extra = map[string][]string{}
		}
		user.Extra[strings.Clone(key)] = texts(values)
	}
	return user
}
