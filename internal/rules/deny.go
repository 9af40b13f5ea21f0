package rules

import (
	"strings"

	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/yamlform"
)

// denial is the verb deny.
type denial struct {
	message template
	level   level
}

func readDeny(r *rule, v yamlform.Value) verb {
	if text := v.Text(); v.IsScalar() && (strings.TrimSpace(text) == "" || text == "true" || text == "false") {
		v.Fail("deny takes the message for the requester, such as deny: use a ClusterIP Service")
	}
	d := &denial{message: r.readTemplate(v)}
	// Its match is all that a denial checks.
	for _, p := range r.match.paths {
		r.noteChecked(p)
	}
	if r.each != nil {
		r.noteChecked(*r.each)
		d.level = perItem
	} else if r.containers {
		d.level = perContainer
	}
	return d
}

func (d *denial) apply(s *scope) {
	s.forEach(d.level, func() {
		reported := len(s.violations)
		message, _ := d.message.expand(s, true)
		for i := range s.violations[reported:] {
			s.violations[reported+i].strict = true
		}
		place := fieldpath.Place{At: s.container}
		if s.item != nil {
			place.At = s.item
		}
		s.report(place, violation{message: message, strict: true})
	})
}
