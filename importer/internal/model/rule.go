package model

import (
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
)

// A Document is one policy of a file.
type Document struct {
	Name   string
	Scope  Scope
	Accept []string
	Rules  []Rule
}

// Has reports whether the document has a rule of this name.
func (d Document) Has(rule string) bool {
	return slices.ContainsFunc(d.Rules, func(r Rule) bool { return r.Name == rule })
}

// A Scope is what a policy says for all its rules. Rules that differ in it go into documents of their own.
type Scope struct {
	NamespaceSelector, ObjectSelector *metav1.LabelSelector
	IncludeNamespaces                 []string
	MatchConditions                   []registration.MatchCondition
	FailurePolicy                     registration.FailurePolicyType
	TimeoutSeconds                    int64
}

// An Action is what a finding does.
type Action string

// The zero Action enforces a rule. In an exception, it exempts.
const (
	Enforce Action = ""
	Warn    Action = "warn"
	Audit   Action = "audit"
)

// A Rule has the keys of docs/policy.md.
type Rule struct {
	// Name is made legal and unique before it is written. The default is that of the source's rule.
	Name    string
	Scope   Scope
	Action  Action
	Match   Selector
	Except  []Exception
	Each    Path
	Lookups []Lookup
	Verb    Verb
	Advice  string
	Accept  []string
}

// A Selector is a match. An empty key selects everything.
type Selector struct {
	// A kind from podview.Workload becomes one of the policy's workloads, and one with an irregular Resource one of its plurals.
	Kinds      []target.Target
	Operations target.Operations
	// In these, a star is any text. A name that ends in one also selects by generateName.
	Namespaces, Names, Users, UserGroups, Containers, Images []string
	// In a pod rule these are the template's. Stars are as docs/policy/match.md says.
	Labels, Annotations map[string]string
	ContainerTypes      podview.ContainerType
	Where               Condition
}

// An Exception spares what it selects.
type Exception struct {
	Selector
	Controls []string
	Action   Action
	Reason   string
}

// A Lookup reads other objects, as [Found].
type Lookup struct {
	As   string
	Kind target.Target
	// Namespace is a name, "*" for all, or empty for the request's.
	Namespace string
	// Name, unless it is empty text, makes the result one object.
	Name  Value
	Where Condition
}

// IsIdle reports whether the rule has been folded to nothing.
func (r Rule) IsIdle() bool {
	for _, e := range r.Except {
		if e.Action == Enforce && len(e.Controls) == 0 && len(newWriter().selector(e.Selector).Content) == 0 {
			return true
		}
	}
	return r.Match.Where.IsFalse() || r.Verb.isIdle()
}

// Mutates reports whether the rule's verb changes objects.
func (r Rule) Mutates() bool {
	switch r.Verb.(type) {
	case Require, Deny, PodSecurity, RequireImages, RequireResources:
		return false
	}
	return true
}
