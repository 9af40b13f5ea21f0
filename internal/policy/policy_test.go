package policy_test

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy"
)

const header = "apiVersion: usher.internal/v1\nkind: Policy\n"

func compile(text string) (*policy.Set, error) {
	return policy.Compile([]policy.File{{Name: "p.yaml", Data: []byte(text)}})
}

// oneRule is a policy whose rule r is on line 4.
func oneRule(rest string) string { return header + "rules:\n- {name: r, " + rest + "}\n" }

func TestErrorsInARuleNameFileLineRuleAndRemedy(t *testing.T) {
	const onPod = "match: {kinds: [Pod]}, "
	for rule, message := range map[string]string{
		`requireImage: {digest: true}`:                                              `unknown key "requireImage" in rules: did you mean "requireImages"?`,
		onPod + `advice: x`:                                                         "it has no verb: add one of append, default,",
		onPod + `deny: x, remove: [a]`:                                              "it has the verbs deny and remove: give each a rule of its own",
		`deny: x`:                                                                   "match.kinds is missing",
		onPod + `deny: true`:                                                        "deny takes the message",
		onPod + `deny: x, action: warning`:                                          `action cannot be "warning": use one of: enforce, warn, audit`,
		`match: {kinds: Pod}, deny: x`:                                              "kinds must be a list",
		`match: {kinds: [Deploymnet]}, deny: x`:                                     `did you mean "Deployment"?`,
		`match: {kinds: [Widget]}, deny: x`:                                         "give its group",
		`match: {kinds: [Pod], operations: [create]}, deny: x`:                      `did you mean "CREATE"?`,
		`match: {kinds: [Pod], namespaces: []}, deny: x`:                            "namespaces is empty",
		`match: {kinds: [Pod], labels: null}, deny: x`:                              "labels must be a mapping",
		`match: {kinds: [Service]}, requireImages: {digest: true}`:                  "Service has no pod",
		onPod + `deny: x, except: [{until: 31/12/2030}]`:                            "written as YYYY-MM-DD",
		onPod + `deny: x, except: [{users: [a], action: enforce}]`:                  "an exception can soften a rule",
		onPod + `deny: "${{ a"`:                                                     "}} must follow the path",
		onPod + `deny: "${{ spec.containers[*].name }}"`:                            "is many values, not one",
		`require: [{path: $contianer.image, present: true}]`:                        `did you mean "$container"?`,
		`require: [{path: $pod.metadata.labels.a/b, present: true}]`:                "in brackets",
		onPod + `require: [{path: $item.a, present: true}]`:                         "$item needs an each",
		`require: [{path: $pod.spec.priority}]`:                                     "tests nothing",
		`require: [{path: $pod.spec.priority, min: 2, max: 1}]`:                     "min is above max",
		`require: [{path: $pod.spec.priority, max: lots}]`:                          "max must be a number or a quantity",
		`require: [{path: $pod.spec.hostname, regex: "a)(b"}]`:                      "the syntax is RE2's",
		`set: [{path: $pod.spec.priority}]`:                                         "value is missing",
		`set: [{path: $pod.spec.priority, value: high}]`:                            "value must be a whole number",
		onPod + `set: [{path: $request.name, value: x}]`:                            "$request can be read but not changed",
		`set: [{path: $container.image, value: "m.io/${{ $container.image }}"}]`:    "is built from itself",
		`remove: ["$container.args[0]"]`:                                            "one more item each time",
		`inject: {sidecars: [{name: s, image: s, comand: [x]}]}`:                    `unknown key "comand" in sidecars: did you mean "command"?`,
		`inject: {sidecars: [{name: s}]}`:                                           "image is missing",
		`inject: {}`:                                                                "inject adds nothing",
		`defaultResources: {requests: {memory: 1GB}}`:                               "memory must be a number or a quantity",
		`defaultResources: {requests: {memroy: 1Gi}}`:                               `did you mean "memory"?`,
		`defaultResources: {requests: {cpu: 2}, limits: {cpu: 1}}`:                  "above its limit",
		`defaultResources: {limits: {example.com/gpu: 0.5}}`:                        "in whole numbers",
		`defaultResources: {limits: {hugepages-2Mi: 2Mi}}`:                          "with cpu or memory",
		onPod + `set: [{path: spec.hostname, value: "a${{ $pod.spec.hostname }}"}]`: "is built from itself",
		`match: {kinds: [Pod, Job]}, set: [{path: $pod.spec.hostname, value: "a${{ spec.template.spec.hostname }}"}]`: "is built from itself",
		`requireImages: {registries: [bitnami]}`:        "such as docker.io/bitnami",
		`requireImages: {registries: ["https://a.io"]}`: "it takes no scheme",
	} {
		_, err := compile(oneRule(rule))
		require.Error(t, err, rule)
		assert.True(t, strings.HasPrefix(err.Error(), "p.yaml:4: rule r: "), err.Error())
		assert.ErrorContains(t, err, message)
		assert.NotContains(t, err.Error(), "\n", "one mistake is one error")
	}
}

func TestErrorsInAPolicy(t *testing.T) {
	const empty = header + "rules: []\n"
	for text, message := range map[string]string{
		"# nothing\n---\n":                    "p.yaml: there is no policy in it",
		header:                                "p.yaml:1: rules is missing",
		"apiVersion: v1\nkind: Pod\nspec: {}": `p.yaml:2: kind cannot be "Pod"`,
		empty + "timeoutSeconds: 31":          "p.yaml:4: timeoutSeconds must be a whole number from 1 to 30",
		empty + "failurePolicy: ignore":       `did you mean "Ignore"?`,
		empty + "name: Prod":                  "lower-case letters",
		empty + "plurals: {Mouse: Mice}":      "in lower case",
		empty + "rules: []":                   "p.yaml:4:",
		empty + "namespaceSelector: {a: b}":   `unknown key "a"`,
		empty + "namespaceSelector: {matchExpressions: [{key: a, operator: In}]}":               "the API server would refuse",
		empty + "name: a\n---\n" + empty + "name: a":                                            "p.yaml:9: the policy at p.yaml:1 is also named a",
		empty + "---\n" + empty + "failurePolicy: Ignore":                                       "give this one a name",
		oneRule("requireImages: {digest: true}") + "- {name: r, requireImages: {digest: true}}": "p.yaml:5: rule r: the rule at p.yaml:4 has the same name",
		oneRule("require: [{path: a[*].b, present: true}]"):                                     "quote a path that has brackets",
		header + "rules: " + strings.Repeat("[", 101) + strings.Repeat("]", 101):                "100",
	} {
		_, err := compile(text)
		assert.ErrorContains(t, err, message, text)
	}
}

func TestLikelyMistakesAreWarnings(t *testing.T) {
	const exam = "school.example.com/v1/Exam"
	for rule, message := range map[string]string{
		`match: {kinds: [Deployment/scale], operations: [CREATE]}, deny: x`:                                                                     "it can never fire on CREATE of Deployment/scale",
		`match: {operations: [UPDATE]}, defaultResources: {limits: {cpu: 1}}`:                                                                   "only on CREATE",
		`match: {kinds: [Secret], operations: [DELETE]}, remove: [data]`:                                                                        "a DELETE has no object to change",
		`match: {kinds: [Secret], namespaces: [kube-system]}, deny: x`:                                                                          "always leave out kube-system",
		`match: {kinds: [ValidatingWebhookConfiguration]}, deny: x`:                                                                             "calls no webhook",
		`match: {kinds: [Secret]}, except: [{reason: all}], deny: x`:                                                                            "exempts everything",
		`match: {kinds: [Secret]}, except: [{until: 2020-01-01}], deny: x`:                                                                      "ended on 2020-01-01",
		`match: {kinds: [Secret]}, except: [{containers: [a]}], deny: x`:                                                                        "containers exempts nothing",
		`match: {kinds: [Secret], operations: [CREATE]}, require: [{path: type, immutable: true}]`:                                              "immutable can never fire",
		`require: [{path: $container.securityContext.priviledged, noneOf: [true]}]`:                                                             `did you mean "privileged"?`,
		`require: [{path: $pod.spec.volumes.hostPath, present: false}]`:                                                                         "put [*] after the list",
		`require: [{path: $pod.metadata.labels.app.kubernetes, present: true}]`:                                                                 "in brackets",
		`require: [{path: $container.args, noneOf: [--debug]}]`:                                                                                 "put [*] after it",
		`require: [{path: "$pod.spec.containers[*].image", present: true}]`:                                                                     "start the path at $container.image",
		`match: {kinds: [` + exam + `]}, default: [{path: status.status, value: NotDone}]`:                                                      "`default: {}` on status and `default: \"NotDone\"` on status.status",
		`match: {kinds: [` + exam + `/status]}, default: [{path: spec.a, value: b}]`:                                                            "match Exam itself",
		`match: {kinds: [Job]}, inject: {containers: [{name: s, image: s}]}`:                                                                    "inject.sidecars",
		`match: {kinds: [Deployment], labels: {a: b}}, require: [{path: spec.replicas, max: 5}]`:                                                "Deployment/scale has no labels",
		`match: {kinds: [Deployment]}, except: [{labels: {a: b}}], require: [{path: spec.replicas, max: 5}]`:                                    "its exception does not apply to Deployment/scale",
		`match: {kinds: [Pod/portforward], labels: {a: b}}, deny: x`:                                                                            "have no labels",
		`inject: {containers: [{name: s, image: s}]}`:                                                                                           "stops a Job from completing",
		`match: {kinds: [Pod/portforward], where: [{path: metadata.labels.a, equals: b}]}, deny: x`:                                             "have no labels",
		`match: {kinds: [Deployment], containers: [a]}, require: [{path: spec.replicas, max: 5}]`:                                               "Deployment/scale has no containers",
		`requireResources: {limits: [cpu], explicit: true}}` + "\n- {name: d, match: {kinds: [Job]}, inject: {sidecars: [{name: s, image: s}]}": "not on Job (rule d)",
		`match: {names: [web]}, requireImages: {digest: true}`:                                                                                  "controllers make Pods",
		`except: [{users: [ops]}], requireImages: {digest: true}`:                                                                               "controllers make Pods",
		`except: [{kinds: [DaemonSet]}], requireImages: {digest: true}`:                                                                         "but not its Pods",
		`match: {kinds: [Pod/exec]}, deny: x`:                                                                                                   "add Pod/attach",
		`match: {kinds: [Pod], operations: [DELETE]}, deny: x`:                                                                                  "add Pod/eviction",
		`match: {kinds: [Node]}, deny: x}` + "\nnamespaceSelector: {matchLabels: {a: b}":                                                        "namespaceSelector does not limit this rule",
		`requireResources: {limits: [cpu], explicit: true}}` + "\n- {name: d, match: {kinds: [Job]}, defaultResources: {limits: {cpu: 1}}":      "not on Job (rule d)",
	} {
		set, err := compile(oneRule(rule))
		require.NoError(t, err, rule)
		require.NotEmpty(t, set.Warnings, rule)
		assert.True(t, strings.HasPrefix(set.Warnings[0], "p.yaml:4: rule r: "), set.Warnings[0])
		assert.Contains(t, set.Warnings[0], message)
	}
}

func TestTheStarterPolicyHasNoWarnings(t *testing.T) {
	set, err := policy.Compile(policy.Starter())
	require.NoError(t, err)
	assert.Empty(t, set.Warnings)
}

func TestSettingsAndRulesReachTheWebhooks(t *testing.T) {
	set, err := compile(oneRule("requireResources: {max: {cpu: 1}}, match: {kinds: [Pod]}") + "---\n" + oneRule("match: {kinds: [a.io/Mouse/status]}, remove: [status.a]") +
		"name: lax\nfailurePolicy: Ignore\ntimeoutSeconds: 3\nplurals: {Mouse: mice}\nnamespaceSelector: {matchLabels: {on: yes}}\n")
	require.NoError(t, err)
	require.Len(t, set.Webhooks, 2)
	first, lax := set.Webhooks[0], set.Webhooks[1]
	assert.Equal(t, "default", first.Name)
	assert.False(t, first.Entries(dispatch.Validate)[0].FailsOpen)
	assert.Empty(t, first.Rules(dispatch.Mutate))
	assert.Equal(t, []string{"pods/resize"}, first.Rules(dispatch.Validate)[0].Resources)
	assert.EqualValues(t, "Ignore", lax.FailurePolicy)
	assert.EqualValues(t, 3, lax.TimeoutSeconds)
	assert.Equal(t, map[string]string{"on": "yes"}, lax.NamespaceSelector.MatchLabels)
	assert.Equal(t, []string{"mice/status"}, lax.Rules(dispatch.Mutate)[0].Resources)
	assert.Empty(t, lax.Guesses())
}

// answers returns what a policy makes of a sample review, in both phases.
func answers(t testing.TB, set *policy.Set, sample string) (replies string, err error) {
	body, err := os.ReadFile(filepath.Join("..", "..", "testdata", "reviews", sample+".json"))
	require.NoError(t, err)
	return answersTo(t, set, body)
}

func answersTo(t testing.TB, set *policy.Set, body []byte) (replies string, err error) {
	table, err := dispatch.NewTable(set.Webhooks...)
	require.NoError(t, err)
	for _, phase := range []dispatch.Phase{dispatch.Mutate, dispatch.Validate} {
		req, err := review.Decode(string(body))
		require.NoError(t, err)
		memory := &lookup.Memory{Room: func(_ context.Context, bytes int) bool { return assert.LessOrEqual(t, bytes, lookup.MostMemory) }}
		result, err := apiserver.Model{Table: table}.Review(t.Context(), phase, "", req, dispatch.Options{Trace: true, Cluster: crowdedCluster{}, Memory: memory})
		assert.GreaterOrEqual(t, memory.Used, 0, "nothing is given back twice")
		if err != nil {
			return "", err
		}
		replies += string(result.Response(req).Encode())
	}
	return replies, nil
}

func TestAPolicyAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	clean := header + `rules:
  - {name: a, defaultResources: {requests: {cpu: "1"}, limits: {cpu: "1"}}}
  - {name: b, inject: {sidecars: [{name: s, image: s, resources: {limits: {cpu: "1"}}}]}}
  - {name: c, requireResources: {max: {cpu: "0.5"}}, advice: "caf\u00e9"}
`
	anchored := header + `rules:
  - {name: a, defaultResources: {requests: &one {cpu: "1"}, limits: {<<: *one}}}
  - {name: b, inject: {sidecars: [{name: s, image: s, resources: {limits: *one}}]}}
  - {name: c, requireResources: {max: {cpu: "0.5"}}, advice: café}
`
	replies := func(text string) string {
		set, err := compile(text)
		require.NoError(t, err)
		replies, err := answers(t, set, "pod-create")
		require.NoError(t, err)
		return replies
	}
	want := replies(clean)
	require.Contains(t, want, `"patch"`)
	require.Contains(t, want, "café")
	for name, text := range map[string]string{
		"CRLF and a BOM":               "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments and empty documents": "---\n# a policy\n---\n" + clean + "# the end\n---\n",
		"numbers for quantities":       strings.NewReplacer(`"1"`, "1", `"0.5"`, "0.5").Replace(clean),
		"anchors":                      anchored,
	} {
		assert.Equal(t, want, replies(text), name)
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	_, err := policy.Read(dir)
	require.ErrorContains(t, err, "has no .yaml")
	for _, name := range []string{"b.yml", "a.yaml", ".a.yaml.swp", ".hidden.yaml", "README.md"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
	}
	files, err := policy.Read(dir)
	require.NoError(t, err)
	assert.Equal(t, []policy.File{{Name: filepath.Join(dir, "a.yaml"), Data: []byte("a.yaml")}, {Name: filepath.Join(dir, "b.yml"), Data: []byte("b.yml")}}, files)

	require.NoError(t, os.Truncate(files[0].Name, 4<<20+1))
	_, err = policy.Read(dir)
	assert.ErrorContains(t, err, "a.yaml is larger than 4 MiB")
}

// crowdedReview is under 200 kB, but its annotation is 16 MB once it is repeated for each container.
func crowdedReview() []byte {
	containers := make([]string, 100)
	for i := range containers {
		containers[i] = fmt.Sprintf(`{"name":"c%d","image":"a:1"}`, i)
	}
	pod := fmt.Sprintf(`{"metadata":{"name":"p","annotations":{"long":%q}},"spec":{"containers":[%s]}}`, strings.Repeat("x", 160_000), strings.Join(containers, ","))
	return review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Create, Namespace: "shop", Object: []byte(pod)}.Encode()
}

// crowdedCluster has, of every kind and under every name, an object that is costly to read and to copy.
type crowdedCluster struct{}

func (crowdedCluster) Get(_ context.Context, _ target.Target, namespace, _ string) (string, error) {
	return fmt.Sprintf(`{"metadata":{"namespace":%q,"name":"other","labels":{"a":"b"}},"data":{"long":%q},"spec":{"rules":[{"host":"a:1"}%s]}}`,
		namespace, strings.Repeat("x", 160_000), strings.Repeat(",{}", 2000)), nil
}

func (c crowdedCluster) List(ctx context.Context, query lookup.Query) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		_ = yield(c.Get(ctx, query.Kind, cmp.Or(query.Namespace, "shop"), "")) && yield(c.Get(ctx, query.Kind, cmp.Or(query.Namespace, "bank"), ""))
	}
}

// FuzzCompile wants every policy to load or be refused, and one that loads to run without a panic,
// and to give no reply that is a product of two things that the requester, or the author of another object, chose.
func FuzzCompile(f *testing.F) {
	const largestReplies = 5 << 20 // the 3 MiB that rules may write, in base64, and room for paths and findings
	const long = `"${{ $pod.metadata.annotations.long }}"`
	for _, verb := range []string{
		`inject: {app: {env: [{name: LONG, value: ` + long + `}]}}`,
		`set: [{path: $container.workingDir, value: ` + long + `}]`,
		`append: [{path: $container.args, value: ` + long + `}]`,
		`require: [{path: $container.name, equals: ` + long + `}]`,
		`set: [{path: $container.workingDir, value: '${{ $container.name | replace "" "` + strings.Repeat("x", 250) + `" | replace "x" "xxxx" }}'}]`,
		`require: [{every: $pod.spec.containers, as: c, require: [{not: {some: '$pod.metadata.annotations["*"]', where: [{path: $it, noneOf: ["${{ $c.name }}"]}]}}]}]`,
		`require: [{path: "$pod.spec.containers[*]", keys: {equals: ` + long + `}}]`,
		`lookup: {one: {kind: ConfigMap, name: "${{ $container.name }}"}}, set: [{path: $container.workingDir, value: "${{ $lookup.one.data.long }}"}]`,
		`lookup: {one: {kind: ConfigMap, name: "${{ $container.name }}"}}, require: [{path: $container.name, equals: "${{ $lookup.one.data.long }}"}]`,
		`lookup: {all: {kind: Ingress, namespace: "*", where: [{path: "spec.rules[*].host", equals: "${{ $container.image }}"}]}}, require: [{path: "$lookup.all[*].spec.rules[*].host", present: true}]`,
	} {
		for _, action := range []string{"enforce", "warn"} {
			text := header + "rules: [{name: r, action: " + action + ", " + verb + "}]"
			_, err := compile(text)
			require.NoError(f, err)
			f.Add(text)
		}
	}
	crowded := crowdedReview()
	f.Add(string(policy.Starter()[0].Data))
	examples, err := filepath.Glob(filepath.Join("..", "..", "examples", "policies", "*", "policy.yaml"))
	require.NoError(f, err)
	for _, name := range examples {
		data, err := os.ReadFile(name)
		require.NoError(f, err)
		f.Add(string(data))
	}
	for _, example := range manualsExamples(f) {
		f.Add(example)
	}
	for _, seeds := range []map[string]string{reachErrors(), reachWarnings()} {
		for _, text := range slices.Sorted(maps.Keys(seeds)) {
			f.Add(header + text)
		}
	}
	f.Add(header + "workloads: {school.example.com/Exam: spec}\nrules: [{name: r, match: {kinds: [Exam/status]}, inject: {sidecars: [{name: s, image: s}]}}]")
	f.Add(header + `workloads: {school.example.com/Exam: ['["s*"]', 'metadata.managedFields[*]']}` +
		"\nrules: [{name: r, match: {kinds: [Exam/status]}, set: [{path: $pod.spec.hostname, value: a}]}, {name: s, match: {kinds: [Exam/status]}, requireImages: {digest: true}}]")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := compile(text)
		if err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "p.yaml"), err.Error())
			return
		}
		for _, sample := range []string{"pod-create-small", "cronjob-create", "deployment-scale", "exam-status-update", "pod-delete"} {
			if _, err := answers(t, set, sample); err != nil {
				require.ErrorContains(t, err, "still changes the object")
			}
		}
		replies, err := answersTo(t, set, crowded)
		if err != nil {
			require.ErrorContains(t, err, "still changes the object")
		}
		assert.Less(t, len(replies), largestReplies)
	})
}

func TestDocumentsWithNoNameFailClosedIfOneSaysSo(t *testing.T) {
	const rule = "rules: [{name: %s, action: warn, match: {kinds: [Service]}, deny: no}]\n"
	for setting, wantOpen := range map[string]bool{"": true, "failurePolicy: Fail\n": false} {
		set, err := compile(header + fmt.Sprintf(rule, "a") + "---\n" + header + setting + fmt.Sprintf(rule, "b"))
		require.NoError(t, err)
		assert.Equal(t, wantOpen, set.Webhooks[0].Entries(dispatch.Validate)[0].FailsOpen)
	}
}
