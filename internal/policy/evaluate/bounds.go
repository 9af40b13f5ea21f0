package evaluate

import (
	"math"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// unlimited describes a limit of 0.
const unlimited = "is 0, which means no limit"

// presence is the test present: true.
func (t test) presence() check {
	c := check{passes: func(*patch.Document) bool { return true }, wanted: says("must be set")}
	if t.field.ZeroIsUnlimited {
		c.passes = func(value *patch.Document) bool { return !quantity.IsZero(value) }
		c.found = func(value *patch.Document) string {
			if value == nil {
				return ""
			}
			return unlimited
		}
	}
	return c
}

// A bound is one end of a range.
type bound struct {
	quantity.Amount
	kind terms.TestKind
	// zeroIsUnlimited puts 0 above every other value.
	zeroIsUnlimited bool
}

func (b bound) words() string {
	switch b.kind {
	case terms.Min, terms.CountMin:
		return "at least "
	case terms.Max, terms.CountMax:
		return "at most "
	}
	return string(b.kind) + " "
}

func (b bound) isCeiling() bool {
	return b.kind == terms.Max || b.kind == terms.Below || b.kind == terms.CountMax
}

func (b bound) admits(amount quantity.Amount) bool {
	side := amount.Cmp(b.Amount)
	switch {
	case b.unlimited(amount):
		return false
	case side == 0:
		return b.kind != terms.Above && b.kind != terms.Below
	}
	return side < 0 == b.isCeiling()
}

func (b bound) unlimited(amount quantity.Amount) bool {
	return b.zeroIsUnlimited && b.isCeiling() && amount.Value.IsZero() && !b.Value.IsZero()
}

func (b bound) distance(amount quantity.Amount) float64 {
	if b.unlimited(amount) {
		return math.Inf(1)
	}
	distance := amount.Value.DeepCopy()
	distance.Sub(b.Value.DeepCopy())
	return math.Abs(distance.AsApproximateFloat64())
}

func (b bound) passes(value *patch.Document) bool {
	amount, ok := quantity.Of(value)
	return ok && b.admits(amount)
}

// check takes the bound as a message should have it.
func (b bound) check(shown func() string) check {
	wanted := func() string { return "must be " + b.words() + shown() }
	return check{
		passes: b.passes, wanted: wanted,
		found: func(value *patch.Document) string {
			amount, ok := quantity.Of(value)
			if ok && b.unlimited(amount) {
				return unlimited
			}
			if digits, percent := strings.CutSuffix(value.Text(), "%"); percent && numberValue(plan.Text(digits)) != nil {
				return "is a percentage, which is not a number"
			}
			return ""
		},
		excess: func(value *patch.Document) (float64, bool) {
			amount, ok := quantity.Of(value)
			return b.distance(amount), ok
		},
	}
}

// bound is the tests min, max, above and below.
func (t test) bound(o operand) (c check, unusable string) {
	amount, ok := quantity.Of(o.value)
	if !ok {
		return c, "must be a number or " + podschema.Quantity.String()
	}
	if o.source == nil {
		o.shown = says(amount.Text)
	}
	return bound{amount, t.Kind, t.field.ZeroIsUnlimited}.check(o.shown), ""
}

// count is the two bounds of the test count.
func (t test) count(o operand) (c check, unusable string) {
	limit, ok := quantity.Of(o.value)
	if !ok {
		return c, "must be a number"
	}
	b := bound{Amount: limit, kind: t.Kind}
	size := func(value *patch.Document) quantity.Amount {
		amount, _ := quantity.Parse(strconv.Itoa(value.Len()))
		return amount
	}
	wanted := func() string { return "must have " + b.words() + items(o.shown()) }
	return check{
		passes:       func(value *patch.Document) bool { return value.IsCollection() && b.admits(size(value)) },
		absentPasses: b.admits(size(nil)), wanted: wanted, limit: limit.Float(),
		found: func(value *patch.Document) string {
			if value.IsScalar() {
				return ""
			}
			return "has " + items(size(value).Text)
		},
		excess: func(value *patch.Document) (float64, bool) { return b.distance(size(value)), !value.IsScalar() },
	}, ""
}

func items(count string) string {
	if count == "1" {
		return "1 item"
	}
	return count + " items"
}
