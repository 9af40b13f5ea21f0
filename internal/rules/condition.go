package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podschema"
	"github.com/usher/usher/internal/quantity"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// A condition is a path and tests of what is there.
type condition struct {
	path
	tests     []test
	immutable bool
}

type test struct {
	wanted string
	// passes is given a value that is neither absent nor null.
	passes   func(*patch.Document) bool
	absentOK bool
	// bound is set by min and max.
	bound *quantity.Amount
	// item is set by contains.
	item string
}

func (t *test) violation(value *patch.Document) violation {
	v := beyond(value, t.bound, t.wanted)
	if t.item != "" {
		v.bounded = true // whatever else a list holds, it is no further from holding the item
		if value.Kind() == patch.Array {
			v.message = "is a list without " + t.item + ", but must contain it"
		}
	}
	return v
}

func (r *rule) readCondition(v yamlform.Value) *condition {
	testKeys := []string{"present", "equals", "oneOf", "noneOf", "contains", "regex", "min", "max", "immutable"}
	failures := v.Failures()
	v.Keys(append(testKeys, "path", "optional")...)
	c := &condition{path: r.readPath(v.Get("path")), immutable: v.Get("immutable").Bool()}
	optional := v.Get("optional").Bool()
	add := func(wanted string, passes func(*patch.Document) bool) *test {
		c.tests = append(c.tests, test{wanted: wanted, passes: passes, absentOK: optional})
		return &c.tests[len(c.tests)-1]
	}
	if key := v.Get("present"); key.Exists() {
		if key.Bool() {
			add("must be set", func(*patch.Document) bool { return true }).absentOK = false
		} else {
			add("must not be set", func(*patch.Document) bool { return false }).absentOK = true
		}
	}
	if key := v.Get("equals"); key.Exists() {
		wanted := readLiterals(c.schema, key)
		add("must be "+wanted.String(), wanted.has)
	}
	if key := v.Get("oneOf"); key.Exists() {
		wanted := readLiterals(c.schema, key.Some()...)
		add("must be one of "+wanted.String(), wanted.has)
	}
	if key := v.Get("noneOf"); key.Exists() {
		banned := readLiterals(c.schema, key.Some()...)
		if c.schema.Shape() == podschema.List && !slices.ContainsFunc(banned, func(l literal) bool { return l.value.Kind() == patch.Array }) {
			key.Warn("%s is a list, which is never one of these: put [*] after it to test its items", c.path)
		}
		add("must not be "+banned.String(), func(value *patch.Document) bool { return !banned.has(value) }).absentOK = true
	}
	if key := v.Get("contains"); key.Exists() {
		wanted := readLiterals(c.schema.Item(), key)
		add("must be a list that contains "+wanted.String(), wanted.inList).item = wanted.String()
	}
	if key := v.Get("regex"); key.Exists() {
		add("must match "+key.Text(), readRegex(key))
	}
	lowest, highest := readBound(v.Get("min"), "at least", 1, add), readBound(v.Get("max"), "at most", -1, add)
	if lowest != nil && highest != nil && lowest.Cmp(*highest) > 0 {
		v.Fail("min is above max, so nothing can pass")
	}
	if len(c.tests) == 0 && !c.immutable && v.Failures() == failures {
		v.Fail("the condition on %s tests nothing: add one of %s", c.path, strings.Join(testKeys, ", "))
	}
	return c
}

func readRegex(v yamlform.Value) func(*patch.Document) bool {
	pattern, err := regexp.Compile(v.Text())
	if err == nil {
		pattern, err = regexp.Compile(`^(?:` + v.Text() + `)$`)
	}
	if err != nil {
		v.Fail("%v (the syntax is RE2's)", err)
	}
	return func(value *patch.Document) bool {
		return value.Kind() < patch.Array && pattern.MatchString(value.Text())
	}
}

// readBound adds a test that values lie on one side of a bound: above it for 1, below for -1.
func readBound(v yamlform.Value, words string, side int, add func(string, func(*patch.Document) bool) *test) *quantity.Amount {
	if !v.Exists() {
		return nil
	}
	bound := readAmount(v)
	add("must be "+words+" "+bound.Text, func(value *patch.Document) bool {
		amount, ok := quantity.Of(value)
		return ok && amount.Cmp(bound)*side >= 0
	}).bound = &bound
	return &bound
}

func readAmount(v yamlform.Value) quantity.Amount {
	amount, ok := quantity.Of(v.Document())
	if !ok {
		v.Fail("%s must be a number or a quantity, such as 2, 500m or 1.5Gi", v.Key())
	}
	return amount
}

// failed returns the first test that a value does not pass, or nil.
func (c *condition) failed(value *patch.Document) *test {
	for i := range c.tests {
		if t := &c.tests[i]; value == nil && !t.absentOK || value != nil && !t.passes(value) {
			return t
		}
	}
	return nil
}

// holdsSomewhere is the condition's meaning in where.
func (c *condition) holdsSomewhere(s *scope) (holds bool) {
	if !c.fits(s) {
		return false
	}
	s.walk(&c.path, func(place fieldpath.Place) bool {
		holds = c.failed(place.Value()) == nil
		return !holds
	})
	return holds
}

func (c *condition) whyNot(s *scope) string {
	reason := fmt.Sprintf("where: %s has no item to test", c.path)
	s.walk(&c.path, func(place fieldpath.Place) bool {
		if t := c.failed(place.Value()); t != nil {
			reason = fmt.Sprintf("where: %s is %s, but %s", c.path, s.show(place.Value()), t.wanted)
		}
		return false
	})
	return reason
}
