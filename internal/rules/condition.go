package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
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
		add("must be a list that contains "+wanted.String(), wanted.inList)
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

// A literal is a value to compare with. YAML's guess at its type does not matter:
// 1 equals "1", and where the field is a quantity, 1Gi equals 1024Mi.
type literal struct {
	value    *patch.Document
	spelling string
	amount   *quantity.Amount
}

type literals []literal

func readLiterals(schema podschema.Type, values ...yamlform.Value) literals {
	all := make(literals, len(values))
	for i, v := range values {
		l := &all[i]
		if l.value = v.Document(); l.value.Kind() == patch.Null {
			v.Fail("%s has no value; to ask for an absent field, write present: false", v.Key())
		}
		if v.IsScalar() {
			l.spelling = v.Text()
		}
		if amount, ok := quantity.Of(l.value); ok && schema.Shape() == podschema.Quantity {
			l.amount = &amount
		}
	}
	return all
}

func (all literals) has(value *patch.Document) bool {
	for _, l := range all {
		if l.equals(value) {
			return true
		}
	}
	return false
}

func (all literals) inList(list *patch.Document) bool {
	for _, item := range list.Items() {
		if all.has(item) {
			return true
		}
	}
	return false
}

func (l literal) equals(value *patch.Document) bool {
	switch {
	case l.amount != nil:
		amount, ok := quantity.Of(value)
		return ok && amount.Cmp(*l.amount) == 0
	case l.value.Kind() >= patch.Array:
		return l.value.Clone().Equal(value) // comparing decodes, and the literal is shared
	case value.Kind() <= patch.Null || value.Kind() >= patch.Array:
		return false
	}
	return value.Text() == l.spelling || l.value.Equal(value)
}

func (all literals) String() string {
	texts := make([]string, len(all))
	for i, l := range all {
		switch _, isAmount := quantity.Parse(l.spelling); {
		case l.value.Kind() >= patch.Array:
			texts[i] = string(l.value.JSON())
		case isAmount || l.spelling == "true" || l.spelling == "false":
			texts[i] = l.spelling
		default:
			texts[i] = strconv.Quote(l.spelling)
		}
	}
	return strings.Join(texts, ", ")
}
