// Package admissiontest tests an [admission.Mux] without a cluster.
//
// [Admit] does what the API server does: it sends a review as JSON to /mutate,
// applies the patch with the library that the API server uses, and sends the
// outcome to /validate.
//
//	result := admissiontest.Admit(t, mux, admissiontest.Request{Object: admissiontest.File("testdata/pod.yaml")})
//	result.Golden(t, "testdata/pod.golden")
//
// Handlers see what a cluster would send: the API server's defaults, a Pod's token and
// tolerations, a generated name. A [Result] leaves those out, so that it shows what the
// handlers did. It does show a Pod's requests taken from its limits, and a Secret's
// stringData as data.
//
// If a custom kind's CustomResourceDefinition is among [Request.Objects], handlers see its
// defaults and pruning, and [Result.Object] is what a client would read back.
package admissiontest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/access"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/serve/endpoint"
	"github.com/usher/usher/internal/text/patch"
)

// Admit takes a request through mux's mutators and then its validators. A denial
// is a result like any other. The test stops if no handler matches the request,
// if a handler or an access review fails, or if the mutators change or deny their own
// output, which the API server may send them. For a built-in kind, it also
// stops on one of the [Result.Risks].
//
// All groups take part, where their selectors take the request. An object in a
// version that a handler does not name is converted for it, if mux can.
func Admit(t testing.TB, mux *admission.Mux, request Request) *Result {
	t.Helper()
	result, err := admit(mux, request)
	if err != nil {
		t.Fatalf("admissiontest: %v", err)
	}
	result.logRisks(t)
	return result
}

func admit(mux *admission.Mux, request Request) (*Result, error) {
	set := handlers.Of(mux).Set
	table := set.Table()
	store := lookup.NewStore(table.Needs()...)
	c := &client{repeated: map[string]bool{}}
	c.ctx = handlers.WithRisks(handlers.WithObjects(cmp.Or(request.Context, context.Background()), store), c.result.addRisk)
	owners, roles := ownership.Known{}, access.Roles{}
	c.server = endpoint.New(set.Configure(endpoint.Config{Table: set.Table, Owners: owners, Authorizer: roles, Observe: func(o endpoint.Observation) { c.seen = o }}))
	server, err := apiserver.NewCalling(table, c.call)
	if err != nil {
		return nil, err
	}
	if err := learnDefinitions(server, request.Objects); err != nil {
		return nil, err
	}
	req, saved, err := request.review(table, server)
	if err != nil {
		return nil, err
	}
	c.decode = func(req *review.Request, object *patch.Document) *patch.Document {
		return server.Decode(req, object, saved)
	}
	others := cluster{table, server, store, owners, roles, cmp.Or(req.Namespace, "default")}
	err = eachObject(request.Objects, func(object *patch.Document, goType string) error { return others.add(c.ctx, object, goType) })
	if err != nil {
		return nil, err
	}
	admit := server.Admit
	if saved {
		admit = server.AdmitSaved
	}
	outcome, err := admit(c.ctx, req)
	if err != nil {
		return nil, err
	}

	result := &c.result
	// A program's own struct for a part of a built-in kind lacks fields. Only of a custom kind can it be the whole.
	if kind := (target.Target{Group: req.Kind.Group, Kind: req.Kind.Kind}); kind.Builtin() && len(result.Risks) > 0 {
		return nil, errors.New(riskHeading + strings.Join(result.Risks, "\n"))
	}
	if result.Allowed = !outcome.Denied(); result.Allowed {
		result.Object = outcome.Stored(builtin.Always)
	} else if result.Message == "" {
		refusal := dispatch.Result{Findings: outcome.Findings}
		result.Message, result.Denials = refusal.Response(req).Status.Message, refusal.Causes()
	}
	result.Patch, err = patchOf(outcome.Events)
	return result, err
}

// patchOf gives the mutators' changes, for the object without the API server's defaults.
func patchOf(events []apiserver.Event) (string, error) {
	calls := slices.DeleteFunc(events, func(e apiserver.Event) bool { return e.Builtin != "" || e.After == nil })
	if len(calls) == 0 {
		return "", nil
	}
	first, last := calls[0], calls[len(calls)-1]
	before, errBefore := patch.Parse(first.Before)
	after, errAfter := patch.Parse(last.After)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return "", err
	}
	operations, err := patch.Diff(first.Edits.Undo(before, builtin.Always).JSON(), last.Edits.Undo(after, builtin.Always).JSON(), "name")
	return string(operations), err
}

// client is the API server's end of the connection to a Mux.
type client struct {
	ctx    context.Context
	server http.Handler
	// decode does what the API server does after a patch.
	decode func(*review.Request, *patch.Document) *patch.Document
	result Result
	// seen is the last call. A reply has its findings as a list only after DenyEach.
	seen endpoint.Observation
	// repeated has the webhooks whose mutators have been given their own output.
	repeated map[string]bool
}

func (c *client) call(_ context.Context, phase dispatch.Phase, webhook string, req *review.Request, _ dispatch.Options) (*dispatch.Result, error) {
	response, patched, err := c.post(phase, webhook, req)
	if err != nil {
		return nil, err
	}
	c.result.add(response)
	if !response.Allowed {
		c.result.Denials = append(c.result.Denials, (&dispatch.Result{Findings: c.seen.Findings}).Causes()...)
		return &dispatch.Result{Findings: []dispatch.Finding{{Action: dispatch.Deny, Message: c.result.Message}}}, nil
	}
	if response.Patch == nil {
		return &dispatch.Result{}, nil
	}
	if !c.repeated[webhook] {
		c.repeated[webhook], err = true, c.checkSecondPass(webhook, req, c.decode(req, patched))
	}
	step := dispatch.Step{Before: req.Object.JSON(), After: patched.JSON()}
	req.Object = patched
	return &dispatch.Result{Steps: []dispatch.Step{step}}, err
}

func (r *Result) add(response review.Response) {
	if response.Status != nil && r.Message == "" { // the API server passes on only one
		r.Message = response.Status.Message
	}
	earlier := r.Warnings // the API server does not repeat a warning
	for _, warning := range response.Warnings {
		if !slices.Contains(earlier, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	for key, value := range response.AuditAnnotations {
		if r.AuditAnnotations == nil {
			r.AuditAnnotations = map[string]string{}
		}
		r.AuditAnnotations[key] = value
	}
}

func (c *client) checkSecondPass(webhook string, req *review.Request, first *patch.Document) error {
	response, second, err := c.post(dispatch.Mutate, webhook, req.WithObject(first))
	switch {
	case err != nil:
		return fmt.Errorf("on a second pass: %w", err)
	case !response.Allowed:
		return errors.New("the mutators deny their own output, which the API server may send them: " + response.Status.Message)
	}
	if second = c.decode(req, second); !second.Equal(first) {
		return errors.New("the mutators change their own output, which the API server may send them; the second pass did this:\n" + objectDiff(first.JSON(), second.JSON()))
	}
	return nil
}

// post sends req, and returns its object with the reply's patch applied.
func (c *client) post(phase dispatch.Phase, webhook string, req *review.Request) (review.Response, *patch.Document, error) {
	path := "/" + phase.String() + "/" + webhook
	var reply review.Reply
	err := exchange(c.server, httptest.NewRequestWithContext(c.ctx, http.MethodPost, path, bytes.NewReader(req.Fields().Parent().JSON())), &reply)
	if err = cmp.Or(err, c.seen.Unanswered); err != nil || reply.Response.Patch == nil {
		return reply.Response, req.Object, err
	}
	var object []byte
	operations, err := jsonpatch.DecodePatch(reply.Response.Patch)
	if err == nil {
		object, err = operations.Apply(req.Object.JSON())
	}
	if err != nil {
		return review.Response{}, nil, fmt.Errorf("the patch %s does not apply: %w", reply.Response.Patch, err)
	}
	patched, err := patch.Parse(object)
	return reply.Response, patched, err
}

func exchange(server http.Handler, post *http.Request, reply any) error {
	post.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	if server.ServeHTTP(recorder, post); recorder.Code != http.StatusOK {
		path := strings.TrimSuffix(post.URL.Path, "/"+dispatch.HandlersWebhook)
		return fmt.Errorf("%s answered HTTP %d: %s", path, recorder.Code, bytes.TrimSpace(recorder.Body.Bytes()))
	}
	return json.Unmarshal(recorder.Body.Bytes(), reply)
}
