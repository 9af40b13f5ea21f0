package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
)

// judged is a problem, or all that there is to say of one object, or nothing.
type judged struct {
	problem *input.Problem

	named
	// owner is its controller, if it has one in its namespace.
	owner    *named
	workload bool
	file     string
	line     int
	// outcome is nil for an object that counts only as an owner. Its documents' memory is the next object's.
	outcome  *apiserver.Outcome
	faults   []fault
	recipe   *recipe
	restart  *restart
	outdated []report.Outdated
	notes    []string
}

// judge runs for several objects at once, so it changes nothing in a.
func (a *auditor) judge(ctx context.Context, object *stored) judged {
	var room *arena.Arena
	if !a.Table.KeepsDocuments() {
		room = a.arenas.Get()
		defer a.arenas.Put(room)
	}
	j, err := a.examine(ctx, object, room)
	switch {
	case err == nil:
		return j
	case object.written != nil:
		return judged{problem: object.written.Problem(err)}
	}
	key := object.listed.Key
	return judged{problem: &input.Problem{File: report.ClusterName, Message: fmt.Sprintf("cannot audit %s %s: %v", key.Kind, path.Join(key.Namespace, key.Name), err)}}
}

func (a *auditor) examine(ctx context.Context, object *stored, room *arena.Arena) (j judged, err error) {
	manifest, notes, err := a.manifest(object, room)
	if err != nil || a.Namespace != "" && manifest.Key.Namespace != a.Namespace {
		return j, err
	}
	req, err := apiserver.Stored(manifest)
	if err != nil {
		return j, err
	}
	j.notes = notes
	key := manifest.Key
	name := cmp.Or(key.Name, req.Object.Get("metadata", "generateName").Text())
	j.named, j.file = named{objectID{key.Group, key.Kind, key.Namespace, name}, req.Kind.Version}, report.ClusterName
	j.owner, j.workload = controllerOf(req, key.Namespace), podview.IsWorkload(req)
	if object.written != nil {
		j.file, j.line = object.written.File, object.written.Node.Line
	}
	if j.isHistory(req.Object) {
		return j, nil
	}
	if j.outcome, err = a.known.Server.Judge(ctx, req); err != nil {
		return j, err
	}
	if a.Cluster != nil { // it lists the object in each version that rules name, if it serves that
		j.outcome.Unconverted = slices.DeleteFunc(j.outcome.Unconverted, func(version string) bool {
			return !slices.ContainsFunc(a.unserved, func(t target.Target) bool { return t.Is(key.Group, key.Kind) && t.Version == version })
		})
	}
	if err := j.outcome.Unjudged(); err != nil {
		return j, err
	}
	j.workload, j.faults = podview.IsWorkload(j.outcome.Final), faultsOf(j.outcome, object.written)
	if j.workload && !j.isCopy() && (j.id.kind != "Job" || !hasFinished(req.Object)) {
		if j.outdated, err = a.outdatedIn(ctx, j.outcome.Final); err != nil {
			return j, err
		}
	}
	switch {
	case !a.mutatesPods:
	case j.id.isPod():
		j.restart, err = a.restartOf(ctx, req, j.owner)
	case j.workload:
		j.recipe, err = a.recipeOf(ctx, req)
	}
	return j, err
}

func (a *auditor) manifest(object *stored, room *arena.Arena) (_ *apiserver.Manifest, notes []string, _ error) {
	written := object.written
	switch {
	case written == nil:
		return object.listed, nil, nil
	case written.IsReview():
		return nil, nil, errors.New("a saved AdmissionReview is a request, and not a stored object: give it to the command check")
	}
	return a.known.Address(a.client(), written, room)
}

// isHistory reports whether the object runs nothing, and is kept only for a rollback or as a record.
func (j *judged) isHistory(object *patch.Document) bool {
	switch j.id.group + "/" + j.id.kind {
	case "apps/ReplicaSet":
		return object.Get("spec", "replicas").Text() == "0"
	case "/Pod":
		phase := object.Get("status", "phase").Text()
		return phase == "Succeeded" || phase == "Failed"
	case "batch/Job": // one with no owner stands for its manifest, which may be applied again
		return j.owner != nil && hasFinished(object)
	}
	return false
}

// isCopy reports whether a workload has its template from another, as a ReplicaSet has from its Deployment.
func (j *judged) isCopy() bool {
	return j.owner != nil && (j.id.kind == "ReplicaSet" || j.owner.id.kind == "CronJob")
}

func hasFinished(job *patch.Document) bool {
	return podview.HasItem(job.Get("status", "conditions"), func(condition *patch.Document) bool {
		end := condition.Get("type").Text()
		return (end == "Complete" || end == "Failed") && condition.Get("status").Text() == "True"
	})
}

// controllerOf leaves out an owner such as a mirror Pod's Node, which would take the fault out of its namespace.
func controllerOf(req *review.Request, namespace string) *named {
	reference := podview.ControllerOf(req.Object)
	if reference == nil {
		return nil
	}
	t := target.Of(reference.Get("apiVersion").Text(), reference.Get("kind").Text())
	if namespace != "" && t.ClusterScoped() {
		return nil
	}
	return &named{objectID{t.Group, t.Kind, namespace, reference.Get("name").Text()}, t.Version}
}

// faultsOf gives each finding a key that is the same in a workload and in its Pods.
func faultsOf(o *apiserver.Outcome, written *input.Object) []fault {
	var faults []fault
	kind, repeats := target.Target{Group: o.Final.Kind.Group, Kind: o.Final.Kind.Kind, Templates: o.Final.Templates}, map[string]int{}
	for _, f := range o.Findings {
		rule, field := dispatch.RuleName(f.Webhook, f.Rule), f.Field
		if path, rest, err := fieldpath.Cut(field); err == nil && path.Root == fieldpath.Object {
			if inPod, within := podview.Within(kind, path.Steps); within {
				field = fieldpath.Path{Steps: inPod}.String() + rest
			}
		}
		key := rule + " " + withoutRandomNames(field)
		repeats[key]++
		next := fault{wording: &wording{
			key: key + " " + strconv.Itoa(repeats[key]), action: f.Action,
			rule: rule, field: f.Field, message: f.Message, advice: f.Advice, others: f.Others,
		}}
		if written != nil {
			next.line = int32(written.LineOf(f.Field))
		}
		faults = append(faults, next)
	}
	return faults
}

// withoutRandomNames spells the token's volume as the model does, since each Pod has its own name for it.
func withoutRandomNames(field string) string {
	const volume = "kube-api-access-"
	before, after, found := strings.Cut(field, volume)
	if !found || len(after) < len(builtin.RandomSuffix) {
		return field
	}
	return before + volume + builtin.RandomSuffix + after[len(builtin.RandomSuffix):]
}
