package evaluate_test

import (
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/text/patch"
)

const (
	changedBy = "usher.internal/changed-by"
	forged    = `annotations: {` + changedBy + `: "invented,team"}`
	team      = `{name: team, default: [{path: $pod.metadata.labels.team, value: a}]}`
	limit     = `{name: limit, defaultResources: {limits: {cpu: 1}}}`
	agent     = `{name: agent, inject: {sidecars: [{name: agent, image: "agent:1"}]}}`
)

func annotating(rules ...string) string {
	return "annotate: true\nrules: [" + strings.Join(rules, ", ") + "]\n"
}

func TestTheAnnotationIsTheSameByEveryWay(t *testing.T) {
	const next = "---\n" + header + "name: b\n"
	const tidy = `{name: tidy, remove: ['$pod.metadata.annotations["*"]']}`
	for name, c := range map[string]struct{ policy, metadata, spec, want string }{
		"sorted names":          {policy: annotating(team, limit), want: "limit,team"},
		"an invented one":       {policy: annotating(limit), metadata: forged, want: "limit"},
		"an idle rule's":        {policy: annotating(team, limit), metadata: forged + ", labels: {team: b}", want: "limit"},
		"no change":             {policy: annotating(team), metadata: forged + ", labels: {team: b}"},
		"no mutation":           {policy: annotating(), metadata: forged},
		"no annotate":           {policy: "rules: [" + limit + "]", metadata: forged, want: "invented,team"},
		"previews":              {policy: annotating(team, `{name: w, action: warn, `+limit[14:], `{name: a, action: audit, `+agent[14:]), want: "team"},
		"two policies":          {policy: annotating(team) + next + annotating(limit), metadata: forged, want: "b/limit,team"},
		"one that does not":     {policy: annotating(team) + next + "rules: [" + limit + "]", want: "team"},
		"a reinvocation":        {policy: annotating(team, `{match: {containers: [agent]}, `+limit[1:]) + next + annotating(agent), want: "b/agent,limit,team"},
		"a rule that writes it": {policy: annotating(team, `{name: r, set: [{path: '$pod.metadata.annotations["`+changedBy+`"]', value: x}]}`), want: "team"},
		"one that removes all":  {policy: annotating(team, tidy) + next + annotating(limit, tidy), want: "b/limit,team"},
		"a dropped edit":        {policy: annotating(team, `{name: r, set: [{path: $pod.spec.hostUsers, value: false}]}`), spec: "hostPID: true", want: "team"},
		"edits that cancel out": {
			policy:   annotating(`{name: x, set: [{path: $pod.metadata.labels.a, value: x}]}`, `{name: z, set: [{path: $pod.metadata.labels.a, value: z}]}`),
			metadata: "labels: {a: z}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, table := scenario{policy: c.policy}.compile(t)
			pod := toJSON(t, `{metadata: {`+c.metadata+`}, spec: {containers: [{name: app, image: "app:1"}], `+c.spec+`}}`)
			annotation := func(pod *patch.Document) string { return pod.Get("metadata", "annotations", changedBy).Text() }

			req := scenario{}.request(t, pod)
			patched := pod
			if operations := (scenario{}).review(t, table, dispatch.Mutate, "", req).Response(req).Patch; operations != nil {
				decoded, err := jsonpatch.DecodePatch(operations)
				require.NoError(t, err)
				patched, err = decoded.Apply(pod)
				require.NoError(t, err)
			}
			assert.Equal(t, c.want, annotation(scenario{}.request(t, patched).Object), "by the path that runs every policy")

			deployment := scenario{to: "Deployment"}.request(t, toJSON(t, workload(string(pod))))
			predicted, _, err := apiserver.Model{Table: table}.FuturePod(t.Context(), table.Webhooks()[0], deployment, dispatch.Options{})
			require.NoError(t, err)
			assert.Equal(t, c.want, annotation(predicted), "as predicted")

			for _, trace := range []bool{false, true} {
				server, err := apiserver.New(table, "usher-system", dispatch.Options{Trace: trace})
				require.NoError(t, err)
				outcome, err := server.Admit(t.Context(), scenario{name: "web"}.request(t, pod))
				require.NoError(t, err)
				assert.Equal(t, c.want, annotation(outcome.Final.Object), "offline")
			}
		})
	}
}

func TestOnlyANewPodIsAnnotated(t *testing.T) {
	policy := annotating(`{name: team, match: {kinds: [Pod, Deployment]}, default: [{path: metadata.labels.team, value: a}]}`)
	runAll(t, map[string]scenario{
		"a Pod":        {policy: policy, object: "{}", want: `{metadata: {labels: {team: a}, annotations: {` + changedBy + `: team}}}`},
		"an update":    {policy: policy, old: "{}", object: "{metadata: {labels: {a: b}}}", want: "{metadata: {labels: {a: b, team: a}}}"},
		"another kind": {policy: policy, to: "Deployment", object: "{}", want: "{metadata: {labels: {team: a}}}"},
	})
}

func TestAPodThatIsOverALimitCannotKeepAForgedAnnotation(t *testing.T) {
	c := scenario{policy: annotating()}
	_, table := c.compile(t)
	req := c.request(t, toJSON(t, "{metadata: {"+forged+"}}"))
	req.OverLimit = "too large"
	entry := table.Webhooks()[0].ChangedByEntries()[0]
	result := c.review(t, table.ForEntry(dispatch.Mutate, "default", entry.Path(), req), dispatch.Mutate, "default", req)
	assert.Equal(t, []dispatch.Finding{{Rule: "annotate", Message: "too large"}}, result.Findings)
}

func TestTheEntryThatGuardsTheAnnotationFailsAsItsPolicyDoes(t *testing.T) {
	for policy, failsOpen := range map[string]bool{
		annotating(team): false,
		"failurePolicy: Ignore\n" + annotating(team):             true,
		"action: warn\n" + annotating(team):                      true,
		"action: warn\nfailurePolicy: Fail\n" + annotating(team): false,
		"failurePolicy: Fail\n" + annotating():                   false,
	} {
		set, _ := scenario{policy: policy}.compile(t)
		assert.Equal(t, failsOpen, set.Webhooks[0].ChangedByEntries()[0].FailsOpen, policy)
	}
}
