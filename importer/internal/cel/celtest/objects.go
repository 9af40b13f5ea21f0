// Package celtest generates the objects and the expressions with which conversions of CEL are tested.
package celtest

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
)

// An Object is JSON as a person might send it: with absent fields, empty lists and zero values.
type Object = map[string]any

// A Generator makes the same things for the same seed.
type Generator struct{ *rand.Rand }

// New starts from a seed.
func New(seed uint64) Generator { return Generator{rand.New(rand.NewPCG(seed, 0))} } //nolint:gosec // It must be repeatable.

func pick[T any](g Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// some keeps each member with a chance of two in three, and always those that are named.
func (g Generator) some(o Object, always ...string) Object {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if g.IntN(3) == 0 && !slices.Contains(always, key) {
			delete(o, key)
		}
	}
	return o
}

func (g Generator) list(least, most int, item func(i int) any) []any {
	items := []any{}
	for i := range least + g.IntN(most-least+1) {
		items = append(items, item(i))
	}
	return items
}

func (g Generator) texts(least int, choices ...string) []any {
	return g.list(least, 3, func(int) any { return pick(g, choices...) })
}

func (g Generator) coin() bool { return g.IntN(2) == 0 }

// Word is text that a label can hold.
func (g Generator) Word() string {
	return pick(g, "", "a", "web", "Web", "web-1", "db", "1", "007", "12", "true", "1k", "a.b")
}

// Text is any text.
func (g Generator) Text() string {
	return pick(g, g.Word(), g.Word(), "web\ndb", "db\n", "a/web/b", "/web", "web:1/db", "a, web", "*", "w*b", "-3", "${{ kind }}", "wéb", "99999999999999999999")
}

// Metadata has labels and annotations.
func (g Generator) Metadata() Object {
	return g.some(Object{
		"name":        pick(g, "web", "web-1", "db", "a.b"),
		"labels":      g.some(Object{"app": g.Word(), "tier": g.Word(), "x.io/web": g.Word()}),
		"annotations": g.some(Object{"note": g.Text(), "x.io/a": g.Text(), "x.io/web": g.Text(), "web": g.Text()}),
	}, "name")
}

func (g Generator) container(name string, volumes int) Object {
	amounts := pick(g, [2]string{"100m", "1"}, [2]string{"1", "1"}, [2]string{"0", "0"}, [2]string{"1Gi", "1073741824"}, [2]string{"1Gi", "2Gi"})
	return g.some(Object{
		"name":  name,
		"image": pick(g, "web", "web:latest", "db:1", "docker.io/library/web:1", "x.io/web/db:1", "x.io:5000/web", "xaio/web"),
		"args":  g.list(0, 3, func(int) any { return g.Text() }),
		"env":   g.list(0, 2, func(int) any { return g.some(Object{"name": pick(g, "web", "db", "a"), "value": g.Text()}, "name") }),
		"ports": g.list(0, 2, func(i int) any {
			return g.some(Object{"containerPort": pick(g, 1, 80, 8080) + i, "name": "p" + strconv.Itoa(i)}, "containerPort")
		}),
		"resources": g.some(Object{
			"requests": g.some(Object{"memory": amounts[0]}), "limits": g.some(Object{"memory": amounts[1], "cpu": pick(g, "0", "500m", "2")}),
		}),
		"securityContext": g.some(Object{
			"runAsNonRoot": g.coin(), "runAsUser": pick(g, 0, 1, 1000), "capabilities": g.some(Object{"drop": g.texts(0, "ALL", "KILL")}),
		}),
		"volumeMounts": g.list(0, min(volumes, 2), func(i int) any {
			return g.some(Object{"name": volumeName(g.IntN(volumes)), "mountPath": "/" + strconv.Itoa(i), "readOnly": g.coin()}, "name", "mountPath")
		}),
	}, "name", "image")
}

func volumeName(i int) string { return []string{"web", "db", "a"}[i] }

// PodSpec is one that the API server accepts.
func (g Generator) PodSpec() Object {
	volumes := g.list(0, 3, func(i int) any {
		return pick(g, Object{"name": volumeName(i), "hostPath": Object{"path": pick(g, "/web", "/web/db", "/db", "web")}},
			Object{"name": volumeName(i), "emptyDir": g.some(Object{"sizeLimit": pick(g, "0", "1Gi", "2Gi")})})
	})
	spec := g.some(Object{
		"containers":      g.list(1, 2, func(i int) any { return g.container([]string{"web", "db"}[i], len(volumes)) }),
		"initContainers":  g.list(0, 2, func(i int) any { return g.container([]string{"a", "web-1"}[i], len(volumes)) }),
		"hostPID":         g.coin(),
		"hostname":        pick(g, "", "web", "db"),
		"nodeSelector":    g.some(Object{"app": g.Word(), "tier": g.Word()}),
		"securityContext": g.some(Object{"runAsNonRoot": g.coin(), "runAsUser": pick(g, 0, 1, 1000), "supplementalGroups": g.list(0, 3, func(int) any { return pick(g, 0, 1, 80) })}),
	}, "containers")
	if len(volumes) > 0 || g.coin() {
		spec["volumes"] = volumes
	}
	return spec
}

// Of makes an object of a kind: a Pod, a Deployment, a ConfigMap, a Role, a PodDisruptionBudget or a Widget.
func (g Generator) Of(kind string) Object {
	o := Object{"apiVersion": "v1", "kind": kind, "metadata": g.Metadata()}
	switch kind {
	case "Pod":
		o["spec"] = g.PodSpec()
	case "Deployment":
		labels := g.some(Object{"run": "it", "app": g.Word()}, "run")
		o["apiVersion"], o["spec"] = "apps/v1", g.some(Object{
			"replicas": g.IntN(5), "paused": g.coin(), "selector": Object{"matchLabels": Object{"run": "it"}},
			"template": Object{"metadata": Object{"labels": labels}, "spec": g.PodSpec()},
		}, "selector", "template")
	case "ConfigMap":
		o["data"] = g.some(Object{"note": g.Text(), "web": g.Text(), "size": g.Text()})
	case "Role":
		o["apiVersion"] = "rbac.authorization.k8s.io/v1"
		if g.IntN(4) > 0 {
			o["rules"] = g.list(0, 2, func(int) any {
				return g.some(Object{
					"apiGroups": g.texts(1, "", "apps", "*"), "resources": g.texts(1, "secrets", "pods", "*"),
					"verbs": g.texts(1, "get", "list", "*"), "resourceNames": g.texts(0, "web", "db"),
				}, "apiGroups", "resources", "verbs")
			})
		}
	case "PodDisruptionBudget":
		o["apiVersion"], o["spec"] = "policy/v1", g.some(Object{"maxUnavailable": pick[any](g, 0, 1, 3, "0%", "25%")})
	case "Widget":
		o["apiVersion"], o["spec"] = "toys.example.com/v1", g.some(Object{
			"size": g.IntN(4), "ratio": pick(g, 0.5, 1, 2.5), "serial": g.Word(), "lit": g.coin(), "tags": g.texts(0, "web", "db", "1"),
			"prices": g.some(Object{"web": g.IntN(3), "db": g.IntN(3)}),
			"parts":  g.list(0, 3, func(int) any { return g.some(Object{"name": g.Word(), "count": g.IntN(3)}, "name") }),
		})
	}
	return o
}
