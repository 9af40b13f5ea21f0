// Package check runs manifests through the server's own handlers, offline.
//
// Package input reads the objects, apiserver admits them, explain tells how,
// report writes the results, and golden compares them with stored ones.
package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/usher/usher/internal/check/apiserver"
	"github.com/usher/usher/internal/check/explain"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// Config is the cluster to play, and how the objects are submitted to it.
type Config struct {
	Table *dispatch.Table
	// OwnNamespace is the install's, which its webhooks leave out.
	OwnNamespace string
	// Client, Old and Delete do not apply to saved reviews, which say it all.
	Client apiserver.Client
	// Old has stored objects. An object that is among them is an UPDATE.
	Old    []input.Source
	Delete bool

	Enforce, Explain bool
}

// Run checks every object in the sources and writes each result as it comes. Bad
// input is a problem in the report; an error means that the report is not whole.
func Run(ctx context.Context, config Config, sources []input.Source, out report.Writer) (*report.Summary, error) {
	r := &run{
		Config: config, out: out, options: dispatch.Options{Enforce: config.Enforce, Trace: config.Explain},
		stored:  map[apiserver.Key]*apiserver.Manifest{},
		assumed: map[string]bool{}, notes: map[string]bool{}, unselected: map[string]int{},
	}
	var err error
	if r.server, err = apiserver.New(config.Table, config.OwnNamespace, r.options); err != nil {
		return nil, err
	}
	if r.server.CanLearn() {
		// A first pass, rather than keeping objects until their Namespace turns up.
		all, release := input.Spool(slices.Concat(r.Old, sources))
		defer release()
		r.Old, sources = all[:len(r.Old)], all[len(r.Old):]
		r.learn(ctx, all)
	}
	for object, problem := range input.Objects(r.Old) {
		if err := r.record(ctx, r.store(object, problem)); err != nil {
			return nil, err
		}
	}
	check := func(object *input.Object, problem *input.Problem) checked { return r.check(ctx, object, problem) }
	for c := range inOrder(input.Objects(sources), check) {
		if err := r.record(ctx, c); err != nil {
			return nil, err
		}
	}
	r.summarize()
	return &r.summary, out.Finish(&r.summary)
}

type run struct {
	Config
	options dispatch.Options
	server  *apiserver.Server
	out     report.Writer
	stored  map[apiserver.Key]*apiserver.Manifest

	summary        report.Summary
	assumed, notes map[string]bool
	unselected     map[string]int // objects, by webhook
	updated        bool
}

// learn leaves problems for the second pass to report.
func (r *run) learn(ctx context.Context, sources []input.Source) {
	for object := range input.Objects(sources, apiserver.LearnedKinds()...) {
		if ctx.Err() != nil {
			return
		}
		if object != nil {
			if document, err := parse(object); err == nil {
				r.server.Learn(object.APIVersion, object.Kind, document)
			}
		}
	}
}

// checked is a problem, or a result and the outcome behind it, or nothing.
type checked struct {
	problem *input.Problem
	result  *report.Result
	outcome *apiserver.Outcome
}

func (r *run) store(object *input.Object, problem *input.Problem) checked {
	if problem != nil {
		return checked{problem: problem}
	}
	manifest, err := r.manifest(object)
	if err != nil {
		return checked{problem: object.Problem(err)}
	}
	r.stored[manifest.Key] = manifest
	return checked{}
}

// check runs for several objects at once, so it changes nothing in r.
func (r *run) check(ctx context.Context, object *input.Object, problem *input.Problem) (c checked) {
	if problem != nil {
		return checked{problem: problem}
	}
	req, err := r.request(object)
	if err == nil {
		c.outcome, err = r.server.Admit(ctx, req)
	}
	if err == nil {
		c.result = resultOf(object, c.outcome)
	}
	if err == nil && r.Explain {
		c.result.Explanation, err = explain.Journey(ctx, r.Table, r.options, c.outcome)
	}
	if err != nil {
		return checked{problem: object.Problem(err)}
	}
	return c
}

func (r *run) record(ctx context.Context, c checked) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted: %w", ctx.Err())
	case c.problem != nil:
		r.summary.Problems++
		return r.out.Problem(c.problem)
	case c.result == nil:
		return nil
	}
	r.updated = r.updated || c.outcome.Request.Operation == target.Update
	if c.outcome.Assumed {
		r.assumed[c.outcome.Request.Namespace] = true
	}
	for _, u := range c.outcome.Unselected {
		r.unselected[u.Webhook]++
	}
	for _, caveat := range c.outcome.Caveats {
		r.notes[caveat] = true
	}
	r.summary.Count(c.result)
	return r.out.Result(c.result)
}

func (r *run) request(object *input.Object) (*review.Request, error) {
	if object.IsReview() {
		return savedRequest(object)
	}
	manifest, err := r.manifest(object)
	if err != nil {
		return nil, err
	}
	var stored *apiserver.Manifest
	if manifest.Key.Name != "" {
		stored = r.stored[manifest.Key]
	}
	return apiserver.Request(r.Client, manifest, stored, r.Delete)
}

func (r *run) manifest(object *input.Object) (*apiserver.Manifest, error) {
	document, err := parse(object)
	if err != nil {
		return nil, err
	}
	return r.server.Address(r.Client, object.APIVersion, object.Kind, document)
}

func parse(object *input.Object) (*patch.Document, error) {
	text, err := object.JSON()
	if err != nil {
		return nil, err
	}
	return patch.Parse(text)
}

func (r *run) summarize() {
	if len(r.stored) > 0 && !r.updated {
		r.notes["no object has the kind, namespace and name of an old one, so none was checked as an UPDATE"] = true
	}
	for webhook, objects := range r.unselected {
		r.notes[fmt.Sprintf("the policy %q skipped %s in namespaces that it does not select", webhook, report.Count(objects, "object"))] = true
	}
	r.summary.AssumedNamespaces = slices.Sorted(maps.Keys(r.assumed))
	r.summary.Notes = slices.Sorted(maps.Keys(r.notes))
}
