package evaluate_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/text/patch"
)

// owners has one owner, of any kind, whose UID is "real".
type owners struct {
	selector *patch.Document
	err      error
}

func (o owners) Selectors(_ context.Context, owner ownership.Reference) (*patch.Document, error) {
	if owner.UID != "real" || o.err != nil {
		return nil, o.err
	}
	return o.selector.Clone(), nil
}

func selecting(t *testing.T, selector string) dispatch.Options {
	parsed, err := patch.Parse(toJSON(t, "["+selector+"]"))
	require.NoError(t, err)
	return dispatch.Options{Owners: owners{selector: parsed}}
}

// owned is an object with a controller, which is given as "apiVersion, kind: KIND".
func owned(owner, uid, metadata, spec string) string {
	return `{metadata: {ownerReferences: [{apiVersion: ` + owner + `, name: o, uid: ` + uid + `, controller: true}], ` + metadata + `}, spec: {` + spec + `}}`
}

const (
	replicaSet  = "apps/v1, kind: ReplicaSet"
	daemonSet   = "apps/v1, kind: DaemonSet"
	statefulSet = "apps/v1, kind: StatefulSet"
	aJob        = "batch/v1, kind: Job"
)

func TestAPodKeepsToItsOwnersSelector(t *testing.T) {
	options := selecting(t, `{matchLabels: {app: web}, matchExpressions: [
		{key: tier, operator: In, values: [a, b]}, {key: canary, operator: DoesNotExist}, {key: zone, operator: NotIn, values: [far]}]}`)
	const sent, kept = "labels: {app: web, tier: a, team: x}", ": is left as it is, since its ReplicaSet selects by it"
	setting := func(key, value, want string, findings ...string) scenario {
		c := scenario{
			rules:  `{name: r, set: [{path: $pod.metadata.labels.` + key + `, value: ` + value + `}]}`,
			object: owned(replicaSet, "real", sent, ""), options: options, findings: findings,
		}
		if want != "" {
			c.want = owned(replicaSet, "real", "labels: {"+want+"}", "")
		}
		return c
	}
	falsely := func(object string) scenario {
		return scenario{rules: `{name: r, remove: [$pod.metadata.labels]}`, object: object, options: options}
	}
	unknownUID, unknownKind, unselected := falsely(owned(replicaSet, "false", sent, "")), falsely(owned("a.io/v1, kind: ReplicaSet", "real", sent, "")), falsely(owned(replicaSet, "real", "labels: {app: web}", ""))
	unknownUID.want, unknownKind.want, unselected.want = owned(replicaSet, "false", "", ""), owned("a.io/v1, kind: ReplicaSet", "real", "", ""), owned(replicaSet, "real", "", "")
	runAll(t, map[string]scenario{
		"a label that it needs":         setting("app", "db", "", "warn r: metadata.labels.app"+kept),
		"a value that it lacks":         setting("tier", "c", "", "warn r: metadata.labels.tier"+kept),
		"a label that it rules out":     setting("canary", "x", "", "warn r: metadata.labels.canary"+kept),
		"a value that it rules out":     setting("zone", "far", "", "warn r: metadata.labels.zone"+kept),
		"another value that it takes":   setting("tier", "b", "app: web, tier: b, team: x"),
		"a label that it does not use":  setting("team", "z", "app: web, tier: a, team: z"),
		"an owner with another UID":     unknownUID,
		"an owner of an unknown kind":   unknownKind,
		"an owner that does not select": unselected,
		"all labels are replaced": {
			rules: `{name: r, set: [{path: $pod.metadata.labels, value: {new: x, tier: b}}]}`, object: owned(replicaSet, "real", sent, ""), options: options,
			want: owned(replicaSet, "real", "labels: {app: web, tier: b, new: x}", ""), findings: lines("warn r: metadata.labels.app" + kept),
		},
		"a custom workload's": {
			policy: "workloads: {" + rollout + ": spec.template}\nrules: [{name: r, remove: [$pod.metadata.labels.app]}]",
			object: owned("argoproj.io/v1alpha1, kind: Rollout", "real", sent, ""), options: options,
			findings: lines("warn r: metadata.labels.app: is left as it is, since its Rollout selects by it"),
		},
		"a preview shows only what would be kept": {
			rules:  `{name: r, action: warn, set: [{path: $pod.metadata.labels.app, value: db}, {path: $pod.metadata.labels.team, value: z}]}`,
			object: owned(replicaSet, "real", sent, ""), options: options, findings: lines(`warn r: metadata.labels.team: would be set to "z"`),
		},
	})
}

func TestWithoutItsOwnerAPodOnlyGainsLabels(t *testing.T) {
	options, object := dispatch.Options{Owners: owners{err: errors.New("no answer")}}, owned(replicaSet, "real", "labels: {app: web}", "")
	const finding = " r: metadata.labels.app: cannot be changed, since its ReplicaSet may select by it and cannot be read: no answer"
	runAll(t, map[string]scenario{
		"an addition":  {rules: `{name: r, set: [{path: $pod.metadata.labels.a, value: b}]}`, object: object, options: options, want: owned(replicaSet, "real", "labels: {app: web, a: b}", "")},
		"an overwrite": {rules: `{name: r, set: [{path: $pod.metadata.labels.app, value: b}]}`, object: object, options: options, findings: lines("deny" + finding)},
		"a removal":    {rules: `{name: r, remove: [$pod.metadata.labels]}`, object: object, options: options, findings: lines("deny" + finding)},
		"an update that leaves the label is not refused": {
			rules: `{name: r, remove: [$pod.metadata.labels]}`, old: object, object: object, options: options, findings: lines("warn" + finding),
		},
	})
}

func TestAControllerKeepsWhatItReliesOn(t *testing.T) {
	options := selecting(t, `{}`)
	dropped := func(owner, metadata, spec, verb, field string) scenario {
		return scenario{
			rules: "{name: r, " + verb + "}", object: owned(owner, "real", metadata, spec), options: options,
			findings: lines("warn r: " + field + ": is left as it is, since its " + strings.Fields(owner)[2] + " relies on it"),
		}
	}
	const claim, tracking = "volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]", "batch.kubernetes.io/job-tracking"
	finalizers := dropped(aJob, "finalizers: ["+tracking+"]", "", `set: [{path: $pod.metadata.finalizers, value: [a.io/b]}]`, "metadata.finalizers")
	finalizers.want = owned(aJob, "real", "finalizers: [a.io/b, "+tracking+"]", "")
	onReplicaSet := func(verb, field string) scenario {
		c := dropped("apps/v1, kind: Deployment", "annotations: {a: b}", "replicas: 1", "match: {kinds: [ReplicaSet]}, "+verb, field)
		c.to = "ReplicaSet"
		return c
	}
	runAll(t, map[string]scenario{
		"a node":        dropped(daemonSet, "", "", `set: [{path: $pod.spec.nodeName, value: a}]`, "spec.nodeName"),
		"a revision":    dropped(statefulSet, "labels: {controller-revision-hash: a}", "", `remove: ['$pod.metadata.labels["*"]']`, "metadata.labels.controller-revision-hash"),
		"a name":        dropped(statefulSet, "name: db-0", "", `set: [{path: $pod.metadata.name, value: a}]`, "metadata.name"),
		"a claim":       dropped(statefulSet, "name: db-0", claim, `set: [{path: "$pod.spec.volumes[*].persistentVolumeClaim.claimName", value: a}]`, "spec.volumes"),
		"an owner":      dropped(replicaSet, "", "", `set: [{path: "$pod.metadata.ownerReferences[*].uid", value: a}]`, "metadata.ownerReferences"),
		"a deadline":    dropped(replicaSet, "", "", `default: [{path: $pod.spec.activeDeadlineSeconds, value: 1}]`, "spec.activeDeadlineSeconds"),
		"an end":        dropped(aJob, "", "restartPolicy: Never", `set: [{path: $pod.spec.restartPolicy, value: Always}]`, "spec.restartPolicy"),
		"a finalizer":   finalizers,
		"replicas":      onReplicaSet(`set: [{path: spec.replicas, value: 3}]`, "spec.replicas"),
		"an annotation": onReplicaSet(`set: [{path: metadata.annotations.a, value: c}]`, "metadata.annotations.a"),
		"a Job's Pod may be tried again in place": {
			rules: `{name: r, set: [{path: $pod.spec.restartPolicy, value: OnFailure}]}`, options: options,
			object: owned(aJob, "real", "", "restartPolicy: Never"), want: owned(aJob, "real", "", "restartPolicy: OnFailure"),
		},
		"a false owner is no way round a rule": {
			rules: `{name: r, set: [{path: $pod.spec.nodeName, value: a}]}`, options: options,
			object: owned(daemonSet, "false", "", ""), want: owned(daemonSet, "false", "", "nodeName: a"),
		},
	})
}

func TestADaemonSetsPinIsInEveryTerm(t *testing.T) {
	const (
		required   = "$pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"
		pin        = "matchFields: [{key: metadata.name, operator: In, values: [node]}]"
		near, fast = "matchExpressions: [{key: near, operator: Exists}]", "matchExpressions: [{key: fast, operator: Exists}]"
	)
	with := func(terms string) string {
		return owned(daemonSet, "real", "", "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["+terms+"]}}}")
	}
	for verb, want := range map[string]string{
		`set: [{path: ` + required + `, value: {nodeSelectorTerms: [{` + near + `}, {` + fast + `}]}}]`: with("{" + near + ", " + pin + "}, {" + fast + ", " + pin + "}"),
		`set: [{path: "` + required + `.nodeSelectorTerms[*].matchFields[*].values[*]", value: b}]`: with(
			"{matchFields: [{key: metadata.name, operator: In, values: [node]}, {key: metadata.name, operator: In, values: [b]}]}"),
		`append: [{path: ` + required + `.nodeSelectorTerms, value: {` + near + `}}]`: with("{" + pin + "}, {" + near + ", " + pin + "}"),
		`remove: [$pod.spec.affinity]`: "",
	} {
		t.Run(verb, scenario{rules: "{name: r, " + verb + "}", object: with("{" + pin + "}"), want: want}.run)
	}
}

func TestASelectorIsNoWayRoundARule(t *testing.T) {
	const (
		onPods  = `{name: r, set: [{path: $pod.metadata.labels.cost, value: shared}]}`
		finding = " r: spec.template.metadata.labels.cost: would be changed, but the selector depends on it"
		refusal = finding + ": take the label out of the selector"
		warning = "warn" + finding + ", so it is left as it is"
		spec    = `selector: {matchLabels: {cost: web}}, template: {metadata: {labels: {cost: web}}, spec: {containers: [{name: a}]}}`
		object  = `{spec: {` + spec + `}}`
	)
	for _, rule := range []string{onPods, `{match: {kinds: [Deployment, ReplicaSet]}, ` + onPods[1:]} {
		t.Run(rule, scenario{rules: rule, to: "Deployment", object: object, findings: lines("deny" + refusal)}.run)
	}
	options := selecting(t, `{}`)
	runAll(t, map[string]scenario{
		"a workload that exists": {rules: onPods, to: "Deployment", old: object, object: `{spec: {replicas: 2, ` + spec + `}}`, findings: lines(warning)},
		"one with an owner":      {rules: onPods, to: "ReplicaSet", object: owned("apps/v1, kind: Deployment", "real", "", spec), options: options, findings: lines(warning)},
		"one with a false owner": {rules: onPods, to: "ReplicaSet", object: owned("apps/v1, kind: Deployment", "false", "", spec), options: options, findings: lines("deny" + refusal)},
		"a rule that only warns": {rules: `{action: warn, ` + onPods[1:], to: "Deployment", object: object, findings: lines("warn" + refusal)},
		"an exempt workload":     {rules: `{except: [{names: [web*]}], ` + onPods[1:], to: "Deployment", name: "web", object: object},
		"a Job's own terms": {
			rules: onPods, to: "Job", findings: lines("deny" + refusal),
			object: `{spec: {selector: {matchExpressions: [{key: cost, operator: NotIn, values: [shared]}]}, template: {spec: {containers: [{name: a}]}}}}`,
		},
		"a selector that an update changes": {
			rules: onPods, to: "ReplicationController", old: strings.Replace(object, "{matchLabels: {cost: web}}", "{}", 1), object: object, findings: lines("deny" + refusal),
		},
		"a later rule writes the label back": {rules: onPods + `, {name: s, set: [{path: $pod.metadata.labels.cost, value: web}]}`, to: "Deployment", object: object},
		"in the template too": {
			rules: `{match: {kinds: [Deployment]}, ` + onPods[1:] + `, {name: s, match: {kinds: [Deployment]}, set: [{path: $pod.metadata.labels.cost, value: web}]}`,
			to:    "Deployment", object: object,
		},
		"a label that is right": {rules: `{name: r, set: [{path: $pod.metadata.labels.cost, value: web}]}`, to: "Deployment", object: object},
		"a label beside it":     {rules: `{name: r, set: [{path: $pod.metadata.labels.team, value: a}]}`, to: "Deployment", object: object},
		"the selector is changed too": {
			rules: `{match: {kinds: [Deployment]}, ` + onPods[1:] + `, {name: s, match: {kinds: [Deployment]}, set: [{path: spec.selector.matchLabels.cost, value: shared}]}`,
			to:    "Deployment", object: object, want: `{spec: {selector: {matchLabels: {cost: shared}}, template: {metadata: {labels: {cost: shared}}, spec: {containers: [{name: a}]}}}}`,
		},
	})
}

func TestOwnersAreReadOnlyForARuleThatCouldHarmThem(t *testing.T) {
	const ofPods = "ReplicaSet ReplicationController DaemonSet StatefulSet Job"
	for rule, want := range map[string]string{
		`default: [{path: $pod.metadata.labels.a, value: b}]`:                            ofPods + " Deployment",
		`set: [{path: $pod.spec.nodeName, value: b}]`:                                    ofPods,
		`match: {kinds: [ReplicaSet]}, set: [{path: spec.replicas, value: 1}]`:           "Deployment",
		`match: {kinds: ["*"]}, set: [{path: metadata.labels.a, value: b}]`:              ofPods + " Deployment",
		`match: {kinds: [Deployment]}, set: [{path: $pod.metadata.labels.a, value: b}]`:  "",
		`set: [{path: $pod.metadata.annotations.a, value: b}]`:                           "",
		`each: $pod.spec.volumes, default: [{path: $item.emptyDir.sizeLimit, value: 1}]`: "",
		`inject: {volumes: [{name: a, emptyDir: {}}]}`:                                   "",
		`require: [{path: $pod.metadata.labels.a, present: true}]`:                       "",
	} {
		set, _ := scenario{rules: "{name: r, " + rule + "}"}.compile(t)
		var kinds []string
		for _, kind := range dispatch.OwnersRead(set.Webhooks) {
			kinds = append(kinds, kind.Kind)
		}
		assert.Equal(t, want, strings.Join(kinds, " "), rule)
	}
}
