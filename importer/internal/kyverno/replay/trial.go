package replay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/report"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/known"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

type rule = convert.Rule

// A trial is one expectation for one resource.
type trial struct {
	*Suite
	expectation
	policy   *convert.Policy
	rules    []*rule
	resource *source.Object
	table    *dispatch.Table
}

// A mode says how much of a cluster is played. Kyverno's tests play none of it.
type mode struct {
	// bare leaves out the API server, and asWritten the Pod that a template will become.
	bare, asWritten bool
	// unordered lets the items of a list that have names stand anywhere.
	unordered bool
}

// A reason is why a result may differ on purpose. It holds if the result agrees in a mode that lacks just that.
type reason struct {
	text string
	mode
}

func reasons() []reason {
	return []reason{
		{"Usher judges the Pod that a template will become", mode{asWritten: true}},
		{"Usher does not move the items of a list", mode{asWritten: true, unordered: true}},
		{"the API server fills in, drops or refuses a field before Usher sees the object", mode{asWritten: true, unordered: true, bare: true}},
	}
}

// An answer is what became of a request.
type answer struct {
	findings      []dispatch.Finding
	before, after *patch.Document
	// unselected says that the API server would not have called for this namespace or object.
	unselected bool
}

func (t *trial) judge(ctx context.Context, result *report.Test) {
	s, err := t.setting()
	if err == nil && s.mocked != "" && t.looksUp() {
		result.Reason, result.Detail = "the test gives a variable in place of the objects that the rule reads", s.mocked
		return
	}
	var first *answer
	if err == nil {
		first, err = t.play(ctx, s, mode{})
	}
	if result.Outcome = report.Agrees; err != nil {
		result.Detail = err.Error()
	} else if result.Detail = t.difference(first, mode{}); result.Detail == "" {
		return
	}
	result.Outcome = report.Differs
	for _, r := range reasons() {
		if s == nil {
			return
		}
		if other, err := t.play(ctx, s, r.mode); err == nil && t.difference(other, r.mode) == "" {
			if result.Outcome, result.Reason = report.OnPurpose, r.text; r.bare && first != nil && first.unselected {
				result.Reason = "Usher is not called for the namespace"
			}
			return
		}
	}
}

func (t *trial) looksUp() bool {
	return slices.ContainsFunc(t.rules, func(r *rule) bool {
		return slices.ContainsFunc(r.Parts, func(part model.Rule) bool { return part.ReadsOthers() })
	})
}

// isOwn reports whether an Usher rule is a part of one that the expectation is about.
func (t *trial) isOwn(webhook, name string) bool {
	return slices.ContainsFunc(t.policy.Documents, func(d model.Document) bool { return d.Name == webhook }) && slices.ContainsFunc(t.rules, func(r *rule) bool {
		return slices.ContainsFunc(r.Parts, func(part model.Rule) bool { return part.Name == name })
	})
}

func (t *trial) play(ctx context.Context, s *setting, m mode) (*answer, error) {
	cluster, err := known.New(t.table, "usher", dispatch.Options{AsWritten: m.asWritten})
	if err != nil {
		return nil, err
	}
	var stored []byte
	for _, object := range s.stored {
		stored = append(append(stored, object.JSON()...), "\n---\n"...)
	}
	cluster.ReadFiles(ctx, s.client, []input.Source{{Name: t.file, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(stored)), nil }}})
	request, err := t.request(cluster.Server, s)
	if err != nil {
		return nil, err
	}
	a := &answer{before: request.Subject().Clone()}
	review := func(request *review.Request, phases ...dispatch.Phase) error {
		for _, phase := range phases {
			result, err := apiserver.Model{Table: t.table}.Review(ctx, phase, "", request, cluster.Options)
			if err != nil {
				return err
			}
			a.findings = append(a.findings, result.Findings...)
		}
		return nil
	}
	if m.bare {
		err := review(request, dispatch.Mutate, dispatch.Validate)
		a.after = request.Subject()
		return a, err
	}
	outcome, err := cluster.Server.Admit(ctx, request)
	if err != nil {
		return nil, err
	}
	a.findings, a.unselected, a.after = outcome.Findings, len(outcome.Unselected) > 0, a.before
	if i := slices.IndexFunc(a.findings, func(f dispatch.Finding) bool { return f.Rule == apiserver.Builtin && f.Action == dispatch.Deny }); i >= 0 {
		return nil, errors.New("the API server refuses the object: " + a.findings[i].Field + " " + a.findings[i].Message)
	}
	if m.asWritten && len(outcome.Pods) > 0 && len(outcome.Validators) > 0 { // admission has judged the Pod
		a.findings = nil
		if err := review(outcome.Final, dispatch.Validate); err != nil {
			return nil, err
		}
	}
	if shown := outcome.Shown(builtin.Declared); shown != nil {
		a.after, err = patch.Parse(shown)
	}
	return a, err
}

func (t *trial) request(server *apiserver.Server, s *setting) (*review.Request, error) {
	if kind, ok := t.subresource(); ok {
		spec := review.Spec{Target: kind, Operation: kind.Operations, Namespace: t.resource.Namespace, Name: t.resource.Name, User: s.client.User, Groups: s.client.Groups}
		if spec.Object = s.object.JSON(); kind.Operations == target.Update {
			spec.OldObject = s.old.JSON()
		}
		return review.New(spec)
	}
	object, err := server.AddressOld(s.client, t.resource.APIVersion, t.resource.Kind, s.object.Clone())
	if err != nil {
		return nil, err
	}
	if s.operation != target.Update {
		return apiserver.Request(s.client, object, nil, s.operation == target.Delete)
	}
	old, err := server.AddressOld(s.client, t.resource.APIVersion, t.resource.Kind, s.old.Clone())
	if err != nil {
		return nil, err
	}
	return apiserver.Request(s.client, object, old, false)
}
