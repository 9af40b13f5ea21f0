package evaluate

import (
	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

// fitResources keeps the amounts that the rule has given a container within the namespace's
// LimitRanges, if the policy asks for that. The amounts that were submitted stay as they are.
// It returns false after reporting that those cannot be had. The amounts must then not be written, or the next run would find nothing to report.
func (p *pass) fitResources(at *binding, resources, submitted *patch.Document) bool {
	if !p.rule.LimitRanges {
		return true
	}
	own := func(list, name string) bool {
		return resources.Get(list, name).HasValue() && !submitted.Get(list, name).HasValue()
	}
	for _, list := range [...]string{"limits", "requests"} {
		for name := range resources.Get(list).Members() {
			if !own(list, name) {
				continue
			}
			allowed := p.allowance(at)
			if allowed == nil {
				return false
			}
			allowed.Fit(resources, name, own("requests", name), own("limits", name))
		}
	}
	return true
}

// allowance returns nil after reporting that the LimitRanges cannot be had.
func (p *pass) allowance(at *binding) *builtin.Allowance {
	return p.memo().allowances.get(struct{}{}, plan.PerObject, at, func() *builtin.Allowance {
		var allowed builtin.Allowance
		source, err := p.source()
		if err == nil {
			allowed, err = builtin.AllowanceIn(p.ctx, source, p.call.Memory, p.call.Namespace)
		}
		if err != nil {
			p.report(at, fault{site: siteOf(p.pod(), "spec"), message: "needs the namespace's LimitRanges, which cannot be looked up: " + err.Error()})
			return nil
		}
		return &allowed
	})
}
