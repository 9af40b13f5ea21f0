package dispatch

import (
	"bytes"
	"context"
	"fmt"
	"slices"
)

// A history counts the runs that have edited the object.
type history struct {
	edits  int32
	editor *row
}

// note records a route's run.
func (h *history) note(e *row, edited bool) {
	if e.seen = h.edits; edited {
		h.edits, h.editor = h.edits+1, e
	}
}

// outdated reports whether the route is repeatable, and has yet to see an edit.
func (h *history) outdated(e row) bool { return e.route.Repeatable && e.seen != h.edits }

// Rules that feed one another in reverse order settle one a round.
const maxRounds = 10

// settle goes round the outdated mutators until there are none.
func (c *Call) settle(ctx context.Context, routes []row) error {
	if !slices.ContainsFunc(routes, c.history.outdated) {
		return nil
	}
	c.repeating = true
	for _, f := range c.result.Findings {
		c.remember(f)
	}
	var previous []byte
	for range maxRounds {
		for i, e := range routes {
			if !c.history.outdated(e) {
				continue
			}
			if err := c.invoke(ctx, &routes[i]); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(routes, c.history.outdated) {
			return nil
		}
		// Rules that overwrite one another edit for ever, yet end each round alike.
		now := c.Object.JSON()
		if bytes.Equal(now, previous) {
			return nil
		}
		previous = now
	}
	last := c.history.editor
	return &HandlerError{Webhook: last.webhook.Name, Rule: last.route.Name, Err: fmt.Errorf(
		"it still changes the object after %d rounds: no rule may write a value that it is built from, and an append needs a key if another rule edits its item", maxRounds)}
}

// supersede lets a repeated route's findings, which start at the index given, replace
// those that it had of an earlier state of the object. It returns where news starts.
func (c *Call) supersede(found int) int {
	own := func(f Finding) bool { return f.Rule == c.running.route.Name && f.Webhook == c.running.webhook.Name }
	earlier, latest := c.result.Findings[:found], c.result.Findings[found:]
	route := [2]string{c.running.webhook.Name, c.running.route.Name}
	if slices.Equal(latest, c.said[route]) {
		c.result.Findings = earlier
		return found
	}
	delete(c.said, route)
	for _, f := range latest {
		c.remember(f)
	}
	for i := range c.result.Steps {
		c.result.Steps[i].Findings = slices.DeleteFunc(c.result.Steps[i].Findings, own)
	}
	earlier = slices.DeleteFunc(earlier, own)
	c.result.Findings = slices.Concat(earlier, latest)
	return len(earlier)
}

func (c *Call) remember(f Finding) {
	if c.said == nil {
		c.said = map[[2]string][]Finding{}
	}
	route := [2]string{f.Webhook, f.Rule}
	c.said[route] = append(c.said[route], f)
}
