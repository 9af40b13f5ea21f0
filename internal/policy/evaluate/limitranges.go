package evaluate

import (
	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/patch"
)

// fitResources keeps the amounts that the rule has given a container within the namespace's
// LimitRanges, if the policy asks for that. The amounts that were submitted stay as they are.
func (p *pass) fitResources(at *binding, resources, submitted *patch.Document) {
	if !p.rule.limitRanges {
		return
	}
	own := func(list, name string) bool {
		return resources.Get(list, name).HasValue() && !submitted.Get(list, name).HasValue()
	}
	for _, list := range [...]string{"limits", "requests"} {
		for name := range resources.Get(list).Members() {
			if own(list, name) {
				p.allowance(at).Fit(resources, name, own("requests", name), own("limits", name))
			}
		}
	}
}

// allowance allows anything once it has reported that the LimitRanges cannot be had.
func (p *pass) allowance(at *binding) *builtin.Allowance {
	if p.memo().allowance == nil {
		var allowed builtin.Allowance
		source, err := p.source()
		if err == nil {
			allowed, err = builtin.AllowanceIn(p.ctx, source, p.call.Memory, p.call.Namespace)
		}
		if err != nil {
			p.report(at, fault{site: siteOf(p.pod(), "spec"), message: "needs the namespace's LimitRanges, which cannot be looked up: " + err.Error()})
		}
		p.memo().allowance = &allowed
	}
	return p.memo().allowance
}
