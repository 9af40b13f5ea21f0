package lint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/policy/lint"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/parse"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

// linted takes the inside of a rule named r, on line 3, which must parse.
func linted(t *testing.T, rule string) ([]*lower.Rule, yamlform.Report) {
	t.Helper()
	node, err := yamldoc.NewDecoder(strings.NewReader("apiVersion: usher.internal/v1\nkind: Policy\nrules: [{name: r, "+rule+"}]"), yamldoc.Limits{}).Next()
	require.NoError(t, err, rule)
	var report yamlform.Report
	policy, _ := parse.New().Document(report.Root("p.yaml", node))
	require.Empty(t, report.Errors)
	rules := []*lower.Rule{new(lower.Sequence).Rule(policy, policy.Rules[0], nil, &report)}
	if !lint.Check(rules[0], &report) || len(report.Errors) > 0 {
		return nil, report
	}
	lint.Rules(rules, &report)
	return rules, report
}

func TestSideDoorsFollowFromWhatARuleReads(t *testing.T) {
	for rule, want := range map[string]string{
		`requireImages: {digest: true}`:                                                       "ephemeralcontainers",
		`requireResources: {limits: [cpu]}`:                                                   "resize",
		`defaultResources: {limits: {cpu: 1}}`:                                                "",
		`inject: {app: {env: [{name: A}]}}`:                                                   "",
		`require: [{path: $container.readinessProbe, present: true}]`:                         "",
		`require: [{anyOf: [{not: {path: $container.tty, equals: true}}]}]`:                   "ephemeralcontainers",
		`require: [{path: $pod.spec.priority, max: "${{ $pod.spec.resources.limits.cpu }}"}]`: "ephemeralcontainers resize",
		`match: {containerTypes: [regular]}, requireImages: {digest: true}`:                   "",
		`match: {kinds: [Deployment]}, require: [{path: spec.replicas, max: 1}]`:              "scale",
		`match: {kinds: [ConfigMap], labels: {a: b}}, deny: x`:                                "",
		`match: {kinds: [a.io/v1/B], labels: {a: b}}, deny: x`:                                "",
		`match: {kinds: [Job], labels: {a: b}}, requireImages: {digest: true}`:                "",
		`match: {kinds: [Job], operations: [DELETE], labels: {a: b}}, deny: x`:                "",
		`match: {kinds: [Job], labels: {a: b}}, except: [{annotations: {"c/*": d}}], deny: x`: "jobs/status[a][c/*]",
		`match: {kinds: [Namespace]}, require: [{path: metadata.labels, immutable: true}]`:    "namespaces/status[*][] namespaces/finalize[*][]",
		`require: [{path: $pod.metadata.labels.a, present: true}]`:                            "pods/status[a][] pods/binding[a][] bindings/[a][]",
		`require: [{path: $pod.metadata.labels, immutable: true}]`:                            "pods/status[*][]",

		`require: [{path: "$pod.spec.volumes[*].hostPath", present: false}]`:                                   "ephemeralcontainers",
		`match: {kinds: [Pod], where: [{path: spec.hostPID, equals: true}]}, deny: x`:                          "ephemeralcontainers",
		`require: [{path: "$pod.spec.volumes[*].emptyDir.sizeLimit", max: 1Gi}]`:                               "ephemeralcontainers resize",
		`each: $pod.spec.volumes, require: [{path: $item.emptyDir.sizeLimit, max: 1Gi}]`:                       "ephemeralcontainers resize",
		`match: {labels: {c: d}}, set: [{path: $pod.metadata.labels.a, value: b}]`:                             "pods/status[a][]",
		`match: {kinds: [CREATE Service]}, set: [{path: metadata.labels.a, value: b}]`:                         "",
		`match: {kinds: [CREATE Service]}, set: [{path: spec.loadBalancerClass, value: b}]`:                    "services/[][]spec.loadBalancerClass",
		`match: {kinds: [Service]}, require: [{path: metadata.finalizers, contains: a}]`:                       "services/status[][]metadata.finalizers",
		`match: {kinds: [Job]}, except: [{where: [{path: metadata.ownerReferences, present: true}]}], deny: x`: "jobs/status[][]metadata.ownerReferences",

		`match: {kinds: [Service, Pod]}, require: [{path: "spec.containers[*].resources.limits.cpu", max: 1}]`:       "resize",
		`match: {kinds: [Pod, Job]}, require: [{path: "spec.ephemeralContainers[*].image", like: [a]}]`:              "ephemeralcontainers",
		`match: {kinds: [Pod, Job]}, require: [{path: "spec.template.spec.containers[*].resources", present: true}]`: "",
		`match: {kinds: [Pod, Service]}, require: [{path: spec, immutable: true}]`:                                   "ephemeralcontainers resize",
	} {
		rules, report := linted(t, rule)
		require.Empty(t, report.Errors)
		var doors []string
		for _, door := range rules[0].Doors {
			doors = append(doors, door.Subresource)
		}
		for _, door := range rules[0].Watched {
			doors = append(doors, fmt.Sprintf("%s/%s%v%v%s", door.Resource, door.Subresource, door.Labels, door.Annotations, strings.Join(slices.Concat(door.Fields...), ".")))
		}
		assert.Equal(t, want, strings.Join(doors, " "), rule)
	}
}

func TestNeedsAreAsNarrowAsTheLookUps(t *testing.T) {
	const onPod = `match: {kinds: [Pod]}, `
	for rule, want := range map[string]string{
		`requireImages: {digest: true}`:                                                                                   "",
		onPod + `require: [{path: $namespace.metadata.labels.a, equals: b}]`:                                              "Namespace / by name [metadata.labels.a]",
		onPod + `require: [{path: '$namespace.metadata.labels["${{ metadata.name }}"]', equals: b}]`:                      "Namespace / by name [metadata.labels]",
		`match: {kinds: [Namespace]}, require: [{path: $namespace.metadata.labels.a, equals: b}]`:                         "",
		onPod + `lookup: {s: {kind: ConfigMap, namespace: p, name: s}}, deny: "${{ $lookup.s.data.why }}"`:                "ConfigMap p/s by name [data.why]",
		onPod + `lookup: {s: {kind: Service, name: "${{ metadata.name }}"}}, require: [{path: $lookup.s, present: true}]`: "Service / by name []",
		onPod + `lookup: {s: {kind: Service, namespace: "*", where: [{path: spec.type, equals: NodePort}, {path: spec.selector, equals: "${{ metadata.labels }}"}]}},
			require: [{path: "$lookup.s[*].spec.ports", count: {max: 1}}]`: "Service / by spec.selector [spec.ports spec.type spec.selector]",
	} {
		rules, report := linted(t, rule)
		require.Empty(t, report.Errors)
		var needs []string
		for _, need := range rules[0].General.Needs(!rules[0].Kinds[0].ClusterScoped()) {
			by := "name"
			if !need.ByName {
				by = need.Index.String()
			}
			needs = append(needs, fmt.Sprintf("%s %s/%s by %s %v", need.Kind.Kind, need.Namespace, need.Name, by, need.Fields))
		}
		assert.Equal(t, want, strings.Join(needs, "; "), rule)
	}
}

func TestARuleThatWouldSilentlyDoNothingIsWarnedOf(t *testing.T) {
	const onWorkloads = "write it on the workload kinds instead, as in match: {kinds: [Deployment, StatefulSet, DaemonSet, Job, CronJob]}"
	filled := func(field string) string {
		return "the API server fills in a Pod's " + field + " before any webhook, so this default never applies to a Pod: " + onWorkloads + " [filled-by-server]"
	}
	for rule, want := range map[string]string{
		`require: [{path: $container.image, noneOf: ["k8s.gcr.io/*"]}]`:                                                                                     "noneOf takes a star for a star, so nothing with other text there is refused: use notLike for patterns [literal-star]",
		`require: [{path: $pod.spec.hostname, oneOf: ["web-*"]}]`:                                                                                           "oneOf takes a star for a star, so nothing with other text there passes: use like for patterns [literal-star]",
		`match: {kinds: [Role]}, require: [{path: "rules[*].resources[*]", noneOf: ["*", "pods/*"]}]`:                                                       "",
		`podSecurity: restricted, except: [{controls: [hostPathVolumes]}]`:                                                                                  "",
		`podSecurity: {level: baseline, version: v1.33}, except: [{controls: [hostProbesAndHostLifecycle]}]`:                                                "hostProbesAndHostLifecycle exempts nothing, since the level baseline of v1.33 has no such control: name the one that the finding does [exempts-nothing]",
		`podSecurity: baseline, except: [{controls: [runAsUser]}]`:                                                                                          "runAsUser exempts nothing, since the level baseline has no such control: name the one that the finding does [exempts-nothing]",
		`requireImages: {digest: true}, except: [{controls: [sysctls]}]`:                                                                                    "this exception exempts nothing from r, since controls is only for podSecurity: take that key out [exempts-nothing]",
		`require: [{path: $container.args, max: 3}]`:                                                                                                        "$container.args is a list, which never passes max: use count for its length, or put [*] after it [wrong-shape]",
		`require: [{path: $container.image, count: {max: 1}}]`:                                                                                              "$container.image is text, which has no items to count: use min or max, or count the list that holds it [wrong-shape]",
		`require: [{not: {path: "$container.args[*]", equals: x}}]`:                                                                                         "under not, $container.args[*] passes as soon as one item fails the test: to refuse every such item, use noneOf, notLike or some [not-every-item]",
		`default: [{path: $container.imagePullPolicy, value: Always}]`:                                                                                      "the API server fills in imagePullPolicy before any webhook, on Pods and on the workload kinds alike, so this default never applies: use set, with a where that picks the objects [filled-by-server]",
		`default: [{path: $pod.spec.serviceAccountName, value: a}]`:                                                                                         filled("serviceAccountName"),
		`default: [{path: $pod.spec.enableServiceLinks, value: false}]`:                                                                                     filled("enableServiceLinks"),
		`set: [{path: $pod.spec.enableServiceLinks, value: false}]`:                                                                                         "",
		`match: {kinds: [Deployment]}, default: [{path: $pod.spec.priorityClassName, value: a}]`:                                                            "",
		`default: [{path: $pod.spec.priorityClassName, value: a}]`:                                                                                          "the API server works out a Pod's priority before any webhook, and refuses a Pod whose priorityClassName is changed afterwards: " + onWorkloads + " [pod-priority]",
		`require: [{path: $pod.spec.nodeName, noneOf: [a]}]`:                                                                                                "it sees only a nodeName that an author wrote, since a Pod is placed through pods/binding: to cover that, add a rule on Pod/binding and Binding that tests target.name [binding-gets-past]",
		`match: {kinds: [Job], operations: [CREATE]}, require: [{path: $old.spec.suspend, equals: true}]`:                                                   "$old is always absent without UPDATE: add it to match.operations [no-old-object]",
		`match: {kinds: [Deployment]}, require: [{path: spec.replicas, max: 9}, {path: spec.replicas, max: "${{ spec.minReadySeconds }}"}]`:                 "Deployment/scale gets past this condition, since its requests have no spec.minReadySeconds: compare with a constant, $namespace or a look-up [scale-gets-past]",
		`match: {kinds: [Job]}, lookup: {s: {kind: Service, name: "web-*"}}, require: [{path: $lookup.s, present: true}]`:                                   "a star in a look-up's name is only a star: for a list, leave the name out and test metadata.name with like in where [literal-star]",
		`match: {kinds: [Job]}, lookup: {s: {kind: Service}}, deny: x`:                                                                                      "nothing reads the look-up s: use $lookup.s, or take it out [unused-lookup]",
		`match: {kinds: [Job]}, lookup: {s: {kind: Service, namespace: "*"}}, set: [{path: metadata.labels.a, value: "${{ $lookup.s[0].metadata.name }}"}]`: "the rule copies from objects outside the request's namespace, so a requester can read them: give the look-up s a constant name [copies-hidden]",
	} {
		_, report := linted(t, rule)
		require.Empty(t, report.Errors)
		assert.Equal(t, want, strings.TrimPrefix(strings.Join(report.Warnings, "\n"), "p.yaml:3: rule r: "), rule)
	}
	for _, kind := range []string{"ConfigMap/status", "apps/v2/Deployment"} {
		_, report := linted(t, `match: {kinds: [`+kind+`]}, deny: x`)
		require.Len(t, report.Warnings, 1)
		assert.Regexp(t, "it can never fire on .*"+kind+": .", report.Warnings[0])
	}
}

func TestARuleThatCannotRunIsAnError(t *testing.T) {
	const onJob = `match: {kinds: [Job]}, `
	for rule, want := range map[string]string{
		`require: [{path: $pod.spec.priority, above: 2, below: 2}]`:                             "above and below leave no value between them, so nothing can pass",
		`require: [{not: {path: $pod.spec.priority, immutable: true}}]`:                         `immutable cannot stand within anyOf, not or every: put [*] in its path, write equals: "${{ $old.PATH }}", or move the alternative to except`,
		onJob + `set: [{path: $old.a, value: b}]`:                                               "$old can be read but not changed",
		`set: [{path: $pod.spec.priority, value: "${{ $pod.metadata.name | list }}"}]`:          "value must be a whole number, which | list does not give: use another conversion, or none",
		onJob + `set: [{path: a, value: {b: "${{ a | value }}"}}]`:                              "a is built from itself, so it would grow each time the object is reviewed: build it from another field",
		onJob + `deny: "${{ $lookup.s.a }}"`:                                                    "$lookup needs a lookup in its rule, which names the other objects",
		onJob + `lookup: {taken: {kind: Job}}, require: [{path: $lookup.takne, present: true}]`: `the rule has no look-up "takne": did you mean "taken"?`,
		onJob + `lookup: {s: {kind: Job}}, deny: "${{ $lookup.s.spec.a }}"`:                     "$lookup.s is a list, since it has no name: put [*] or [0] after it",
		onJob + `lookup: {s: {kind: ConfigMap, name: platform/a}}, deny: x`:                     "no object has a name with / or % in it: give the look-up's namespace under the key namespace",
		onJob + `lookup: {s: {kind: Secret, name: a}}, deny: x`:                                 "a look-up cannot read Secrets, since a reply could give them away: keep the value in a ConfigMap",
		onJob + `lookup: {s: {kind: Job, name: "${{ $lookup.s.a }}"}}, deny: x`:                 "the look-up s can read only those above it: change their order",
	} {
		rules, report := linted(t, rule)
		assert.Empty(t, rules, rule)
		assert.Equal(t, []string{"p.yaml:3: rule r: " + want}, report.Errors, rule)
	}
}
