package podview_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/text/patch"
)

func TestOnlyANodesPodIsAMirror(t *testing.T) {
	const marked, plain = "{metadata: {annotations: {kubernetes.io/config.mirror: x}}, spec: {nodeName: a}}", "{spec: {nodeName: a}}"
	const node = "system:node:a"
	nodes := []string{"system:nodes"}
	for name, c := range map[string]struct {
		guarded
		mirror bool
	}{
		"the node creates it":       {guarded{object: marked, user: node, groups: nodes}, true},
		"the node updates it":       {guarded{old: marked, object: marked, user: node, groups: nodes}, true},
		"a user creates it":         {guarded{object: marked, user: "dev"}, false},
		"a user updates it":         {guarded{old: marked, object: marked, user: "dev"}, false},
		"another node":              {guarded{object: marked, user: "system:node:b", groups: nodes}, false},
		"a node's name alone":       {guarded{object: marked, user: node}, false},
		"a node's ordinary Pod":     {guarded{object: plain, user: node, groups: nodes}, false},
		"marked by a status update": {guarded{to: "Pod/status", old: plain, object: marked, user: node, groups: nodes}, false},
	} {
		assert.Equal(t, c.mirror, podview.IsMirror(c.request(t)), name)
	}
	const named = "{metadata: {annotations: {kubernetes.io/config.mirror: x}}, spec: {nodeName: a, hostname: b}}"
	runAll(t, map[string]guarded{
		"a mirror is left alone": {object: marked, user: node, groups: nodes, edit: named},
		"a forged one is not":    {object: marked, user: "dev", edit: named, want: named},
	})
}

func TestAnExistingPodsSpecOnlyReturnsToTheStoredOne(t *testing.T) {
	dropping := func(list string) string { return spec(app("securityContext: {capabilities: {drop: [" + list + "]}}")) }
	runAll(t, map[string]guarded{
		"a list that an apply replaced": {old: dropping("NET_RAW, ALL"), object: dropping("NET_RAW"), edit: dropping("NET_RAW, ALL"), want: dropping("NET_RAW, ALL")},
		"a Pod from before the rule":    {old: dropping("NET_RAW"), object: dropping("NET_RAW"), edit: dropping("NET_RAW, ALL")},
		"a real change is not hidden":   {old: spec("hostname: a"), object: spec("hostname: b"), edit: spec("hostname: c")},
		"a request that followed its limit": {
			old: spec(resources("requests: {cpu: 1}, limits: {cpu: 1}")), object: spec(resources("requests: {cpu: 2}, limits: {cpu: 2}")),
			edit: spec(resources("limits: {cpu: 1}")), want: spec(resources("requests: {cpu: 1}, limits: {cpu: 1}")),
		},
		"a gate that is taken away": {old: spec("schedulingGates: [{name: g}]"), object: spec(""), edit: spec("schedulingGates: [{name: g}]")},
		"an image that is changing": {
			old: spec("containers: [{name: a, image: x}, {name: b, image: x}]"), object: spec("containers: [{name: a, image: x}, {name: b, image: z}]"),
			edit: spec("containers: [{image: m/x}, {image: m/z, tty: true}]"), want: spec("containers: [{name: a, image: x}, {name: b, image: m/z}]"),
		},
	})
}

func TestASuspendedJobsRaisedRequestGetsALimitThatFits(t *testing.T) {
	job := func(fields string) string { return spec("suspend: true, template: " + spec(resources(fields))) }
	stored := job("requests: {memory: 128Mi}, limits: {memory: 256Mi}")
	runAll(t, map[string]guarded{
		"raised":    {to: "Job", old: stored, object: job("requests: {memory: 1Gi}"), edit: job("limits: {memory: 1Gi}"), want: job("requests: {memory: 1Gi}, limits: {memory: 1Gi}")},
		"unchanged": {to: "Job", old: stored, object: job("requests: {memory: 128Mi}"), edit: job("limits: {memory: 512Mi}"), want: stored},
		"a limit lowered below the stored default request": {
			to: "Job", old: stored, object: job("limits: {memory: 64Mi}"), edit: job("requests: {memory: 128Mi}"), want: job("requests: {memory: 64Mi}, limits: {memory: 64Mi}"),
		},
	})
}

func TestNoMarkerClaimsADroppedEdit(t *testing.T) {
	pod := func(annotations, containers string) string {
		return "{metadata: {annotations: {" + annotations + "}}, spec: {containers: [" + containers + "]}}"
	}
	const marker, alone, both = "injected: done", "{name: a}", "{name: a}, {name: proxy}"
	whole := podview.Guard.Whole
	runAll(t, map[string]guarded{
		"the container is dropped":   {option: whole, old: pod("", alone), object: pod("", alone), edit: pod(marker, both)},
		"the Pod has it already":     {option: whole, old: pod("", both), object: pod("", both), edit: pod(marker, both), want: pod(marker, both)},
		"both are restored":          {option: whole, old: pod(marker, both), object: pod("", alone), edit: pod(marker, both), want: pod(marker, both)},
		"a stored marker comes back": {option: whole, old: pod(marker, alone), object: pod("", alone), edit: pod(marker, both), want: pod(marker, alone)},
	})
}

func TestSpecIsFixedWhereANewContainerIsDropped(t *testing.T) {
	a, b := inTemplate(spec("hostname: a")), inTemplate(spec("hostname: b"))
	for name, c := range map[string]struct {
		guarded
		fixed bool
	}{
		"a new Pod":           {guarded{object: "{}"}, false},
		"an existing Pod":     {guarded{old: "{}", object: "{}"}, true},
		"a resize":            {guarded{to: "Pod/resize", old: "{}", object: "{}"}, true},
		"a changing template": {guarded{to: "Deployment", old: a, object: b}, false},
		"a steady template":   {guarded{to: "Deployment", old: a, object: a}, true},
		"a Job's template":    {guarded{to: "Job", old: a, object: b}, true},
		"no pod":              {guarded{to: "ConfigMap", old: "{}", object: "{}"}, false},
	} {
		assert.Equal(t, c.fixed, podview.GuardFor(c.request(t)).SpecIsFixed(), name)
	}
}

func TestMetadataIsEditedInPlaceOnlyWhereItIsFree(t *testing.T) {
	steady := inTemplate("{}")
	for name, c := range map[string]struct {
		guarded
		ofPod, inPlace bool
	}{
		"an existing Pod's":   {guarded{old: "{}", object: "{}"}, true, true},
		"a workload's own":    {guarded{to: "Deployment", old: steady, object: steady}, false, true},
		"a steady template's": {guarded{to: "Deployment", old: steady, object: steady}, true, false},
		"a debug request's":   {guarded{to: "Pod/ephemeralcontainers", old: "{}", object: "{}"}, false, false},
	} {
		req := c.request(t)
		require.NoError(t, podview.GuardFor(req).EditMetadata(req.Object, c.ofPod, func(draft *patch.Document) error {
			assert.Equal(t, c.inPlace, draft == req.Object, name)
			if c.ofPod {
				draft = podview.In(draft, req)
			}
			return draft.Set("b", "metadata", "labels", "a")
		}))
		assert.Equal(t, c.inPlace, req.Object.Edits() > 0, name)
	}
}

func BenchmarkLabelsOnAnExistingPod(b *testing.B) {
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			original := guarded{old: spec(app("")), object: spec(app(""))}.request(b)
			for b.Loop() {
				req := *original
				req.Object = original.Object.Clone()
				guard := podview.GuardFor(&req)
				for i := range count {
					_ = guard.EditMetadata(req.Object, true, func(pod *patch.Document) error { return pod.Set("a", "metadata", "labels", fmt.Sprint(i)) })
				}
			}
		})
	}
}
