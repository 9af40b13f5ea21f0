package evaluate

import (
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/tolerate"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// tolerate turns into warnings the denials that would only wedge an object.
func (p *pass) tolerate() {
	if len(p.violations) == 0 || !tolerate.Applies(p.call) {
		return
	}
	enforced, denials := p.denials()
	check := tolerate.Check{
		Call: p.call, Object: p.object, Future: p.future, Replay: p.replay,
		Mutates: p.rule.Mutates, AboutLettingGo: p.rule.AboutLettingGo, CoversNewPods: p.rule.CoversNewPods,
	}
	p.check(check.Excuse(p.ctx, denials))
	for i, denial := range denials {
		if denial.Excuse != "" {
			enforced[i].action, enforced[i].excuse = terms.Warn, denial.Excuse
		}
	}
}

func (p *pass) replay(stored *patch.Document) (denials []tolerate.Denial, err error) {
	if req := p.call.Request; req.Template == nil || !podview.HasSeveral(req) || podview.At(stored, req) != nil {
		return p.replayIn(p.call, stored, p.predict && !podview.TemplateChanging(req)) // the same template becomes the same Pod
	}
	// A new template does not make new what is wrong with the rest of the object.
	call := *p.call
	templates, _ := podview.Templates(call.WithObject(stored))
	for i := 0; i < len(templates) && err == nil; i++ {
		var found []tolerate.Denial
		call.Request = templates[i]
		found, err = p.replayIn(&call, stored, false)
		denials = append(denials, found...)
	}
	return denials, err
}

func (p *pass) replayIn(call *dispatch.Call, stored *patch.Document, predict bool) ([]tolerate.Denial, error) {
	old := p.rule.newPass(p.ctx, call, stored.Clone())
	old.predict = predict
	old.lookupAcrossLines = p.lookupAcrossLines
	old.run()
	_, denials := old.denials()
	return denials, old.err
}

// denials lists the violations that refuse the request. One that an exception softened excuses nothing once the exception is gone.
func (p *pass) denials() (enforced []*violation, denials []tolerate.Denial) {
	for i := range p.violations {
		v := &p.violations[i]
		if v.action != terms.Enforce {
			continue
		}
		faults, bounded := make([]tolerate.Fault, len(v.faults)), boundedIn(v.faults)
		for j, f := range v.faults {
			faults[j] = tolerate.Fault{Demand: f.demand, Field: p.fieldOf(f.site), At: f.At, Values: f.alongWith, Excess: f.excess}
			if !f.bounded && !bounded[f.Value()] {
				faults[j].Values = append(slices.Clip(f.alongWith), f.Value())
			}
			if f.root() == fieldpath.Request {
				faults[j].Demand = "" // it is about this very request
			}
		}
		enforced, denials = append(enforced, v), append(denials, tolerate.Denial{Faults: faults})
	}
	return enforced, denials
}

// boundedIn returns the values for which one of several alternatives is a bound. Such a
// value may move towards its bound, though it still fails the others.
func boundedIn(alternatives []fault) map[*patch.Document]bool {
	if len(alternatives) < 2 {
		return nil
	}
	values := map[*patch.Document]bool{}
	for i := range alternatives {
		if f := &alternatives[i]; f.bounded && f.Value() != nil {
			values[f.Value()] = true
		}
	}
	return values
}
