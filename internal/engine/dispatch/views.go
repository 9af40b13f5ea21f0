package dispatch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// A view is the request as the routes that have the same paths to its pod templates see it.
type view struct {
	request *review.Request
	guard   podview.Guard
	// several is set if those paths can find more than one.
	several *several
}

// several has a view of each template of a workload.
type several struct {
	// guards is set in the mutating phase.
	guards *podview.Guards
	// present are the templates that the object had after so many edits, and tooMany says that it had further ones.
	present []view
	edits   int
	tooMany bool
}

// prepareViews must come before any edit, since a guard remembers the pod as it was submitted.
func (c *Call) prepareViews(phase Phase, routes []row) {
	for _, e := range routes {
		if c.viewFor(e) != nil {
			continue
		}
		v := view{request: c.Request}
		if e.templates != nil || c.Templates != nil {
			v.request = new(*c.Request)
			podview.Declare(v.request, e.templates)
		}
		if podview.HasSeveral(v.request) {
			v.addTemplates(phase)
		} else if phase == Mutate {
			v.guard = podview.GuardFor(v.request)
		}
		c.views = append(c.views, v)
	}
}

func (v *view) addTemplates(phase Phase) {
	if v.several = (&several{}); phase == Mutate {
		v.several.guards = &podview.Guards{}
		v.guard = v.several.guards.For(v.request)
	}
	req := v.request
	// What deletes the object, or asks for nothing, must pass. The first templates stand for all then.
	if v.findTemplates(); v.several.tooMany && req.Operation != target.Delete && req.Change() == review.Anything {
		req.OverLimit = fmt.Sprintf("the object is too large to be judged: it holds more than %d pod templates", podview.MaxTemplates)
	}
}

// findTemplates keeps the views of those that were there before.
func (v *view) findTemplates() {
	s := v.several
	earlier := s.present
	requests, tooMany := podview.Templates(v.request)
	s.present, s.edits, s.tooMany = make([]view, len(requests)), v.request.Object.Edits(), tooMany
	for i, req := range requests {
		if at := slices.IndexFunc(earlier, func(known view) bool { return podview.SameTemplate(known.request, req) }); at >= 0 {
			s.present[i] = earlier[at]
		} else if s.present[i].request = req; s.guards != nil {
			s.present[i].guard = s.guards.For(req)
		}
	}
}

func (c *Call) viewFor(e row) *view {
	for i := range c.views {
		if c.views[i].request.Templates.Equal(e.templates) {
			return &c.views[i]
		}
	}
	return nil
}

// enter makes a route the running one.
func (c *Call) enter(e row, v view) {
	c.running, c.skipped, c.Request, c.Guard, c.Restorer = e, "", v.request, v.guard, fixed.Restorer{}
}

// handleViews runs a route: once, or once for each template.
func (c *Call) handleViews(ctx context.Context, e row) error {
	v := c.viewFor(e)
	c.enter(e, *v)
	s := v.several
	if s == nil {
		return c.handle(ctx)
	}
	if s.edits != c.Object.Edits() { // a mutation may have added one
		v.findTemplates()
	}
	switch {
	case s.tooMany && c.OverLimit == "" && e.route.Phase == Mutate:
		c.Skip("the object has too many pod templates")
		return nil
	case !e.route.AboutPods || len(s.present) == 0:
		return c.handle(ctx)
	case c.OverLimit != "":
		return c.refuseAny(ctx, e)
	}
	return c.handleEach(ctx, e, s.present)
}

// handleEach lets a finding that several templates have in common stand once.
func (c *Call) handleEach(ctx context.Context, e row, templates []view) error {
	found := c.Reported()
	var reasons []string
	for _, template := range templates {
		c.enter(e, template)
		if err := c.handle(ctx); err != nil {
			return err
		}
		if c.Trace && c.skipped != "" {
			reasons, c.passedOver = append(reasons, c.skipped), noted(c.passedOver, podview.FieldIn(c.Request, "")+": "+c.skipped)
		}
	}
	if c.skipped = ""; len(reasons) == len(templates) {
		c.skipped, c.passedOver = strings.Join(distinct(reasons), "; "), nil
	}
	c.result.Findings = c.result.Findings[:found+len(distinct(c.result.Findings[found:]))]
	return nil
}

// refuseAny lets a route deny an object that is over a limit, if it selects any template. It keeps nothing of each.
func (c *Call) refuseAny(ctx context.Context, e row) error {
	found := c.Reported()
	for template := range podview.Each(c.Request) {
		c.enter(e, view{request: template})
		if err := c.handle(ctx); err != nil || c.Reported() > found {
			return err
		}
	}
	return nil
}
