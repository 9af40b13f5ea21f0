package rules

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/quantity"
	"github.com/usher/usher/patch"
)

// A violation is a finding, with what it takes to know it again in the old object.
type violation struct {
	// wanted is what the rule asks for, such as "must be at most 8Gi".
	wanted string
	// message replaces the usual "is VALUE, but WANTED".
	message string
	// excess is how far a number is beyond its bound, if bounded.
	excess  float64
	bounded bool
	// strict violations are refused even if the old object had them.
	strict bool

	field      fieldpath.Path
	value      *patch.Document
	action     dispatch.Action
	inTemplate bool
}

// One rule's violations in one request stop here, so that they take bounded memory.
const maxViolations = 10_000

func (s *scope) report(place fieldpath.Place, v violation) {
	switch n := len(s.violations); {
	case n > maxViolations && s.action >= s.violations[n-1].action:
		return
	case n >= maxViolations:
		v = violation{message: "it has too many findings to list", strict: true}
	}
	v.value, v.action, v.field.Steps = place.Value(), s.action, place.Steps()
	if v.message == "" {
		v.message = "is " + s.show(v.value) + ", but " + v.wanted
	}
	top, template := place.At, s.template()
	for d := top; d != nil; d = d.Parent() {
		top, v.inTemplate = d, v.inTemplate || d == template
	}
	switch {
	case top == nil:
	case top == s.future:
		names, _ := podview.Path(s.call.Kind.Group, s.call.Kind.Kind)
		v.inTemplate, v.field.Steps = true, slices.Concat(fieldpath.Members(names...), v.field.Steps)
	case top == s.call.Fields.Parent():
		v.strict, v.field = true, fieldpath.Path{Root: fieldpath.Request, Steps: v.field.Steps[1:]}
	}
	s.violations = append(s.violations, v)
}

// misshapen reports a place that a value of the wrong kind stands in the way of.
func (s *scope) misshapen(place fieldpath.Place) bool {
	needed := place.Obstacle()
	if needed != patch.Absent {
		s.report(fieldpath.Place{At: place.At}, violation{wanted: "must be " + nameOf(needed)})
	}
	return needed != patch.Absent
}

func nameOf(kind patch.Kind) string {
	if kind == patch.Array {
		return "a list"
	}
	return "an object"
}

// hidden stands for every value of a Secret. Even its annotations can hold its data.
const hidden = "a hidden value"

func (s *scope) isSecret() bool { return s.call.Kind.Group == "" && s.call.Kind.Kind == "Secret" }

// show writes a value from the object for a message.
func (s *scope) show(value *patch.Document) string {
	switch kind := value.Kind(); {
	case kind <= patch.Null:
		return "not set"
	case kind >= patch.Array:
		return nameOf(kind)
	case s.isSecret():
		return hidden
	case kind == patch.String:
		return strconv.Quote(shorten(value.Text()))
	}
	return shorten(value.Text())
}

func shorten(text string) string {
	const longest = 200
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// publish hands the pass's outcome to the call.
func (s *scope) publish() error {
	for _, v := range s.violations {
		s.call.Report(dispatch.Finding{Field: v.field.String(), Message: v.message, Advice: s.rule.advice, Action: v.action})
	}
	if s.err != nil {
		return fmt.Errorf("applying the rule: %w", s.err)
	}
	return nil
}

// beyond is the violation of a value that failed a test, whose bound may be nil.
func beyond(value *patch.Document, bound *quantity.Amount, wanted string) violation {
	v := violation{wanted: wanted}
	if amount, ok := quantity.Of(value); ok && bound != nil {
		distance := amount.Value.DeepCopy()
		distance.Sub(bound.Value.DeepCopy())
		v.bounded, v.excess = true, math.Abs(distance.AsApproximateFloat64())
	}
	return v
}
