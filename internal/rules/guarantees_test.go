package rules_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/review"
)

const (
	mirror   = `rewriteImages: [{from: docker.io/library, to: m.io}]`
	noLatest = `{name: r, requireImages: {denyTags: [latest]}}`
)

func TestPodRulesCoverEveryWorkload(t *testing.T) {
	bad := withImage("redis")
	for kind, object := range map[string]string{
		"Pod": bad, "PodTemplate": `{template: ` + bad + `}`, "CronJob": `{spec: {jobTemplate: ` + workload(bad) + `}}`,
		"Job": workload(bad), "Deployment": workload(bad), "StatefulSet": workload(bad), "DaemonSet": workload(bad),
		"ReplicaSet": workload(bad), "ReplicationController": workload(bad),
	} {
		t.Run("validate "+kind, scenario{rules: noLatest, to: kind, object: object, findings: lines("deny r: ")}.run)
		t.Run("mutate "+kind, scenario{
			rules: `{name: r, match: {kinds: [` + kind + `]}, ` + mirror + `}`, to: kind, object: object, want: strings.Replace(object, "redis", "m.io/redis", 1),
		}.run)
	}
}

func TestSideDoors(t *testing.T) {
	const replicas = `{name: r, match: {kinds: [Deployment]}, require: [{path: spec.replicas, min: 1, max: 5}, {path: spec.paused, present: true}]}`
	debugged := func(containers string) string {
		return `{spec: {containers: [{name: a, image: redis}], ephemeralContainers: [` + containers + `]}}`
	}
	const first = `{name: one, image: busybox}`
	runAll(t, map[string]scenario{
		"case 14: scale": {
			rules: replicas, to: "Deployment/scale", old: `{spec: {replicas: 5}}`, object: `{spec: {replicas: 6}}`, findings: lines("deny r: spec.replicas: is 6, but must be at most 5"),
		},
		"a Scale with no replicas has 0": {rules: replicas, to: "Deployment/scale", old: `{spec: {replicas: 1}}`, object: `{spec: {}}`, findings: lines("deny r: spec.replicas: is 0")},
		"another kind's Scale":           {rules: replicas, to: "StatefulSet/scale", old: `{spec: {}}`, object: `{spec: {replicas: 6}}`},
		"deny on scale": {
			rules: `{name: r, match: {kinds: [` + widget + `], where: [{path: spec.replicas, max: 0}]}, deny: keep one}`,
			to:    widget + "/scale", old: `{spec: {replicas: 1}}`, object: `{spec: {}}`, findings: lines("deny r: keep one"),
		},
		"an exception that a Scale cannot show is no way round": {
			rules: `{name: r, match: {kinds: [Deployment]}, except: [{where: [{path: metadata.labels.a, present: false}]}], require: [{path: spec.replicas, max: 5}]}`,
			to:    "Deployment/scale", old: `{spec: {}}`, object: `{spec: {replicas: 6}}`, findings: lines("deny r"),
		},
		"a condition on resources covers resize": {
			rules: `{name: r, require: [{path: $container.resources.limits.cpu, max: 1}]}`, to: "Pod/resize",
			old: withResources(`{limits: {cpu: 1}}`), object: withResources(`{limits: {cpu: 2}}`), findings: lines("deny r"),
		},
		"case 16: only the new debug container is judged": {
			rules: noLatest, to: "Pod/ephemeralcontainers", old: debugged(first), object: debugged(first + `, {name: two, image: alpine}`),
			findings: lines("deny r: spec.ephemeralContainers[name=two].image"),
		},
		"case 16: only the new one is changed, and takes no resources": {
			rules: `{name: r, ` + mirror + `}, {name: s, default: [{path: $container.tty, value: true}, {path: $container.resources.limits.cpu, value: 1}, {path: $pod.metadata.labels.a, value: b}]}`,
			to:    "Pod/ephemeralcontainers", old: debugged(first), object: debugged(first + `, {name: two, image: alpine}`),
			want: debugged(first + `, {name: two, image: m.io/alpine, tty: true}`),
		},
		"labels sent with a debug container do not count": {
			rules: `{name: r, except: [{labels: {free: "*"}}], ` + mirror + `}`, to: "Pod/ephemeralcontainers", old: `{spec: {}}`,
			object: `{metadata: {labels: {free: x}}, spec: {ephemeralContainers: [` + first + `]}}`,
			want:   `{metadata: {labels: {free: x}}, spec: {ephemeralContainers: [{name: one, image: m.io/busybox}]}}`,
		},
	})
}

func TestNoIllegalOrSurprisingPatch(t *testing.T) {
	const (
		kinds = `match: {kinds: [Pod, Job, Deployment, ReplicaSet]}, `
		rules = `{name: i, ` + kinds + `inject: {sidecars: [{name: s, image: m.io/s}]}}, {name: m, ` + kinds + mirror + `},
			{name: t, ` + kinds + `append: [{path: $pod.spec.tolerations, value: {key: k}}]}`
		// stored has a default that the API server added.
		stored = `{spec: {initContainers: [{name: s, image: m.io/s, restartPolicy: Always, imagePullPolicy: Always}],
			containers: [{name: a, image: m.io/redis}], tolerations: [{key: own}, {key: k}]}}`
	)
	written := func(image string) string {
		return `{spec: {containers: [{name: a, image: ` + image + `}], tolerations: [{key: own}]}}`
	}
	plain := withImage("redis")
	runAll(t, map[string]scenario{
		"a Pod's update changes only its changed image, and metadata": {
			rules: rules + `, {name: l, default: [{path: $pod.metadata.labels.a, value: b}, {path: $pod.spec.priority, value: 1}]}`,
			old:   pod(`{name: a, image: redis}, {name: b, image: redis}`), object: pod(`{name: a, image: redis}, {name: b, image: valkey}`),
			want: `{metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: redis}, {name: b, image: m.io/valkey}]}}`,
		},
		"a path from the object is guarded too": {
			rules: `{name: r, match: {kinds: [Deployment]}, set: [{path: spec.template.spec.priority, value: 1}, {path: spec.paused, value: true}]}`,
			to:    "Deployment", old: workload(plain), object: workload(plain), want: `{spec: {paused: true, template: ` + plain + `}}`,
		},
		"a mirror Pod": {rules: rules, object: `{metadata: {annotations: {kubernetes.io/config.mirror: x}}, spec: {containers: [{name: a, image: redis}]}}`},
		"case 12: an owned ReplicaSet": {
			rules: rules, to: "ReplicaSet", object: `{metadata: {ownerReferences: [{controller: true}]}, spec: {template: ` + plain + `}}`,
		},
		"scaling starts no rollout": {rules: rules, to: "Deployment", old: workload(plain), object: `{spec: {replicas: 2, template: ` + plain + `}}`},
		"a template that changes anyway": {
			rules: `{name: m, ` + kinds + mirror + `}`, to: "Deployment", old: workload(plain), object: workload(withImage("valkey")), want: workload(withImage("m.io/valkey")),
		},
		"a Job that is applied again is restored": {rules: rules, to: "Job", old: workload(stored), object: workload(written("redis")), want: workload(stored)},
		"a Job from before a rule is restored without it": {
			rules: rules, to: "Job", old: workload(written("m.io/redis")), object: workload(written("redis")), want: workload(written("m.io/redis")),
		},
		"a real change to a Job is not hidden": {
			rules: `{name: m, ` + kinds + mirror + `}`, to: "Job", old: workload(withImage("m.io/redis")), object: workload(withImage("valkey")),
		},
	})
}

func TestOldViolationsDoNotWedge(t *testing.T) {
	size := onWidget(`require: [{path: size, max: 5}]`)
	ports := onWidget(`require: [{path: "ports[*]", noneOf: [22]}]`)
	bad := withImage("redis")
	runAll(t, map[string]scenario{
		"case 11: a finalizer is removed": {
			rules: size, to: widget, old: `{metadata: {finalizers: [a/b]}, size: 9}`, object: `{size: 9}`,
			findings: lines("warn r: size: is 9, but must be at most 5; allowed since this update makes it no worse"),
		},
		"nearer to the bound":       {rules: size, to: widget, old: `{size: 9}`, object: `{size: 7}`, findings: lines("warn r")},
		"further from it":           {rules: size, to: widget, old: `{size: 9}`, object: `{size: 10}`, findings: lines("deny r")},
		"a new violation":           {rules: size, to: widget, old: `{size: 5}`, object: `{size: 6}`, findings: lines("deny r")},
		"an old one that has moved": {rules: ports, to: widget, old: `{ports: [22]}`, object: `{ports: [80, 22]}`, findings: lines("warn r")},
		"a second one like the old": {rules: ports, to: widget, old: `{ports: [22]}`, object: `{ports: [22, 22]}`, findings: lines("warn r", "deny r")},
		"another bad value":         {rules: noLatest, old: bad, object: withImage("valkey"), findings: lines("deny r")},
		"scaling down through scale": {
			rules: `{name: r, match: {kinds: [Deployment]}, require: [{path: spec.replicas, max: 5}]}`,
			to:    "Deployment/scale", old: `{spec: {replicas: 9}}`, object: `{spec: {replicas: 8}}`, findings: lines("warn r"),
		},
		"an object that the rule did not select before": {
			rules: `{name: r, match: {kinds: [` + widget + `], labels: {a: b}}, require: [{path: size, max: 5}]}`,
			to:    widget, old: `{size: 9}`, object: `{metadata: {labels: {a: b}}, size: 9}`, findings: lines("deny r"),
		},
		"a steady template warns that its Pods are refused": {
			rules: noLatest, to: "Deployment", old: workload(bad), object: `{spec: {replicas: 0, template: ` + bad + `}}`,
			findings: lines(`warn r: spec.template.spec.containers[name=a].image: is "redis", but must have a tag or a digest, since none means latest; ` +
				"allowed since this update makes it no worse, but new Pods like this are refused"),
		},
		"a changing template is refused": {
			rules: noLatest, to: "Deployment", old: workload(bad), object: workload(pod(`{name: a, image: redis, tty: true}`)), findings: lines("deny r"),
		},
		"deny is never excused": {rules: onWidget(`deny: x`), to: widget, old: `{}`, object: `{}`, findings: lines("deny r")},
		"nor is $request": {
			rules: onWidget(`require: [{path: $request.userInfo.username, equals: ops}]`), to: widget, old: `{}`, object: `{}`,
			findings: lines(`deny r: $request.userInfo.username: is "dev", but must be "ops"`),
		},
	})
}

// crowded returns a run of both phases, on CREATE and UPDATE, over a Pod with many
// containers and one with as many env entries.
func crowded(tb testing.TB, containers, env int) func() {
	c := scenario{rules: noLatest + `, {name: m, ` + mirror + `}, {name: d, defaultResources: {limits: {cpu: 1}}},
		{name: i, inject: {sidecars: [{name: s, image: s}], app: {env: [{name: X, value: x}]}}},
		{name: e, each: $container.env, require: [{path: $item.value, regex: v.*}]},
		{name: x, each: $container.env, match: {where: [{path: $item.name, regex: .*7}]}, remove: [$item]}`}
	_, table := c.compile(tb)
	var items, entries []string
	for i := range env {
		entries = append(entries, fmt.Sprintf(`{"name":"E%d","value":"v"}`, i))
	}
	for i := range containers {
		items = append(items, fmt.Sprintf(`{"name":"c%d","image":"redis","env":[%s]}`, i, strings.Join(entries, ",")))
	}
	object := []byte(`{"spec":{"containers":[` + strings.Join(items, ",") + `]}}`)
	created := c.request(tb, object)
	c.old = string(object)
	updated := c.request(tb, object)
	return func() {
		for _, template := range []*review.Request{created, updated} {
			for _, phase := range []dispatch.Phase{dispatch.Mutate, dispatch.Validate} {
				req := *template
				req.Object, req.OldObject = req.Object.Clone(), req.OldObject.Clone()
				result, err := table.Run(tb.Context(), phase, "", &req, c.options)
				require.NoError(tb, err)
				result.Response(&req)
			}
		}
	}
}

func TestMemoryIsLinear(t *testing.T) {
	allocated := func(containers, env int) float64 {
		run := crowded(t, containers, env)
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		run()
		runtime.ReadMemStats(&end)
		return float64(end.TotalAlloc - start.TotalAlloc)
	}
	assert.Less(t, allocated(2000, 1)/allocated(200, 1), 15.0, "containers")
	assert.Less(t, allocated(1, 5000)/allocated(1, 500), 15.0, "env entries")
}

func BenchmarkCrowdedPod(b *testing.B) {
	for _, size := range [][2]int{{500, 1}, {5000, 1}, {1, 2000}, {1, 20_000}} {
		run := crowded(b, size[0], size[1])
		b.Run(fmt.Sprintf("containers=%d,env=%d", size[0], size[1]), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
		})
	}
}
