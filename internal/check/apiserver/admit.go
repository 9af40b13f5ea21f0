package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/patch"
)

// Admit takes a request through admission, and then a workload's Pod. A refusal
// is an outcome, not an error.
func (s *Server) Admit(ctx context.Context, req *review.Request) (*Outcome, error) {
	a := &admission{Server: s, Outcome: Outcome{Request: req}, object: req.Object.Clone()}
	a.builtin(a.setDefaults)
	if err := a.mutate(ctx); err != nil {
		return nil, err
	}
	if a.Validated = !a.Denied(); a.Validated {
		a.builtin(func() string { return s.resetStatus(req, a.object) })
		if err := a.validate(ctx); err != nil {
			return nil, err
		}
	}
	a.notePlural()
	if a.object == nil {
		return &a.Outcome, nil
	}
	a.Object = a.object.JSON()
	return &a.Outcome, a.createPod(ctx)
}

// admission is one request on its way.
type admission struct {
	*Server
	Outcome
	object *patch.Document
}

func (a *admission) setDefaults() string { return setDefaults(a.Request.Kind, a.object) }

// builtin runs a step of the API server's own, which returns its description.
func (a *admission) builtin(step func() string) {
	if a.object == nil {
		return
	}
	if !a.options.Trace {
		step()
		return
	}
	before := a.object.Clone()
	if did := step(); !a.object.Equal(before) {
		a.Events = append(a.Events, Event{Builtin: did, Step: dispatch.Step{Before: before.JSON(), After: a.object.JSON()}})
	}
}

// mutate calls each webhook in order, and then once more each that has not seen
// a later one's change.
func (a *admission) mutate(ctx context.Context) error {
	var current, stale []string
	for _, again := range []bool{false, true} {
		for _, h := range a.hooks[dispatch.Mutate] {
			if again && !slices.Contains(stale, h.Name) || !a.selects(h) {
				continue
			}
			changed, err := a.callMutator(ctx, h, again)
			if err != nil || a.Denied() {
				return err
			}
			if changed {
				current, stale = nil, append(stale, current...)
			}
			current = append(current, h.Name)
		}
	}
	return nil
}

func (a *admission) callMutator(ctx context.Context, h hook, again bool) (changed bool, err error) {
	response, rules, err := a.call(ctx, dispatch.Mutate, h, again)
	if err != nil || response == nil || response.Patch == nil {
		return false, err
	}
	before := a.object
	if a.object, err = apply(response.Patch, before.JSON()); err != nil {
		return false, fmt.Errorf("the patch from %s does not apply: %w", h.Name, err)
	}
	a.builtin(a.setDefaults)
	for _, rule := range rules {
		a.Changed = merge(a.Changed, RuleName(h.Name, rule))
	}
	return !a.object.Equal(before), nil
}

// apply uses the library that the API server uses.
func apply(operations, object []byte) (*patch.Document, error) {
	decoded, err := jsonpatch.DecodePatch(operations)
	if err != nil {
		return nil, err
	}
	options := jsonpatch.NewApplyOptions()
	options.EscapeHTML = false
	patched, err := decoded.ApplyWithOptions(object, options)
	if err != nil {
		return nil, err
	}
	return patch.Parse(patched)
}

func (a *admission) validate(ctx context.Context) error {
	for _, h := range a.hooks[dispatch.Validate] {
		if !a.selects(h) {
			continue
		}
		a.Validators = append(a.Validators, h.Name)
		if _, _, err := a.call(ctx, dispatch.Validate, h, false); err != nil {
			return err
		}
	}
	return nil
}

func (a *admission) selects(h hook) bool {
	current := *a.Request
	current.Object = a.object
	covered, version := h.covers(&current)
	if version != "" {
		r := current.Resource
		a.Caveats = merge(a.Caveats, fmt.Sprintf("%s in %s were not checked by the rules for %s: only a cluster can convert them",
			strings.TrimSuffix(r.Resource+"."+r.Group, "."), r.Version, version))
	}
	if !covered {
		return false
	}
	term, assumed := a.rejection(h, &current)
	if a.Assumed = a.Assumed || assumed; term != "" {
		a.Unselected = merge(a.Unselected, Unselected{h.Name, term})
	}
	return term == ""
}

// notePlural points out rules that are registered under the wrong resource.
func (a *admission) notePlural() {
	kind := a.Request.Kind
	d, defined := a.definitions[groupKind{kind.Group, kind.Kind}]
	if !defined {
		return
	}
	for _, t := range a.targets(kind.Group, kind.Kind) {
		if t.Resource != d.plural {
			a.Caveats = merge(a.Caveats, fmt.Sprintf("the rules for %s never run: they are registered for %q, but its plural is %q", kind.Kind, t.Resource, d.plural))
		}
	}
}

// call returns a webhook's response and the rules behind its patch. A call that
// fails has no response, and leaves a finding as its failure policy says.
func (a *admission) call(ctx context.Context, phase dispatch.Phase, h hook, again bool) (*review.Response, []string, error) {
	req, err := WithObject(a.Request, a.object)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(h.TimeoutSeconds, dispatch.DefaultTimeoutSeconds))*time.Second)
	defer cancel()
	result, err := a.table.Run(ctx, phase, h.Name, req, a.options)
	var failure *dispatch.HandlerError
	if errors.As(err, &failure) && !errors.Is(ctx.Err(), context.Canceled) {
		f := dispatch.Finding{Webhook: failure.Webhook, Rule: failure.Rule, Message: "failed: " + failure.Err.Error(), Advice: "failurePolicy is Fail"}
		if h.FailurePolicy == registration.Ignore {
			f.Action, f.Advice = dispatch.Warn, "failurePolicy is Ignore, so the whole webhook was skipped"
		}
		a.record(phase, again, &dispatch.Result{
			Findings: []dispatch.Finding{f},
			Steps:    []dispatch.Step{{Webhook: f.Webhook, Rule: f.Rule, Findings: []dispatch.Finding{f}}},
		})
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	a.record(phase, again, result)
	return result.Response(req), result.Changed, nil
}

func (a *admission) record(phase dispatch.Phase, again bool, result *dispatch.Result) {
	a.Findings = merge(a.Findings, result.Findings...)
	for _, step := range result.Steps {
		a.Events = append(a.Events, Event{Step: step, Phase: phase, Reinvoked: again})
	}
}

// WithObject returns a copy of the request, with a copy of another object.
func WithObject(req *review.Request, object *patch.Document) (*review.Request, error) {
	copied := *req
	copied.Object, copied.OldObject, copied.Fields = object.Clone(), req.OldObject.Clone(), req.Fields.Clone()
	return &copied, copied.Fields.Set(object, "object")
}
