package evaluate_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
)

// Each of these reads something that one of the edits writes.
func interlockingMatches() []string {
	where := func(condition string) string { return "where: [{" + condition + "}]" }
	return []string{
		`labels: {tier: web}`, `annotations: {inject: "yes"}`, `images: ["mirror.example.com/*"]`, `containers: [side]`, `containerTypes: [sidecar]`,
		where(`path: metadata.labels.tier, present: true`), where(`path: $pod.spec.priorityClassName, present: true`),
		where(`path: '$pod.metadata["lab*"].tier', present: true`), where(`path: '$pod.metadata["${{ $pod.spec.hostname }}"].tier', present: true`),
		where(`path: '$pod.spec.containers[image=mirror.example.com/library/app:1].name', present: true`),
		where(`path: '$pod.spec.containers[0].env', present: true`), where(`path: $container.resources.limits, present: true`),
		where(`path: $container.volumeMounts, present: true`), where(`path: $container.securityContext.runAsUser, equals: 7`),
		where(`path: '$pod.spec.volumes[name=logs]', present: true`), where(`path: $pod.spec.serviceAccount, present: false`),
		where(`path: '$pod.spec.volumes[name=data].image.reference', equals: mirror.example.com/library/data:1`),
		where(`path: $pod.spec.containers, equals: "${{ $pod.spec.initContainers }}"`),
	}
}

func interlockingEdits() []string {
	edit := func(verb, path, value string) string {
		return verb + ": [{path: '" + path + "', value: " + value + "}]"
	}
	return []string{
		`inject: {sidecars: [{name: side, image: side:1}], volumes: [{name: logs, emptyDir: {}}], app: {volumeMounts: [{name: logs, mountPath: /logs}]}}`,
		`inject: {containers: [{name: last, image: last:1}]}`, `inject: {app: {env: [{name: A, value: a}]}}`,
		`defaultResources: {requests: {cpu: 500m}, limits: {memory: 1Gi}}`, `rewriteImages: [{from: docker.io, to: mirror.example.com}]`,
		`remove: [$container.resources]`, `remove: [$container.volumeMounts]`, `remove: [$pod.spec.serviceAccountName]`, `remove: [$pod.metadata.labels.tier]`,
		edit("set", "$pod.metadata.labels.tier", "web"), edit("default", "$pod.metadata.annotations.inject", `"yes"`),
		edit("default", "$pod.metadata.annotations.tier", `"${{ $pod.metadata.labels.tier }}"`),
		edit("default", "$pod.spec.priorityClassName", "low"), edit("set", "$container.securityContext.runAsUser", "7"),
		edit("set", "$container.securityContext.privileged", "false"), edit("default", "$container.securityContext.allowPrivilegeEscalation", "false"),
		edit("set", "$container.resources.limits.cpu", "100m"), edit("set", "$pod.spec.automountServiceAccountToken", "false"),
		edit("append", "$container.env", "{name: B, value: b}"), edit("append", "$pod.spec.volumes", "{name: more, image: {reference: more:1}}"),
		edit("set", "$pod.spec.containers[name=app].image", "app:2"), edit("default", "$pod.spec.initContainers", "[{name: init, image: init:1}]"),
	}
}

func interlockingPods() []string {
	return []string{
		`{spec: {containers: [{name: app, image: app:1}]}}`,
		`{metadata: {labels: {a: b}}, spec: {hostname: labels, serviceAccountName: a, serviceAccount: a, volumes: [{name: data, image: {reference: data:1}}],
			initContainers: [{name: app, image: app:1}], containers: [{name: app, image: app:1}]}}`,
		`{metadata: {labels: {tier: web}}, spec: {containers: [{name: app, image: app:1}]}}`,
		`{spec: {containers: [{name: app, image: app:1, securityContext: {privileged: true}}]}}`,
		`{spec: {volumes: [{name: kube-api-access-a, projected: {}}], containers: [{name: app, image: app:1, resources: {requests: {cpu: 2}},
			volumeMounts: [{name: kube-api-access-a, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}]}}`,
	}
}

// outcome is the patched object.
func (c scenario) outcome(t *testing.T, table *dispatch.Table, object []byte) string {
	req := c.request(t, object)
	_, err := table.Run(t.Context(), dispatch.Mutate, "", req, c.options)
	require.NoError(t, err, "%s\n%s", c.rules, object)
	if operations := req.Object.Patch(); operations != nil {
		decoded, err := jsonpatch.DecodePatch(operations)
		require.NoError(t, err)
		object, err = decoded.Apply(object)
		require.NoError(t, err)
	}
	return string(object)
}

// interlockingPolicies has each edit after each match, exception and edit, and then longer lists by chance.
func interlockingPolicies() (policies [][]string) {
	var earlier []string
	for _, match := range interlockingMatches() {
		const marks = "default: [{path: $container.workingDir, value: marked}]"
		earlier = append(earlier, "match: {"+match+"}, "+marks, "except: [{"+match+"}], "+marks)
	}
	edits := interlockingEdits()
	for _, edit := range edits {
		earlier = append(earlier, edit, "action: warn, "+edit)
	}
	for _, first := range earlier {
		for _, edit := range edits {
			policies = append(policies, lines(first, edit))
		}
	}
	random := rand.New(rand.NewPCG(16, 1))
	for range 200 {
		pick := func(from []string) string { return from[random.IntN(len(from))] }
		policies = append(policies, lines(pick(earlier), pick(earlier), pick(edits), pick(edits)))
	}
	return policies
}

func TestPropertyAfterMutationRunningEveryRuleAgainChangesNothing(t *testing.T) {
	var objects [][]byte
	for _, object := range interlockingPods() {
		objects = append(objects, toJSON(t, object))
	}
	changed, all := 0, 0
	for _, rules := range interlockingPolicies() {
		var c scenario
		for i, rule := range rules {
			c.rules += fmt.Sprintf("{name: r%d, %s},\n", i, rule)
		}
		_, table := c.compile(t)
		for _, object := range objects {
			once := c.outcome(t, table, object)
			if all++; once == string(object) {
				continue
			}
			changed++
			twice := c.outcome(t, table, []byte(once))
			require.JSONEq(t, once, twice, "%s\n%s", c.rules, object)
		}
	}
	assert.Greater(t, changed, all*8/10)
}

func TestAPathFromTheObjectSeesALaterEditInEachKind(t *testing.T) {
	for _, kinds := range lines("Deployment", "Deployment, Pod", "Pod, Deployment") {
		scenario{
			rules: `{name: a, match: {kinds: [` + kinds + `], where: [{path: spec.template.metadata.labels.team, present: true}]},
					default: [{path: $pod.spec.priorityClassName, value: low}]},
				{name: b, match: {kinds: [Deployment]}, default: [{path: $pod.metadata.labels.team, value: x}]}`,
			to: "Deployment", object: workload(`{spec: {}}`), want: workload(`{metadata: {labels: {team: x}}, spec: {priorityClassName: low}}`),
		}.run(t)
	}
}

func TestAMutationSeesWhatItsOwnEditDoesToItsSelection(t *testing.T) {
	const (
		inject    = `inject: {app: {env: [{name: A, value: a}]}}`
		exception = `containers: [b], where: [{path: '$pod.spec.containers[name=a].env', present: false}], reason: x`
	)
	two, both := pod(`{name: a}, {name: b}`), pod(`{name: a, env: [{name: A, value: a}]}, {name: b, env: [{name: A, value: a}]}`)
	runAll(t, map[string]scenario{
		"its own exception ends": {rules: `{name: r, except: [{` + exception + `}], ` + inject + `}`, object: two, want: both},
		"a team's exception ends": {
			policy: "rules: [{name: r, " + inject + "}]\n---\napiVersion: usher.internal/v1\nkind: Exceptions\nnamespaces: [shop]\nexcept: [{rules: [r], " + exception + "}]",
			object: two, want: both,
		},
		"its match ends, before a later edit": {
			rules: `{name: r, match: {where: [{path: '$pod.spec.containers[name=b].image', present: false}]},
					inject: {containers: [{name: b, image: b}], app: {env: [{name: A, value: '${{ $request.userInfo.uid }}'}]}}},
				{name: l, default: [{path: $pod.metadata.labels.a, value: b}]}`,
			object: pod(`{name: a}`), want: `{metadata: {labels: {a: b}}, spec: {containers: [{name: a}, {name: b, image: b}]}}`,
		},
	})
}
