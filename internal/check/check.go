// Package check runs manifests through the server's own handlers, offline.
//
// Package input reads the objects, known gathers those that count as stored, apiserver admits them, explain tells how,
// report writes the results, and golden compares them with stored ones.
package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/usher/usher/internal/check/explain"
	"github.com/usher/usher/internal/check/inorder"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/known"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/arena"
)

// Config is the cluster to play, and how the objects are submitted to it.
type Config struct {
	Table *dispatch.Table
	// Policy is what the report calls the table.
	Policy string
	// OwnNamespace is the install's, which its webhooks leave out.
	OwnNamespace string
	// Client, Old and Delete do not apply to saved reviews, which say it all.
	Client apiserver.Client
	// Old has stored objects. An object that is among them is an UPDATE.
	Old    []input.Source
	Delete bool
	// Objects count as stored, and are not checked. So do those of Cluster, if it is set.
	Objects []input.Source
	Cluster *known.Cluster

	Enforce, Explain bool
	// Show gives results their objects as admitted, and Golden leaves a definition's defaults out of those.
	Show, Golden bool
}

// Run checks every object in the sources and writes each result as it comes. Bad
// input is a problem in the report; an error means that the report is not whole.
func Run(ctx context.Context, config Config, sources []input.Source, out report.Writer) (*report.Summary, error) {
	r := &run{
		Config: config, out: out, summary: report.Summary{Policy: config.Policy},
		stored:  map[apiserver.Key]*apiserver.Manifest{},
		assumed: map[string]bool{}, notes: map[string]bool{}, unselected: map[apiserver.Unselected]int{},
	}
	var err error
	if r.known, err = known.New(config.Table, config.OwnNamespace, dispatch.Options{Enforce: config.Enforce, Trace: config.Explain}); err != nil {
		return nil, err
	}
	r.known.Server.SkipEdits = !config.Show && !config.Explain
	// A first pass, rather than keeping objects until their Namespace or LimitRange turns up.
	all, release := input.Spool(slices.Concat(r.Objects, r.Old, sources))
	defer release()
	r.Objects, r.Old, sources = all[:len(r.Objects)], all[len(r.Objects):len(all)-len(sources)], all[len(all)-len(sources):]
	if err := r.learn(ctx, all, sources); err != nil {
		return nil, err
	}
	for object, problem := range input.Objects(r.Objects) {
		if err := r.record(ctx, r.vet(object, problem)); err != nil {
			return nil, err
		}
	}
	for object, problem := range input.Objects(r.Old) {
		if err := r.record(ctx, r.store(object, problem)); err != nil {
			return nil, err
		}
	}
	check := func(part input.Part) (all []checked) {
		for object, problem := range part {
			all = append(all, r.check(ctx, object, problem))
		}
		return all
	}
	for all := range inorder.Map(input.Parts(sources), check) {
		for _, c := range all {
			if err := r.record(ctx, c); err != nil {
				return nil, err
			}
		}
	}
	for _, problem := range r.known.Problems() {
		if err := r.record(ctx, checked{problem: problem}); err != nil {
			return nil, err
		}
	}
	r.summarize(all)
	return &r.summary, out.Finish(&r.summary)
}

type run struct {
	Config
	known  *known.Objects
	out    report.Writer
	stored map[apiserver.Key]*apiserver.Manifest
	arenas arena.Pool

	summary        report.Summary
	assumed, notes map[string]bool
	unselected     map[apiserver.Unselected]int // objects, whatever the term
	updated        bool
}

// learn leaves problems for the second pass to report.
func (r *run) learn(ctx context.Context, all, judged []input.Source) error {
	if r.Cluster != nil {
		reach := known.Reach{Each: sync.OnceValue(func() []string { return known.NamespacesIn(r.Client, judged) })}
		err := r.known.ReadCluster(ctx, r.Cluster, reach,
			known.Want{Kind: target.Of("v1", "Namespace")}, known.Want{Kind: target.Of("v1", "LimitRange")},
			known.Want{Kind: target.Of("apiextensions.k8s.io/v1", "CustomResourceDefinition")})
		if err != nil {
			return err
		}
	}
	r.known.ReadFiles(ctx, r.Client, all)
	return nil
}

// checked is a problem, or a result and the outcome behind it, or nothing.
// The outcome's documents must not be used: their memory is the next object's.
type checked struct {
	problem *input.Problem
	result  *report.Result
	outcome *apiserver.Outcome
	notes   []string
}

// vet reports what is wrong with an object that is only read.
func (r *run) vet(object *input.Object, problem *input.Problem) checked {
	if problem == nil {
		if _, _, err := r.known.Address(r.Client, object, nil); err != nil {
			problem = object.Problem(err)
		}
	}
	return checked{problem: problem}
}

func (r *run) store(object *input.Object, problem *input.Problem) checked {
	if problem != nil {
		return checked{problem: problem}
	}
	document, err := object.Document()
	if err != nil {
		return checked{problem: object.Problem(err)}
	}
	// Its fields are not checked, or the change that mends a misspelled one could not pass.
	manifest, err := r.known.Server.AddressOld(r.Client, object.APIVersion, object.Kind, document)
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
	var room *arena.Arena
	if !r.Table.KeepsDocuments() {
		room = r.arenas.Get()
		defer r.arenas.Put(room)
	}
	var err error
	c.outcome, c.notes, err = r.admit(ctx, room, object)
	if err == nil {
		c.result, c.notes = resultOf(object, c.outcome), append(c.notes, uncoveredTemplates(r.Table, c.outcome.Request)...)
	}
	if err == nil && r.Show {
		r.show(c.result, c.outcome)
	}
	if err == nil && r.Explain {
		c.result.Explanation, err = explain.Journey(ctx, r.Table, r.known.Options, c.outcome)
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
	case c.problem != nil && c.problem.Note:
		r.notes[c.problem.Error()] = true
		return nil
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
		u.Term = ""
		r.unselected[u]++
		if namespace := c.outcome.Request.Namespace; !u.OfObject && slices.Contains(hooklimit.LeftOutNamespaces(), namespace) {
			r.notes["a policy covers "+namespace+" only if its includeNamespaces names it"] = true
		}
	}
	for _, note := range append(c.notes, c.outcome.Caveats...) {
		r.notes[note] = true
	}
	r.summary.Count(c.result)
	return r.out.Result(c.result)
}

func (r *run) admit(ctx context.Context, room *arena.Arena, object *input.Object) (o *apiserver.Outcome, notes []string, err error) {
	if object.IsReview() {
		req, err := savedRequest(object)
		if err == nil {
			o, err = r.known.Server.AdmitSaved(ctx, req)
		}
		return o, nil, err
	}
	manifest, notes, err := r.known.Address(r.Client, object, room)
	if err != nil {
		return nil, nil, err
	}
	var stored *apiserver.Manifest
	if manifest.Key.Name != "" {
		stored = r.stored[manifest.Key]
	}
	req, err := apiserver.Request(r.Client, manifest, stored, r.Delete)
	if err == nil {
		o, err = r.known.Server.Admit(ctx, req)
	}
	return o, notes, err
}

func (r *run) summarize(sources []input.Source) {
	if len(r.stored) > 0 && !r.updated {
		r.notes["no object has the kind, namespace and name of an old one, so none was checked as an UPDATE"] = true
	}
	for u, objects := range r.unselected {
		which := "in namespaces that it does not select"
		if u.OfObject {
			which = "that its objectSelector does not select"
		}
		r.notes[fmt.Sprintf("the policy %q skipped %s %s", u.Webhook, report.Count(objects, "object"), which)] = true
	}
	for _, note := range append(r.known.Notes(), report.PassedOver(sources)...) {
		r.notes[note] = true
	}
	r.summary.AssumedNamespaces = slices.Sorted(maps.Keys(r.assumed))
	r.summary.Notes = slices.Sorted(maps.Keys(r.notes))
}
