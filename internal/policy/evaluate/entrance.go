package evaluate

import (
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/analyse"
)

// An entrance is the way by which a request reached a rule.
type entrance struct {
	subresource.Subresource
	// door is set if the rule did not ask for this way, but got it as a side door.
	door *target.Target
	// watched, for a metadata door, tells the requests that change a key which the rule reads.
	watched func(*review.Request) bool
}

func doorsOf(facts *analyse.Rule) []entrance {
	var doors []entrance
	for _, t := range facts.Doors {
		doors = append(doors, entrance{Subresource: subresource.Of(t), door: &t})
	}
	for _, door := range facts.WatchedDoors {
		if !door.Restores() {
			doors = append(doors, entrance{subresource.Of(door.Target), &door.Target, door.Watcher()})
		}
	}
	return doors
}

func (r *rule) entranceOf(req *review.Request) entrance {
	for i := range r.doors {
		if door := r.doors[i].door; door.Subresource == req.Subresource &&
			(door.Resource == req.Resource.Resource && door.Group == req.Resource.Group || takesIn(*door, req)) {
			return r.doors[i]
		}
	}
	if req.Subresource == "" {
		return entrance{}
	}
	return entrance{Subresource: subresource.Of(target.Target{Subresource: req.Subresource})}
}

// takesIn reports whether the target is a wildcard for the request's resource.
func takesIn(t target.Target, req *review.Request) bool {
	return t.IsWildcard() && t.InGroup(req.Resource.Group) && req.Namespaced()
}

// standsIn reports that the request's object is not the one that the rule is about, but
// stands for a part of it, as a Scale does for its workload's replicas.
func (e entrance) standsIn() bool { return e.door != nil && e.StandIn }

// concerns is false for a call through a metadata door that was made for another rule's sake.
func (e entrance) concerns(req *review.Request) bool {
	return e.watched == nil || e.watched(req)
}
