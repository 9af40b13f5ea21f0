// Package evaluate runs a plan on a request. It selects containers and items, makes the plan's
// checks or edits, and turns what fails into findings.
package evaluate

import (
	"fmt"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
)

// A Rule is a plan that is ready to run, on many requests at once.
type Rule struct {
	*plan.Plan
	match      selector
	exceptions exceptions
	// constant has, by number, the checks of the leaves whose tests have no reference.
	constant      [][]check
	restorer      fixed.Restorer
	auditObstacle string
}

// New prepares what does not depend on the request, such as patterns.
func New(p *plan.Plan) *Rule {
	r := &Rule{Plan: p, constant: make([][]check, len(p.Leaves)), restorer: p.Restorer(), auditObstacle: p.AuditObstacle()}
	for i, leaf := range p.Leaves {
		if !leaf.Compares {
			r.constant[i] = prepare(nil, nil, leaf).checks
		}
	}
	r.match, r.exceptions = r.selector(&p.Match), r.newExceptions()
	return r
}

// apply does the rule's work on what the pass has selected.
func (p *pass) apply() {
	p.require()
	p.edit()
	switch builtin := p.rule.Builtin.(type) {
	case nil:
	case *plan.Denial:
		p.deny(builtin)
	case *plan.ResourceBounds:
		resourceBounds{builtin}.apply(p)
	case *plan.ImageDemands:
		p.requireImages(builtin)
	case *plan.ResourceDefaults:
		p.defaultResources(builtin)
	case *plan.Rewrites:
		rewrites(builtin.All).apply(p)
	case *plan.Injection:
		p.inject(builtin)
	default:
		panic(fmt.Sprintf("evaluate: %T has no case here", builtin))
	}
}

func reported(action terms.Action) dispatch.Action {
	return [...]dispatch.Action{dispatch.Deny, dispatch.Warn, dispatch.Audit}[action]
}
