package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podschema"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/yamldoc"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// A value is JSON that a rule writes, with templates in its strings.
type value struct {
	// document is shared between requests, so it is only ever cloned.
	document *patch.Document
	slots    []slot
	level    level
}

type slot struct {
	steps    []fieldpath.Step
	template template
}

// readValue checks a value against the schema, where one is known, and gives its
// scalars the types that the API server wants: cpu: 1 becomes "1".
func (r *rule) readValue(v yamlform.Value, schema podschema.Type) value {
	if v.Required().Tag() == yamldoc.Null {
		v.Fail("%s is empty; to take a field out, use remove", v.Key())
	}
	out := value{document: v.Document()}
	if out.document != nil {
		r.conform(&out, out.document, nil, v, schema)
		out.document = out.document.Clone()
	}
	return out
}

func (r *rule) conform(out *value, d *patch.Document, steps []fieldpath.Step, v yamlform.Value, schema podschema.Type) {
	steps = slices.Clip(steps)
	switch shape := schema.Shape(); {
	case d.Kind() <= patch.Null:
	case shape == podschema.Struct || shape == podschema.Map || shape == podschema.Unknown && d.Kind() == patch.Object:
		for key, entry := range v.Entries() {
			member, known := schema.Member(key)
			if !known {
				entry.Fail("unknown key %q in %s: %s", key, v.Key(), spelling.Hint(key, schema.Members()))
			} else if strings.Contains(key, opening) {
				entry.Fail("${{ }} works in values, not in keys")
			}
			r.conform(out, d.Get(key), append(steps, fieldpath.Step{Name: key}), entry, member)
		}
	case shape == podschema.List || shape == podschema.Unknown && d.Kind() == patch.Array:
		for i, item := range v.Items() {
			r.conform(out, d.Index(i), append(steps, fieldpath.Step{Kind: fieldpath.Index, Index: i}), item, schema.Item())
		}
	case shape == podschema.Bool:
		_ = d.Set(v.Bool())
	case shape == podschema.Int:
		number, err := strconv.ParseInt(d.Text(), 10, 64)
		if err != nil {
			v.Fail("%s must be a whole number; ${{ }} gives only text", v.Key())
		}
		_ = d.Set(number)
	case shape == podschema.Quantity && !strings.Contains(d.Text(), opening):
		_ = d.Set(readAmount(v).Text)
	case shape == podschema.String || d.Kind() == patch.String || !v.IsScalar():
		t := r.readTemplate(v)
		_ = d.Set(t.tail)
		if len(t.holes) > 0 {
			out.slots, out.level = append(out.slots, slot{steps, t}), max(out.level, t.level)
		}
	}
}

// One rule's writes in one request stop here, so that they take bounded memory.
const maxWrites = 100_000

// render returns a copy of the value for this request, or nil after reporting why not.
func (v *value) render(s *scope) *patch.Document {
	if s.writes++; s.writes > maxWrites {
		if s.writes == maxWrites+1 {
			s.report(fieldpath.Place{}, violation{message: "it would write more than 100,000 values in this object", strict: true})
		}
		return nil
	}
	document, complete := v.document.Clone(), true
	for i := range v.slots {
		text, ok := v.slots[i].template.expand(s, false)
		complete = complete && ok
		fieldpath.Walk(document, v.slots[i].steps, func(place fieldpath.Place) bool {
			s.check(place.At.Set(text))
			return false
		})
	}
	if !complete {
		return nil
	}
	return document
}

// isList reports a place that holds something else than a list or nothing.
func (s *scope) isList(place fieldpath.Place) bool {
	return !s.misshapen(place) && !s.misshapen(fieldpath.Place{At: place.Value(), Rest: []fieldpath.Step{{Kind: fieldpath.Every}}})
}

// check keeps the first error of an edit that should not have failed.
func (s *scope) check(err error) {
	if s.err == nil {
		s.err = err
	}
}

// placeOf returns the place that member names lead to.
func placeOf(from *patch.Document, names ...string) fieldpath.Place {
	for i, name := range names {
		next := from.Get(name)
		if next == nil {
			return fieldpath.Place{At: from, Rest: fieldpath.Members(names[i:]...)}
		}
		from = next
	}
	return fieldpath.Place{At: from}
}
