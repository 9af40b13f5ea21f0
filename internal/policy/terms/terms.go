// Package terms has the words and plain values that mean the same in a policy's tree and in its plans.
package terms

import (
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/text/yamlform"
)

// Position is a file and a line.
type Position = yamlform.Position

// Action is how hard a rule is, from the hardest to the softest.
type Action uint8

// Exempt is only for exceptions: the rule does not apply.
const (
	Enforce Action = iota
	Warn
	Audit
	Exempt
)

// TestKind is a test's key.
type TestKind string

// The tests. The key present gives Present or Absent, and count one for each bound.
const (
	Present    TestKind = "present"
	Absent     TestKind = "absent"
	Equals     TestKind = "equals"
	OneOf      TestKind = "oneOf"
	NoneOf     TestKind = "noneOf"
	Contains   TestKind = "contains"
	Regex      TestKind = "regex"
	Like       TestKind = "like"
	NotLike    TestKind = "notLike"
	Min        TestKind = "min"
	Max        TestKind = "max"
	Above      TestKind = "above"
	Below      TestKind = "below"
	CountMin   TestKind = "count.min"
	CountMax   TestKind = "count.max"
	Selects    TestKind = "selects"
	SelectedBy TestKind = "selectedBy"
)

// TakesList reports whether the test has any number of operands. A reference among
// them that gives a list stands for the list's items.
func (k TestKind) TakesList() bool { return k == OneOf || k == NoneOf || k == Like || k == NotLike }

// Operation is what an edit does at its path.
type Operation uint8

// Fill is default, and FillZero that with replaceZero.
const (
	Fill Operation = iota
	FillZero
	Set
	Append
	Remove
)

// An Amount is a quantity of a resource.
type Amount struct {
	Resource string
	quantity.Amount
}

// ResourceBounds are what requireResources asks.
type ResourceBounds struct {
	Requests, Limits   []string
	Min, Max, MaxRatio []Amount
	Explicit           bool
}

// ImageDemands are what requireImages asks.
type ImageDemands struct {
	Registries, DenyTags []string
	Digest               bool
}

// AnyRegistry is the From of the rewrite for registries that no other names.
const AnyRegistry = "*"

// A Rewrite replaces one prefix of an image by another.
type Rewrite struct {
	// From and To are in the form that images are compared in. Spelled is To as it is written.
	From, To, Spelled string
}

// AnyNamespace is the namespace of a look-up across the cluster.
const AnyNamespace = "*"
