package endpoint

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/target"
)

// refusing denies Pods with a label, in namespaces that have the selector's.
func refusing(name, label string, selector map[string]string) *dispatch.Webhook {
	webhook := dispatch.NewWebhook(name)
	webhook.NamespaceSelector = &metav1.LabelSelector{MatchLabels: selector}
	webhook.Routes = []dispatch.Route{{Name: name, Phase: dispatch.Validate, Targets: []target.Target{target.Of("v1", "Pod").OrDefault()},
		Handle: func(_ context.Context, c *dispatch.Call) error {
			if c.Object.Get("metadata", "labels", label) != nil {
				c.Report(dispatch.Finding{Message: "no"})
			}
			return nil
		}}}
	return webhook
}

func changing(t *testing.T) *fixture {
	chosen := refusing("chosen", "d", nil)
	chosen.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"chosen": ""}}
	tables := map[string]*dispatch.Table{}
	for revision, webhooks := range map[string][]*dispatch.Webhook{
		"old": {refusing("first", "a", map[string]string{"env": "prod"})},
		"new": {refusing("renamed", "b", nil), refusing("team", "c", map[string]string{"team": "x"}), chosen},
	} {
		var err error
		tables[revision], err = dispatch.NewTable(webhooks...)
		require.NoError(t, err)
	}
	return &fixture{handler: New(Config{
		Table:    func() *dispatch.Table { return tables["old"] },
		Revision: func(name string) *dispatch.Table { return tables[name] },
		Log:      slog.New(slog.DiscardHandler),
	}).(*handler)}
}

func TestThePathSaysWhichRevisionsMustRefuse(t *testing.T) {
	f := changing(t)
	for _, c := range []struct {
		path, labels string
		allowed      bool
	}{
		{"/validate/first", "a", false},
		{"/revision/old/validate/first", "a", false},
		{"/revision/new/validate/renamed", "a", true},
		{"/revision/new/validate/renamed", "b", false},
		{"/revision/old.new/validate/first", "a", true},
		{"/revision/old.new/validate/first", "b", true},
		{"/revision/old.new/validate/first", "a b", false},
		{"/revision/old.new/validate/first", "a c", true}, // the namespace may not be the team's
		{"/revision/old.new.team/validate/first", "a c", false},
		{"/revision/old.new.team/validate/first", "c", true},
		{"/revision/old.new/validate/first", "a d", true},
		{"/revision/old.new/validate/first", "a d chosen", false},
	} {
		labels := `"` + strings.ReplaceAll(c.labels, " ", `":"","`) + `":""`
		reply := f.do(newPost(c.path, podReview(`{"metadata":{"labels":{`+labels+`}}}`)))
		require.Equal(t, http.StatusOK, reply.Code)
		assert.Equal(t, c.allowed, strings.Contains(reply.Body.String(), `"allowed":true`), "%s with %s", c.path, c.labels)
	}
}

func TestACallForAnUnknownRevisionIsToBeTriedAgainElsewhere(t *testing.T) {
	for _, f := range []*fixture{changing(t), serving(t, allow)} {
		for _, path := range []string{"/revision/newer/mutate/first", "/revision/old.newer/validate/first", "/revision/older.new/validate/first"} {
			reply := f.do(newPost(path, podReview(`{}`)))
			assert.Equal(t, http.StatusTooManyRequests, reply.Code, path)
			assert.Equal(t, []string{"1", "close"}, []string{reply.Header().Get("Retry-After"), reply.Header().Get("Connection")})
		}
	}
}

// A second call would repeat a side effect, and its failure would undo the denial for a failed access review.
func TestAChangeOfPolicyCallsNoGoHandlerAgain(t *testing.T) {
	calls, program := 0, refusing("program", "a", nil)
	deny := program.Routes[0].Handle
	program.Routes[0].GoHandler, program.Routes[0].Handle = true, func(ctx context.Context, c *dispatch.Call) error {
		calls++
		return deny(ctx, c)
	}
	table, err := dispatch.NewTable(program, refusing("rules", "a", nil))
	require.NoError(t, err)
	f := &fixture{handler: New(Config{Revision: func(string) *dispatch.Table { return table }, Log: slog.New(slog.DiscardHandler)}).(*handler)}
	for _, webhook := range []string{"program", "rules"} {
		reply := f.do(newPost("/revision/old.new/validate/"+webhook, podReview(`{"metadata":{"labels":{"a":""}}}`)))
		assert.Contains(t, reply.Body.String(), `"allowed":false`)
	}
	assert.Equal(t, 1, calls)
}
