package admission

import (
	"fmt"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
)

// Group returns a Mux whose handlers have webhook entries of their own, so that the
// API server calls them for other requests, or with another failure policy or timeout.
// Its name is a DNS label, and is in the entries' names, the logs and the metrics.
//
// A group narrows m. It is called only where its own selectors and conditions hold, and
// those of m too. It has the failure policy and timeout of m unless it is given its own.
// For the Mux that cli.Main is given, those are cli's options.
//
// The handlers of m are called first, and then the groups in the order made. All else
// is shared: conversions, watches, the authorizer, workloads, the logger and observers.
//
// Group panics on a bad option, or on a name that is malformed or taken.
func (m *Mux) Group(name string, options ...GroupOption) *Mux {
	s, group := groupSettings{Name: name}, new(Mux)
	var err error
	for i := 0; i < len(options) && err == nil; i++ {
		err = options[i](&s)
	}
	if err == nil {
		err = handlers.Of(m).AddGroup(group, dispatch.Webhook(s))
	}
	if err != nil {
		panic(fmt.Sprintf("admission: group %q: %v", name, err))
	}
	return group
}

// A GroupOption says how the API server calls a group.
type GroupOption func(*groupSettings) error

type groupSettings dispatch.Webhook

// NamespaceSelector limits a group to namespaces with certain labels, written as for
// kubectl -l: "env=prod" or "team in (a,b),!legacy".
func NamespaceSelector(selector string) GroupOption {
	return func(s *groupSettings) error {
		return about("the namespace selector", handlers.Narrow(&s.NamespaceSelector, selector))
	}
}

// ObjectSelector limits a group to objects with certain labels, written as for kubectl -l.
// On UPDATE it is enough that the old or the new object has them. Whoever writes an object
// chooses its labels, so use this for what people opt into, and not to enforce a rule.
func ObjectSelector(selector string) GroupOption {
	return func(s *groupSettings) error {
		return about("the object selector", handlers.Narrow(&s.ObjectSelector, selector))
	}
}

// MatchCondition limits a group to the requests for which a CEL expression is true.
// Only the API server evaluates it: with no cluster it counts as met.
func MatchCondition(name, expression string) GroupOption {
	return func(s *groupSettings) error {
		if len(validation.IsQualifiedName(name)) > 0 || strings.TrimSpace(expression) == "" {
			return fmt.Errorf("the match condition %q needs a name such as not-a-node, and an expression", name)
		}
		s.MatchConditions = append(s.MatchConditions, registration.MatchCondition{Name: name, Expression: expression})
		return nil
	}
}

// FailOpen sets a group's failurePolicy to Ignore, so that a request is admitted when
// the server is away or one of the group's handlers fails.
func FailOpen() GroupOption {
	return func(s *groupSettings) error {
		s.FailurePolicy = registration.Ignore
		return nil
	}
}

// SideEffects says that a group's handlers change something outside the request, so its entries get
// sideEffects: NoneOnDryRun. They must change nothing if r.DryRun is true. It is true for a predicted
// Pod, and for all that the commands check, test and audit send.
func SideEffects() GroupOption {
	return func(s *groupSettings) error {
		s.SideEffects = true
		return nil
	}
}

// Timeout is how long the API server waits for a group: whole seconds, from 1 to 30.
func Timeout(timeout time.Duration) GroupOption {
	return func(s *groupSettings) (err error) {
		s.TimeoutSeconds, err = handlers.TimeoutSeconds(timeout)
		return err
	}
}

func about(subject string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", subject, err)
	}
	return nil
}
