package rules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

const opening = "${{"

// A template is a string in which ${{ PATH }} stands for a value of the request.
type template struct {
	holes []hole
	tail  string
	level level
}

type hole struct {
	before   string
	path     path
	fallback *string
}

func (r *rule) readTemplate(v yamlform.Value) template {
	var t template
	for rest := v.Text(); ; {
		before, after, found := strings.Cut(rest, opening)
		t.tail, rest = t.tail+before, after
		if !found {
			return t
		}
		if strings.HasSuffix(before, "$") {
			t.tail += opening[1:]
			continue
		}
		parsed, fallback, after, err := cutHole(rest)
		if err != nil {
			v.Fail(`%v: write ${{ PATH }} or ${{ PATH | "fallback" }}, and $${{ for a literal ${{`, err)
			return t
		}
		h := hole{t.tail, r.bind(parsed, v), fallback}
		r.feedsItself = r.feedsItself || h.path.absolute.Root != fieldpath.Request
		t.holes, t.tail, t.level, rest = append(t.holes, h), "", max(t.level, h.path.level), after
	}
}

func cutHole(text string) (p fieldpath.Path, fallback *string, rest string, err error) {
	if p, rest, err = fieldpath.Cut(strings.TrimLeft(text, " ")); err != nil {
		return p, nil, "", err
	}
	if p.Has(fieldpath.Every) {
		return p, nil, "", fmt.Errorf("%s is many values, not one", p)
	}
	if after, found := strings.CutPrefix(strings.TrimLeft(rest, " "), "|"); found {
		fallback = new(string)
		if *fallback, rest, err = fieldpath.CutQuoted(strings.TrimLeft(after, " ")); err != nil {
			return p, nil, "", err
		}
	}
	rest, closed := strings.CutPrefix(strings.TrimLeft(rest, " "), "}}")
	if !closed {
		return p, nil, "", errors.New("}} must follow the path")
	}
	return p, fallback, rest, nil
}

// expand fills the holes, once: what comes from the request is never read as a
// template. It reports each value that is missing or is not text. For a message,
// it keeps a Secret's values out and long ones short.
func (t *template) expand(s *scope, forMessage bool) (text string, ok bool) {
	var b strings.Builder
	ok = true
	for i := range t.holes {
		h := &t.holes[i]
		var place fieldpath.Place
		s.walk(&h.path, func(p fieldpath.Place) bool { place = p; return true }) // of equal names, the last counts
		b.WriteString(h.before)
		switch value := place.Value(); {
		case s.misshapen(place):
			ok = false
		case value == nil && h.fallback != nil:
			b.WriteString(*h.fallback)
		case value == nil:
			s.report(place, violation{wanted: "must be set, since the rule uses its value"})
			ok = false
		case value.Kind() >= patch.Array:
			s.report(place, violation{wanted: "must be text, a number or a boolean, since the rule uses it as text"})
			ok = false
		case forMessage && s.isSecret() && !h.path.Is("metadata", "name") && !h.path.Is("metadata", "namespace"):
			b.WriteString(hidden)
		case forMessage:
			b.WriteString(shorten(value.Text()))
		default:
			b.WriteString(value.Text())
		}
	}
	return b.String() + t.tail, ok
}
