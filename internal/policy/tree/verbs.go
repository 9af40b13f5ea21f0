package tree

import (
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/terms"
)

// A Verb is what a rule does. It is a pointer to one of the types in this file.
type Verb interface{ isVerb() }

type verb struct{}

func (verb) isVerb() {}

// Require is the verb require.
type Require struct {
	verb
	Conditions []*Condition
}

// Deny is the verb deny.
type Deny struct {
	verb
	Message Template
}

// RequireResources is the verb requireResources.
type RequireResources struct {
	verb
	terms.ResourceBounds
}

// RequireImages is the verb requireImages.
type RequireImages struct {
	verb
	terms.ImageDemands
}

// PodSecurity is the verb podSecurity.
type PodSecurity struct {
	verb
	Level string
	// Version is empty for the latest.
	Version  string
	Controls []Control
}

// A Control is a part of a Pod Security Standard.
type Control struct {
	// IDs are those by which an exception can name it, its own first.
	IDs []string
	// Require must hold, unless one of Unless does.
	Unless, Require []*Condition
	// PodLine, if set, would meet the control for all containers.
	PodLine string
}

// Edits is the verbs set, default, append and remove.
type Edits struct {
	verb
	All []Edit
}

// An Edit changes what is at a path.
type Edit struct {
	At        Position
	Operation terms.Operation
	Path      *Path
	// Value is nil for a removal.
	Value *Value
	// Key, if set, is the member that identifies an item which is appended.
	Key string
	// First puts that item at the front.
	First bool
}

// Inject is the verb inject.
type Inject struct {
	verb
	Sidecars, InitContainers, Containers, Volumes []*Value
	// First puts InitContainers and Containers before the pod's own.
	First bool
	// Mounts and Env go to the pod's own containers of the AppTypes.
	Mounts, Env []*Value
	AppTypes    podview.ContainerType
}

// DefaultResources is the verb defaultResources.
type DefaultResources struct {
	verb
	Requests, Limits []terms.Amount
}

// RewriteImages is the verb rewriteImages.
type RewriteImages struct {
	verb
	Rewrites []terms.Rewrite
}
