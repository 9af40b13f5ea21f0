package evaluate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// A site is a place, and the path that led there. Without one, it is in the object or its pod.
type site struct {
	fieldpath.Place
	origin *plan.Field
}

func siteOf(from *patch.Document, names ...string) site {
	return site{Place: fieldpath.At(from, names...)}
}

// A fault is one value that fails one demand.
type fault struct {
	site
	// The usual message is "is VALUE, but WANTED". Found replaces the first half unless
	// the value is hidden, and message the whole.
	wanted, found, message string
	// joiner comes before the fault in a message about several. Without one it is not shown.
	joiner string
	// others names objects that the requester may not learn of.
	others string

	// demand tells what was asked from all else that the rule asks. With the field, the
	// value and alongWith, it identifies an old violation. Without it, none is tolerated.
	demand    string
	alongWith []*patch.Document
	// bounded says that excess, the distance from passing, counts in place of the value.
	bounded bool
	excess  float64

	// absent says that it is a reference with no value, and reported that it is a finding already.
	absent, reported bool
}

// A violation is a finding in the making.
type violation struct {
	faults []fault
	action terms.Action
	// note is added to the message, and then the excuse of a denial that became a warning.
	note, excuse string
}

// One pass keeps this many faults, and one review this many findings, so that they take
// bounded memory. Past that, each rule still adds more than a reply shows of it.
const (
	maxViolations  = 10_000
	findingsOfLate = 30
)

// report records one finding, made of these faults.
func (p *pass) report(at *binding, faults ...fault) {
	if faults = slices.DeleteFunc(faults, func(f fault) bool { return f.reported }); len(faults) == 0 {
		return
	}
	switch n := len(p.violations); {
	case p.faults > maxViolations && n > 0 && at.action >= p.violations[n-1].action:
		return
	case p.faults >= maxViolations:
		faults = []fault{{message: "it has too many findings to list"}}
	}
	if p.rule.Mutates { // the object is about to change
		for i := range faults {
			faults[i].message = p.messageOf(&faults[i])
		}
	}
	p.faults += len(faults)
	p.violations = append(p.violations, violation{faults: faults, action: at.action})
}

// publish hands the pass's outcome to the call.
func (p *pass) publish() error {
	for _, note := range p.spared {
		p.call.Spared(note)
	}
	room := max(maxViolations-p.call.Reported(), findingsOfLate)
	if len(p.violations) > room {
		slices.SortStableFunc(p.violations, func(a, b violation) int { return int(a.action) - int(b.action) })
		p.violations[room].faults = []fault{{message: "it has too many findings to list"}}
		p.violations = p.violations[:room+1]
	}
	var last dispatch.Finding
	for _, v := range p.violations {
		f := dispatch.Finding{Advice: p.rule.Advice, Action: reported(v.action), Others: v.faults[0].others}
		f.Field, f.Message = p.word(v.faults)
		if f.Message += v.note + v.excuse; f != last { // one missing value fails every container
			p.call.Report(f)
		}
		last = f
	}
	if p.err != nil {
		return fmt.Errorf("applying the rule: %w", p.err)
	}
	return nil
}

// word returns the field and the message for the faults of one finding.
func (p *pass) word(faults []fault) (field, message string) {
	var text strings.Builder
	for i := range faults {
		switch f := &faults[i]; {
		case i == 0:
			field = p.showField(f.site)
			text.WriteString(p.messageOf(f))
		case f.joiner != "":
			text.WriteString(f.joiner + p.showField(f.site) + " " + p.messageOf(f))
		}
	}
	return field, text.String()
}

func (p *pass) messageOf(f *fault) string {
	switch {
	case f.message != "":
		return f.message
	case f.found != "" && !p.hides(f.origin, f.At):
		return f.found + ", but " + f.wanted
	}
	return "is " + p.show(f.origin, f.Value()) + ", but " + f.wanted
}

// showField writes a site for a message. A name that may have been built from a hidden value stays as the rule has it.
func (p *pass) showField(s site) string {
	if s.origin != nil && s.origin.Computed != nil && (p.isSecret() || namedFromElsewhere(s.origin)) {
		return s.origin.Absolute.String()
	}
	return p.fieldOf(s).String()
}

// fieldOf names a site as its requester knows it.
func (p *pass) fieldOf(s site) fieldpath.Path {
	if s.origin != nil && s.origin.Lookup != nil {
		return s.origin.Absolute // its way would give away the names of other objects
	}
	field := fieldpath.Path{Steps: s.Steps()}
	switch root := s.root(); {
	case root == fieldpath.Request:
		field.Root = root
		if s.At != nil && p.call.Fields().Parent() != nil {
			field.Steps = field.Steps[1:] // the envelope's member
		}
	case root == fieldpath.Old || root == fieldpath.Namespace:
		field.Root = root
	case p.future != nil && topOf(s.At) == p.future:
		field.Steps = slices.Concat(podview.PathIn(p.call.Request), field.Steps)
	}
	for i := range field.Steps {
		field.Steps[i].Name, field.Steps[i].Value = shortenName(field.Steps[i].Name), shortenName(field.Steps[i].Value)
	}
	return field
}

func (s site) root() fieldpath.Root {
	if s.origin == nil {
		return fieldpath.Object
	}
	return s.origin.Absolute.Root
}

func topOf(d *patch.Document) *patch.Document {
	for d.Parent() != nil {
		d = d.Parent()
	}
	return d
}

// hidden stands for a value that the requester may not see.
const hidden = "a hidden value"

// hides reports whether a value, which a path may have led to, must stay out of a reply.
func (p *pass) hides(origin *plan.Field, value *patch.Document) bool {
	if origin != nil && origin.Lookup != nil {
		return !p.mayShow(origin.Lookup, value)
	}
	return p.isSecret() || origin != nil && origin.InOther
}

// show writes a value for a message.
func (p *pass) show(origin *plan.Field, value *patch.Document) string {
	switch {
	case !value.HasValue():
		return "not set"
	case value.IsCollection():
		return nameOf(value.Kind())
	case p.hides(origin, value):
		return hidden
	case value.Kind() == patch.String:
		return strconv.Quote(shorten(value.Text()))
	}
	return shorten(value.Text())
}

func nameOf(kind patch.Kind) string {
	if kind == patch.Array {
		return "a list"
	}
	return "an object"
}

func shorten(text string) string { return cut(text, 200) }

// shortenName leaves whole the longest name that Kubernetes has, a label's key.
func shortenName(name string) string { return cut(name, 253+1+63) }

func cut(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
