// Package tree is a policy as it was written: plain data, with positions. Package parse
// makes it, and package lower gives it its meaning.
package tree

import (
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/terms"
)

// Position is a file and a line.
type Position = terms.Position

// A Policy is one document.
type Policy struct {
	At Position
	// Name is empty if it has none.
	Name   string
	NameAt Position
	Settings
	IncludeNamespacesAt, AnnotateAt Position
	// Workloads are those of all the documents that share its webhook.
	Workloads []Workload
	// Except holds for every rule.
	Except []Exception
	// Rules leaves out those that could not be read.
	Rules []*Rule
}

// Settings are the keys that go into a policy's webhook entries.
type Settings struct {
	// A selector is nil if it selects everything.
	NamespaceSelector, ObjectSelector *metav1.LabelSelector
	MatchConditions                   []registration.MatchCondition
	// IncludeNamespaces is sorted.
	IncludeNamespaces []string
	// FailurePolicy is empty unless the policy names one.
	FailurePolicy  registration.FailurePolicyType
	TimeoutSeconds int32
	// LimitRanges says that the rules take the namespace's LimitRanges into account.
	LimitRanges bool
	// Annotate says that a new Pod gets the names of the rules that changed it.
	Annotate bool
}

// A Workload is a custom kind that holds a pod template.
type Workload struct {
	At Position
	target.Target
}

// A Rule selects requests and does one thing to them.
type Rule struct {
	At           Position
	Name, Advice string
	// Action is the rule's own, or else its policy's.
	Action terms.Action
	Match  Selector
	Except []Exception
	// Each, if set, ends in a step that picks items.
	Each    *Path
	Lookups []*Lookup
	Verb    Verb
	// Idle says that values have left it nothing to match.
	Idle bool
}

// A List is the items under a key, which has none if it was not written.
type List[T any] struct {
	At    Position
	Items []T
}

// Given reports whether the key was written.
func (l List[T]) Given() bool { return len(l.Items) > 0 }

// A Selector is the keys that match and except have in common. All must hold.
type Selector struct {
	At         Position
	Kinds      List[target.Target]
	Operations target.Operations

	Namespaces, Names, Users, UserGroups List[string]
	Labels, Annotations                  []Pair
	Where                                []*Condition

	Containers, Images List[string]
	ContainerTypes     List[podview.ContainerType]
}

// A Pair is a label or an annotation.
type Pair struct{ Key, Value string }

// An Exception lifts or softens a rule for what it selects.
type Exception struct {
	Selector
	// Action is Exempt, or the softer action.
	Action terms.Action
	Reason string
	// Controls, if given, are the only parts of a podSecurity rule that it is for.
	Controls List[string]
	// LastDay is midnight UTC at the start of that day, or zero.
	LastDay   time.Time
	LastDayAt Position
}

// End is when the exception's last day is over, or zero if it has none.
func (e *Exception) End() time.Time {
	if e.LastDay.IsZero() {
		return time.Time{}
	}
	return e.LastDay.AddDate(0, 0, 1)
}

// Exceptions is a document of that kind: a team's exceptions to the rules of any policy.
type Exceptions struct {
	// Namespaces are names, not patterns. The document has no effect outside them.
	Namespaces []string
	Except     []TeamException
}

// A TeamException is an exception that names its rules.
type TeamException struct {
	Exception
	// Rules are each RULE or POLICY/RULE.
	Rules List[string]
}

// A Lookup names other objects.
type Lookup struct {
	At Position
	// As is the name after $lookup.
	As   string
	Kind target.Target
	// Namespace is empty for the request's.
	Namespace string
	// Name is empty for a list.
	Name  Template
	Where []*Condition
}
