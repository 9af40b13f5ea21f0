// Package audit judges objects that are stored already, in a cluster or in files.
//
// Objects stream through the model of the API server, and only their faults and owners are
// kept. At the end each fault is moved up to its top owner.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/usher/usher/internal/check/inorder"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/known"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/arena"
)

// Config says what to audit, and against what.
type Config struct {
	Table *dispatch.Table
	// Policy is what the report calls the table.
	Policy string
	// OwnNamespace is the install's, which its webhooks leave out.
	OwnNamespace string
	// Namespace, if set, is the only one that is audited.
	Namespace string

	// Cluster has the objects or, if it is nil, Files do.
	Cluster *known.Cluster
	Files   []input.Source
	// Objects count as stored, and are not judged.
	Objects []input.Source
	// Lookups, if set, answers the rules' look-ups in the place of all those.
	Lookups lookup.Source
	// InServer reads only [ServerKinds], and judges one object at a time so that reviews come first.
	InServer bool

	// Baseline, if set, has the findings that do not count.
	Baseline *Baseline
	// Progress, if set, is told of each object.
	Progress func(objects int, kind string)
}

// Run audits everything. What cannot be read is a problem in the report; an error means
// that there is no report.
func Run(ctx context.Context, config Config) (*report.AuditReport, error) {
	a := &auditor{Config: config, recipes: map[objectID]*recipe{}, notes: map[string]bool{}, assumed: map[string]bool{}, ledger: newLedger()}
	var err error
	if a.known, err = known.New(a.Table, a.OwnNamespace, dispatch.Options{Cluster: a.Lookups, Auditing: &a.exemptions}); err != nil {
		return nil, err
	}
	a.mutatesPods, a.injectors = mutatesPods(a.Table), injectors(a.Table)
	all, release := input.Spool(slices.Concat(a.Objects, a.Files))
	defer release()
	a.Objects, a.Files = all[:len(a.Objects)], all[len(a.Objects):]

	read := a.fromFiles
	if a.Cluster != nil {
		if read, err = a.fromCluster(ctx); err != nil {
			return nil, err
		}
	}
	a.known.ReadFiles(ctx, a.client(), all)
	for _, problem := range input.Objects(a.Objects) {
		a.problem(problem)
	}
	// Pods come last, since each is compared with what its owner would make now.
	for _, pods := range [...]bool{false, true} {
		if a.judgeAll(ctx, read(pods)); ctx.Err() != nil {
			return nil, fmt.Errorf("interrupted: %w", ctx.Err())
		}
	}
	a.problems = append(a.problems, a.known.Problems()...)
	return a.finish(), nil
}

type auditor struct {
	Config
	known       *known.Objects
	exemptions  dispatch.Exemptions
	mutatesPods bool
	injectors   []injector
	arenas      arena.Pool
	// unserved are the custom kinds that rules name, in a version that the cluster does not serve.
	unserved []target.Target

	ledger *ledger
	// recipes are by workload. They are only read while Pods are judged.
	recipes  map[objectID]*recipe
	outdated []report.Outdated
	objects  int
	skipped  int
	problems []*input.Problem
	notes    map[string]bool
	assumed  map[string]bool
}

func (a *auditor) judgeAll(ctx context.Context, objects iter.Seq2[*stored, *input.Problem]) {
	type read struct {
		object  *stored
		problem *input.Problem
	}
	all := func(yield func(read) bool) {
		objects(func(object *stored, problem *input.Problem) bool { return yield(read{object, problem}) })
	}
	judge := func(r read) judged {
		if r.problem != nil {
			return judged{problem: r.problem}
		}
		return a.judge(ctx, r.object)
	}
	results := inorder.Map(all, judge)
	if a.InServer {
		results = func(yield func(judged) bool) { all(func(r read) bool { return yield(judge(r)) }) }
	}
	for j := range results {
		if ctx.Err() != nil {
			return
		}
		a.record(j)
	}
}

func (a *auditor) record(j judged) {
	if a.problem(j.problem); j.id == (objectID{}) {
		return
	}
	a.ledger.add(j)
	for _, o := range j.outdated {
		o.Object = named{a.ledger.own(j.id), a.ledger.text(j.version)}.identity()
		a.outdated = append(a.outdated, o)
	}
	if j.recipe != nil {
		a.recipes[a.ledger.own(j.id)] = a.ledger.share(j.recipe)
	}
	o := j.outcome
	if o == nil {
		return
	}
	if a.objects++; a.Progress != nil {
		a.Progress(a.objects, j.id.kind)
	}
	if len(o.Validators) == 0 && len(o.Unselected) > 0 {
		a.skipped++
	}
	if o.Assumed && (a.Cluster == nil || a.Namespace != "") {
		a.assumed[a.ledger.text(j.id.namespace)] = true
	}
	for _, note := range append(j.notes, o.Caveats...) {
		a.notes[note] = true
	}
}

func (a *auditor) problem(p *input.Problem) {
	switch {
	case p == nil:
	case p.Note:
		a.notes[p.Error()] = true
	default:
		a.problems = append(a.problems, p)
	}
}

func (a *auditor) finish() *report.AuditReport {
	r := &report.AuditReport{Problems: a.problems, Unaudited: unaudited(a.Table)}
	r.Outdated = slices.SortedStableFunc(slices.Values(a.outdated), func(x, y report.Outdated) int {
		return cmp.Or(cmp.Compare(x.Object.Namespace, y.Object.Namespace), cmp.Compare(x.Object.String(), y.Object.String()))
	})
	r.Results, r.Restarts = a.ledger.close()
	if a.Baseline != nil {
		r.Results = a.Baseline.without(r.Results)
		r.Summary.Known = new(0)
	}
	r.Summary.Policy, r.Summary.Objects, r.Summary.Problems = a.Policy, a.objects, len(a.problems)
	for result := range r.Results {
		r.Summary.Count(result)
	}
	if a.Baseline != nil {
		*r.Summary.Known = a.ledger.findings - r.Summary.Findings
	}
	// An exception may well be for what was not read.
	r.Exceptions = staleExceptions(a.Table, &a.exemptions, a.Namespace == "" && len(a.problems) == 0 && !a.InServer)

	for _, note := range slices.Concat(a.known.Notes(), report.PassedOver(slices.Concat(a.Objects, a.Files))) {
		a.notes[note] = true
	}
	if a.skipped > 0 {
		a.notes["no policy selects "+report.Count(a.skipped, "object")+", by namespace or by label"] = true
	}
	if len(a.assumed) > 0 {
		a.notes[report.AssumedNote(slices.Sorted(maps.Keys(a.assumed)))] = true
	}
	r.Summary.Notes = slices.Sorted(maps.Keys(a.notes))
	return r
}
