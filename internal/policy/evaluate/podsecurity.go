package evaluate

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/policy/tree"
)

// standard is the verb podSecurity.
type standard []control

type control struct {
	ids     []string
	unless  *condition
	require []*condition
	sources []string
	// note ends each of its messages.
	note string
}

func (c *compiler) standard(syntax *tree.PodSecurity) standard {
	var all standard
	for _, entry := range syntax.Controls {
		note := " (" + syntax.Level + " control " + entry.IDs[0] + ")"
		if entry.PodLine != "" {
			note = "; or give the whole pod " + entry.PodLine + note
		}
		all = append(all, control{entry.IDs, c.join(entry.Unless, true, exempting, false), c.conjuncts(entry.Require, requiring), entry.VolumeSources, note})
	}
	return all
}

func (all standard) apply(p *pass) {
	for i := range all {
		c, earlier := &all[i], len(p.violations)
		for _, required := range c.require {
			for at := range p.bindings(required.level) {
				// Most pods pass, so that is asked first.
				if required.truth(p, at) == yes || c.unless.truth(p, at) == yes {
					continue
				}
				if at := p.forControl(*at, c.ids); at.action != tree.Exempt {
					p.reportFailure(at, required)
				}
			}
		}
		if c.sources != nil {
			c.checkVolumes(p)
		}
		for i := range p.violations[earlier:] {
			p.violations[earlier+i].note = c.note
		}
	}
}

// checkVolumes refuses every other kind of volume, also one that is newer than this program.
func (c *control) checkVolumes(p *pass) {
	for at := range p.bindings(analyse.PerObject) {
		for _, volume := range p.pod().Get("spec", "volumes").Items() {
			for name, source := range volume.Members() {
				if name == "name" || !source.HasValue() || slices.Contains(c.sources, name) {
					continue
				}
				if at := p.forControl(*at, c.ids); at.action != tree.Exempt {
					p.report(at, fault{site: siteOf(source), demand: "volume source", wanted: "must not be set: use a claim, or another kind of volume"})
				}
			}
		}
	}
}

// forControl returns the binding with the action that its exceptions leave for a control.
func (p *pass) forControl(b binding, ids []string) *binding {
	for _, e := range b.partial {
		if slices.ContainsFunc(e.controls, func(id string) bool { return slices.Contains(ids, id) }) {
			if b.action = max(b.action, e.action); e.action == tree.Exempt && p.call.Trace {
				p.noteExempted(&b, ids[0], e)
			}
		}
	}
	return &b
}

// noteExempted tells a trace of a control that would have refused the pod.
func (p *pass) noteExempted(at *binding, id string, e *exception) {
	note := "exempted from " + id + " by " + e.origin
	if p.noteSpared(at, note); !strings.Contains(p.skipped, note) {
		p.skipped = strings.TrimPrefix(p.skipped+"; "+note, "; ")
	}
}
