package dispatch_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

func routeFor(t *testing.T, name, to string, handle func(*dispatch.Call) error) dispatch.Route {
	t.Helper()
	parsed, err := target.Parse(to)
	require.NoError(t, err)
	return dispatch.Route{
		Name: name, Targets: []target.Target{parsed.OrDefault()}, Repeatable: true,
		Handle: func(_ context.Context, call *dispatch.Call) error { return handle(call) },
	}
}

func webhookOf(name string, routes ...dispatch.Route) *dispatch.Webhook {
	webhook := dispatch.NewWebhook(name)
	webhook.Routes = routes
	return webhook
}

func tableWith(t *testing.T, webhooks ...*dispatch.Webhook) *dispatch.Table {
	t.Helper()
	table, err := dispatch.NewTable(webhooks...)
	require.NoError(t, err)
	return table
}

// emptyRequest takes a target with one operation.
func emptyRequest(t *testing.T, to string) *review.Request {
	t.Helper()
	parsed, err := target.Parse(to)
	require.NoError(t, err)
	req, err := review.New(review.Spec{Target: parsed, Operation: parsed.Operations, Object: []byte("{}"), OldObject: []byte("{}")})
	require.NoError(t, err)
	return req
}

func warns(call *dispatch.Call) error {
	call.Report(dispatch.Finding{Action: dispatch.Warn, Message: "called"})
	return nil
}

func TestARequestReachesOnlyItsOwnRoutes(t *testing.T) {
	table := tableWith(t,
		webhookOf("a", routeFor(t, "pods", "Pod", warns), routeFor(t, "deletes", "DELETE Pod", warns), routeFor(t, "scales", "Deployment/scale", warns)),
		webhookOf("b", routeFor(t, "more-pods", "Pod", warns), routeFor(t, "v1", "example.com/v1/Widget", warns), routeFor(t, "any", "example.com/*/Widget", warns)))
	for _, c := range []struct{ webhook, to, want string }{
		{"", "CREATE Pod", "pods more-pods"},
		{"b", "CREATE Pod", "more-pods"},
		{"unknown", "CREATE Pod", ""},
		{"", "DELETE Pod", "deletes"},
		{"", "UPDATE Pod/status", ""},
		{"", "UPDATE Deployment/scale", "scales"},
		{"", "UPDATE StatefulSet/scale", ""},
		{"", "CREATE example.com/v1/Widget", "v1 any"},
		{"", "CREATE example.com/v2/Widget", "any"},
	} {
		result, err := table.Run(t.Context(), dispatch.Mutate, c.webhook, emptyRequest(t, c.to), dispatch.Options{})
		require.NoError(t, err)
		assert.Equal(t, c.want, strings.Join(result.Rules(dispatch.Warn), " "), "%s to %q", c.to, c.webhook)
	}
}

func TestAMutatorSeesALaterOnesEditAndDropsItsEarlierFinding(t *testing.T) {
	copies := routeFor(t, "copy", "Pod", func(call *dispatch.Call) error {
		if call.Object.Get("a") == nil {
			return warns(call)
		}
		return call.Object.Set(call.Object.Get("a"), "b")
	})
	sets := routeFor(t, "set", "Pod", func(call *dispatch.Call) error { return call.Object.Set(1, "a") })
	for repeatable, want := range map[bool]string{true: `{"a":1,"b":1}`, false: `{"a":1}`} {
		copies.Repeatable = repeatable
		req := emptyRequest(t, "CREATE Pod")
		result, err := tableWith(t, webhookOf("w", copies, sets)).Run(t.Context(), dispatch.Mutate, "", req, dispatch.Options{})
		require.NoError(t, err)
		assert.JSONEq(t, want, string(req.Object.JSON()))
		assert.Equal(t, repeatable, len(result.Findings) == 0)
	}
}

func TestAFailureNamesItsRouteAndEndsTheRun(t *testing.T) {
	for want, handle := range map[string]func(*dispatch.Call) error{
		"bad failed: no cheese":        func(*dispatch.Call) error { return errors.New("no cheese") },
		"bad failed: panic: no cheese": func(*dispatch.Call) error { panic("no cheese") },
	} {
		table := tableWith(t, webhookOf("w", routeFor(t, "bad", "Pod", handle), routeFor(t, "next", "Pod", warns)))
		result, err := table.Run(t.Context(), dispatch.Mutate, "", emptyRequest(t, "CREATE Pod"), dispatch.Options{})
		assert.EqualError(t, err, want)
		assert.Empty(t, result.Findings)
	}
}

func TestAMutatorThatNeverSettlesFails(t *testing.T) {
	grows := routeFor(t, "grow", "Pod", func(call *dispatch.Call) error { return call.Object.Append(1, "list") })
	_, err := tableWith(t, webhookOf("w", grows)).Run(t.Context(), dispatch.Mutate, "", emptyRequest(t, "CREATE Pod"), dispatch.Options{})
	assert.ErrorContains(t, err, "grow failed: it still changes the object after 10 rounds")
}

// countingPredictor answers with the number of the question.
type countingPredictor struct {
	dispatch.Predictor
	asked int
}

func (p *countingPredictor) FuturePod(context.Context, *dispatch.Webhook, *review.Request, dispatch.Options) (*patch.Document, []dispatch.Finding, error) {
	p.asked++
	pod, err := patch.Parse(strconv.Itoa(p.asked))
	return pod, []dispatch.Finding{{Action: dispatch.Warn, Rule: "mutator"}}, err
}

func TestAWebhooksRoutesShareOnePrediction(t *testing.T) {
	var answers []string
	asks := routeFor(t, "ask", "Deployment", func(call *dispatch.Call) error {
		pod, err := call.FuturePod(t.Context())
		answers = append(answers, pod.Text())
		return err
	})
	table := tableWith(t, webhookOf("a", asks, asks), webhookOf("b", asks))
	result, err := table.Run(t.Context(), dispatch.Mutate, "", emptyRequest(t, "CREATE Deployment"), dispatch.Options{Predictor: &countingPredictor{}})
	require.NoError(t, err)
	assert.Equal(t, []string{"1", "1", "2"}, answers)
	assert.Len(t, result.Findings, 1, "a warning is not repeated")
}

func TestAWebhookCountsOnMutatorsThatSelectEveryNamespaceThatItDoes(t *testing.T) {
	selecting := func(name string, labels map[string]string) *dispatch.Webhook {
		webhook := webhookOf(name, routeFor(t, "one", "Pod", warns), routeFor(t, "two", "Pod", warns))
		webhook.NamespaceSelector = &metav1.LabelSelector{MatchLabels: labels}
		return webhook
	}
	all, prod := selecting("all", nil), selecting("prod", map[string]string{"tier": "prod"})
	table := tableWith(t, all, prod, selecting("dev", map[string]string{"tier": "dev"}), webhookOf("others", routeFor(t, "service", "Service", warns)))

	assert.Equal(t, []*dispatch.Webhook{all, prod}, table.MutatorsBeside(prod, emptyRequest(t, "CREATE Pod")))
	assert.Equal(t, []*dispatch.Webhook{all}, table.MutatorsBeside(all, emptyRequest(t, "CREATE Pod")))
}
