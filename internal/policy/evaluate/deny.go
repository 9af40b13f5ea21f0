package evaluate

import (
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/plan"
)

func (p *pass) deny(d *plan.Denial) {
	level := plan.PerObject
	if p.rule.Each != nil {
		level = plan.PerItem
	} else if p.rule.PerContainer {
		level = plan.PerContainer
	}
	for at := range p.bindings(level) {
		f := fault{site: site{Place: fieldpath.Place{At: at.container}}}
		if at.item != nil {
			f.site = site{fieldpath.Place{At: at.item}, p.rule.Each}
		} else if level == plan.PerObject && p.rule.AboutPods && podview.HasSeveral(p.call.Request) {
			f.At = p.pod() // to say which
		}
		for _, part := range d.Message {
			// A value that is missing must not cost the requester the rest of the message.
			text, unresolved := p.expand(plan.Template{part}, at)
			if f.message += text.shown(p); unresolved != nil {
				unresolved := *unresolved
				unresolved.demand = ""
				p.report(at, unresolved)
			}
		}
		if f.message == "" {
			f.message = "is refused"
		}
		p.report(at, f)
	}
}
