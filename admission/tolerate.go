package admission

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/tolerate"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/text/patch"
)

// tolerate turns into warnings the denials of a pod that would only wedge its object.
func (c podCheck) tolerate(ctx context.Context, call *dispatch.Call, pod *patch.Document, found []dispatch.Finding) error {
	denied := denialsIn(found)
	if len(denied) == 0 || !tolerate.Applies(call) {
		return nil
	}
	replay := *call
	replay.Predicted = true
	judge := func(pod *patch.Document) ([]*dispatch.Finding, error) {
		found, err := c.findings(ctx, &replay, pod)
		return denialsIn(found), err
	}

	// A handler does not say where its bound is, or that it has one. So an amount that has moved
	// counts as no worse if the denial ends further the same way.
	stored, moved := fieldpath.Twin{Object: podview.In(call.OldObject, call.Request)}, map[string]bool{}
	denials := make([]tolerate.Denial, len(denied))
	for i, f := range denied {
		fault := faultAt(pod, f)
		if moves := movesIn(placeOf(pod, f.Field).Value(), &stored); len(moves) > 0 && !fault.Field.HasPrefix("metadata") && !podview.IsWorkload(call.Request) {
			ends, err := endsFurther(pod, f.Field, denied, moves, judge)
			if err != nil {
				return err
			}
			if fault.Demand, fault.Values, moved[fault.Field.String()] = "", nil, true; ends {
				fault.Demand = boundDemand
			}
		}
		denials[i].Faults = []tolerate.Fault{fault}
	}

	check := tolerate.Check{Call: call, Object: call.Subject(), Future: pod, CoversNewPods: true}
	// Only a Pod is replayed: a workload gets here with a changed template, in which every fault is new.
	check.Replay = func(object *patch.Document) (old []tolerate.Denial, err error) {
		pod := podview.In(object, call.Request)
		denied, err := judge(pod)
		for _, f := range denied {
			fault := faultAt(pod, f)
			if moved[fault.Field.String()] {
				fault.Demand, fault.Values = boundDemand, nil
			}
			old = append(old, tolerate.Denial{Faults: []tolerate.Fault{fault}})
		}
		return old, err
	}
	err := check.Excuse(ctx, denials)
	for i, f := range denied {
		if denials[i].Excuse != "" {
			f.Action, f.Message = dispatch.Warn, f.Message+denials[i].Excuse
		}
	}
	return err
}

const boundDemand = "a bound"

func denialsIn(found []dispatch.Finding) (denied []*dispatch.Finding) {
	for i := range found {
		if found[i].Action == dispatch.Deny {
			denied = append(denied, &found[i])
		}
	}
	return denied
}

// faultAt knows a handler's demand by its message.
func faultAt(pod *patch.Document, f *dispatch.Finding) tolerate.Fault {
	place := placeOf(pod, f.Field)
	fault := tolerate.Fault{Demand: "it says " + f.Message, Field: fieldpath.Path{Steps: place.Steps()}, At: place.At}
	if place.Value().IsScalar() {
		fault.Values = []*patch.Document{place.Value()}
	}
	return fault
}

// placeOf follows a field that a handler has named, as far as it can be read. One that names no part of the pod stands for its spec.
func placeOf(pod *patch.Document, field string) fieldpath.Place {
	// A field.Path has a map's key in brackets, with no quotes.
	if open := strings.LastIndexByte(field, '['); open >= 0 && strings.HasSuffix(field, "]") {
		if _, err := fieldpath.Parse(field); err != nil {
			field = field[:open+1] + strconv.Quote(field[open+1:len(field)-1]) + "]"
		}
	}
	path, _, _ := fieldpath.Cut(field)
	place := fieldpath.At(pod, "spec")
	if path.Root == fieldpath.Object && (path.HasPrefix("spec") || path.HasPrefix("metadata")) {
		fieldpath.Walk(pod, path.Steps, func(first fieldpath.Place) bool {
			place = first
			return false
		})
	}
	return place
}

// A move is an amount that an update has changed. Was is nil if there was none.
type move struct {
	at, was *patch.Document
}

// movesIn takes a value for an amount if it is one, and otherwise the resources within it.
func movesIn(value *patch.Document, stored *fieldpath.Twin) (moves []move) {
	var visit func(value *patch.Document, counts bool)
	visit = func(value *patch.Document, counts bool) {
		for name, member := range value.Members() {
			visit(member, counts || name == "resources")
		}
		for _, item := range value.Items() {
			visit(item, counts)
		}
		if now, isAmount := quantity.Of(value); isAmount && counts {
			if was, wasAmount := quantity.Of(stored.Of(value)); !wasAmount || now.Cmp(was) != 0 {
				moves = append(moves, move{value, stored.Of(value)})
			}
		}
	}
	visit(value, value.IsScalar() || slices.ContainsFunc(fieldpath.Place{At: value}.Steps(), func(s fieldpath.Step) bool { return s.Name == "resources" }))
	return moves
}

// endsFurther reports whether a field is no longer denied once its amounts have gone on, by up to a thousand
// times, and no other is instead. That takes each amount to have one bound on that side.
func endsFurther(pod *patch.Document, field string, before []*dispatch.Finding, moves []move, judge func(*patch.Document) ([]*dispatch.Finding, error)) (bool, error) {
	// An amount that is new has no direction, and 0 often means that there is no limit.
	if slices.ContainsFunc(moves, func(m move) bool { return m.was == nil || quantity.IsZero(m.at) }) {
		return false, nil
	}
	denies := func(findings []*dispatch.Finding, field string) bool {
		return slices.ContainsFunc(findings, func(f *dispatch.Finding) bool { return f.Field == field })
	}
	for factor := 1.25; factor < 1000; factor *= 1.25 {
		further := fieldpath.Twin{Object: pod.Clone()}
		for _, m := range moves {
			if err := m.goOn(further.Of(m.at), factor); err != nil {
				return false, err
			}
		}
		if denied, err := judge(further.Object); err != nil || !denies(denied, field) {
			return err == nil && !slices.ContainsFunc(denied, func(f *dispatch.Finding) bool { return !denies(before, f.Field) }), err
		}
	}
	return false, nil
}

// goOn writes the amount that lies further the same way. It is never 0.
func (m move) goOn(to *patch.Document, factor float64) error {
	now, _ := quantity.Of(m.at)
	if quantity.Exceeds(m.was, m.at) {
		factor = 1 / factor
	}
	switch next := now.Float() * factor; {
	case m.at.Name() == "cpu":
		return to.Set(strconv.FormatFloat(math.Ceil(next*1000), 'f', 0, 64) + "m")
	case m.at.Kind() == patch.String:
		return to.Set(strconv.FormatFloat(math.Ceil(next), 'f', 0, 64))
	default:
		return to.Set(math.Ceil(next))
	}
}
