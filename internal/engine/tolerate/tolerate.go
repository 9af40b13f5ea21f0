// Package tolerate decides which denials would only wedge an object that is there already, so that
// it can still be labelled, scaled, mended step by step and deleted. It is the same for rules and Go handlers.
package tolerate

import (
	"cmp"
	"context"
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A Denial is one finding that refuses a request. It has several faults if it is of several alternatives.
type Denial struct {
	Faults []Fault
	// Excuse ends the message of a denial that is to be a warning.
	Excuse string
}

// A Fault is one value that fails one demand.
type Fault struct {
	// Demand tells what was asked from all else that the check asks. Without it, the fault is never old.
	Demand string
	Field  fieldpath.Path
	// At is the value or, if that is absent, the last one on the way there.
	At *patch.Document
	// Values must be the same in an old fault. Excess, the distance from a bound, must have been no less.
	Values []*patch.Document
	Excess float64
}

// A Check is a rule or a handler that has refused a call.
type Check struct {
	Call *dispatch.Call
	// Object is the version that it has judged, and Future the Pod that it has foreseen, if any.
	Object, Future *patch.Document
	// Replay runs it on an earlier version of the object.
	Replay func(stored *patch.Document) ([]Denial, error)

	Mutates bool
	// AboutLettingGo says that it is about the fields that controllers change in order to delete an object.
	AboutLettingGo bool
	// CoversNewPods says that it also refuses the Pods that the object will make.
	CoversNewPods bool
}

// Applies reports whether any denial of the call can be excused.
func Applies(call *dispatch.Call) bool { return call.Operation == target.Update || isStatic(call) }

func isStatic(call *dispatch.Call) bool {
	return call.Subresource == "" && podview.IsMirror(call.Request)
}

// Excuse gives an excuse to each of the denials that has one.
func (c Check) Excuse(ctx context.Context, denials []Denial) error {
	if isStatic(c.Call) {
		excuseRest(denials, "its node runs a static Pod whether or not the cluster shows it")
		return nil
	}
	if err := c.excuseOld(ctx, denials); err != nil || !slices.ContainsFunc(denials, func(d Denial) bool { return d.Excuse == "" }) {
		return err
	}
	change, err := Asked(ctx, c.Call, c.Mutates)
	switch {
	case err != nil:
	case change == review.Nothing:
		excuseRest(denials, "this update changes nothing")
	case change == review.LettingGo && !c.AboutLettingGo:
		excuseRest(denials, "this update only lets go of the object")
	}
	return err
}

const allowedSince = "; allowed since "

func excuseRest(denials []Denial, why string) {
	for i := range denials {
		denials[i].Excuse = cmp.Or(denials[i].Excuse, allowedSince+why)
	}
}

// Asked returns how much an update asks for. What mutations add to every update is not the requester's doing.
func Asked(ctx context.Context, call *dispatch.Call, mutating bool) (review.Change, error) {
	change := call.Change()
	if change != review.Anything {
		return change, nil
	}
	if mutating {
		sent := *call.Request
		sent.Object = call.Sent()
		return sent.Change(), nil
	}
	mutated, err := call.MutatedOldObject(ctx)
	if err != nil {
		return change, err
	}
	return call.ChangeFrom(mutated), nil
}
