package plan

import (
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/wildcard"
)

// A Requirement is a condition that must hold.
type Requirement struct {
	*Condition
	// Control is nil for one that the rule's author wrote.
	Control *Control
}

// A Control is a part of a Pod Security Standard.
type Control struct {
	// IDs are those by which an exception can name it, its own first.
	IDs []string
	// Standard is the level's name, with its version if that is an earlier one. Note ends each message.
	Standard, Note string
	// Unless lifts it.
	Unless *Condition
}

// Required lists the conditions that the rule's author wrote under require.
func (p *Plan) Required() (all []*Condition) {
	for _, r := range p.Requirements {
		if r.Control == nil {
			all = append(all, r.Condition)
		}
	}
	return all
}

// An Edit changes what is at a path.
type Edit struct {
	At        terms.Position
	Operation terms.Operation
	Field     *Field
	// Value is nil for a removal.
	Value *Value
	// Key, if set, is the member that identifies an item which is appended.
	Key string
	// First puts that item at the front.
	First bool
}

// A Builtin is work that conditions and edits cannot express. It is a pointer to one of the types below.
type Builtin interface{ isBuiltin() }

type builtin struct{}

func (builtin) isBuiltin() {}

// A Denial refuses each selected object, container or item.
type Denial struct {
	builtin
	Message Template
}

// ResourceBounds judges the resources of each container and of the pod.
type ResourceBounds struct {
	builtin
	terms.ResourceBounds
}

// ImageDemands judges each image.
type ImageDemands struct {
	builtin
	terms.ImageDemands
}

// ResourceDefaults fills in each container's resources.
type ResourceDefaults struct {
	builtin
	Requests, Limits []Default
}

// A Default is an amount, and its JSON. That is shared between requests, so it is only ever copied.
type Default struct {
	terms.Amount
	Document *patch.Document
}

// Rewrites changes each image.
type Rewrites struct {
	builtin
	All []terms.Rewrite
}

// An Injection adds to a pod's lists.
type Injection struct {
	builtin
	Sidecars, InitContainers, Containers, Volumes []Item
	// First puts the containers before the pod's own, but after those of Earlier that are first too.
	First   bool
	Earlier []Injected
	// Mounts and Env go to the pod's own containers of the AppTypes.
	Mounts, Env []Item
	AppTypes    podview.ContainerType
}

// An Item is a value for a list, and the name or path by which it is known there.
type Item struct {
	*Value
	ID Template
}

// Injected knows a container that some rule adds.
type Injected struct {
	wildcard.Pattern
	First bool
}
