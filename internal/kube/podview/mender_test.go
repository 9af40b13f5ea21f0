package podview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/text/patch"
)

func TestFieldsOfAnotherOperatingSystemAreNotWritten(t *testing.T) {
	const windows, linux = "os: {name: windows}, ", "os: {name: linux}, "
	const dropAll = "securityContext: {capabilities: {drop: [ALL]}}"
	runAll(t, map[string]guarded{
		"a container's": {object: spec(windows + app("")), edit: spec(app(dropAll))},
		"a template's":  {to: "Deployment", object: inTemplate(spec(windows + app(""))), edit: inTemplate(spec(app(dropAll)))},
		"the pod's, though the rest is": {
			object: spec(windows),
			edit:   spec("hostUsers: false, hostPID: true, resources: {limits: {cpu: 1}}, securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}"),
			want:   spec(windows + "securityContext: {runAsNonRoot: true}"),
		},
		"a new container's": {object: spec(windows), edit: spec(app(dropAll)), want: spec(windows + app(""))},
		"a debug container's, by the stored Pod": {
			to: "Pod/ephemeralcontainers", old: spec(windows), object: spec("ephemeralContainers: [{name: d}]"), edit: spec("ephemeralContainers: [{" + dropAll + "}]"),
		},
		"Windows options on Linux":     {object: spec(linux), edit: spec("securityContext: {windowsOptions: {runAsUserName: a}}")},
		"a system that the pod is not": {object: spec("securityContext: {windowsOptions: {runAsUserName: a}}"), edit: spec(linux)},
		"Linux gets its own":           {object: spec(linux + app("")), edit: spec(app(dropAll)), want: spec(linux + app(dropAll))},
		"the author's fault stays":     {object: spec(windows + app(dropAll)), edit: spec("hostname: a"), want: spec(windows + "hostname: a, " + app(dropAll))},
	})
}

func TestAnEditThatMakesARefusedPairIsDropped(t *testing.T) {
	secured := func(fields string) string { return spec(app("securityContext: {" + fields + "}")) }
	const never, device = "allowPrivilegeEscalation: false", "volumeDevices: [{name: disk, devicePath: /disk}]"
	runAll(t, map[string]guarded{
		"no escalation, but privileged": {object: secured("privileged: true"), edit: secured(never)},
		"or with CAP_SYS_ADMIN":         {object: secured("capabilities: {add: [CAP_SYS_ADMIN]}"), edit: secured(never)},
		"the other way round":           {object: secured(never), edit: secured("privileged: true")},
		"only for that container": {
			object: spec("containers: [{name: a, securityContext: {privileged: true}}, {name: b}]"),
			edit:   spec("containers: [{securityContext: {" + never + "}}, {securityContext: {" + never + "}}]"),
			want:   spec("containers: [{name: a, securityContext: {privileged: true}}, {name: b, securityContext: {" + never + "}}]"),
		},
		"not if the privilege goes too": {object: secured("privileged: true"), edit: secured("privileged: false, " + never), want: secured("privileged: false, " + never)},
		"a mount where a device is": {
			object: spec(app(device)), edit: spec(app("volumeMounts: [{name: disk, mountPath: /a}, {name: v, mountPath: /disk}]")),
		},
		"a default user namespace with a device": {option: podview.Guard.Yielding, object: spec(app(device)), edit: spec("hostUsers: false")},
		"but not a forced one":                   {object: spec(app(device)), edit: spec("hostUsers: false"), want: spec("hostUsers: false, " + app(device))},
		"a user namespace on the host":           {object: spec("hostNetwork: true"), edit: spec("hostUsers: false")},
		"shared processes on the host":           {object: spec("hostPID: true"), edit: spec("shareProcessNamespace: true")},
		"a gate for a Pod that has its node":     {object: spec("nodeName: a"), edit: spec("schedulingGates: [{name: g}]")},
		"the host's network for a mapped port":   {object: spec(app("ports: [{containerPort: 80, hostPort: 8080}]")), edit: spec("hostNetwork: true")},
	})
}

func TestADroppedEditDoesNotCountAsOne(t *testing.T) {
	for _, object := range []string{spec("os: {name: windows}, " + app("")), spec(app("securityContext: {privileged: true}"))} {
		req := guarded{object: object}.request(t)
		require.NoError(t, podview.GuardFor(req).Edit(req.Object, func(draft *patch.Document) error {
			return draft.Get("spec", "containers").Index(0).Set(false, "securityContext", "allowPrivilegeEscalation")
		}))
		assert.Zero(t, req.Object.Edits(), object)
	}
}

func TestDerivedFieldsFollowTheirSource(t *testing.T) {
	const (
		token     = "{name: kube-api-access-x1y2z, projected: {}}"
		automatic = "{name: kube-api-access-x1y2z, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}"
		elsewhere = "{name: kube-api-access-x1y2z, mountPath: /token}"
		own       = "volumes: [{name: own, projected: {}}], containers: [{name: a, volumeMounts: [{name: own, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}]"
		off       = "automountServiceAccountToken: false, "
		account   = "serviceAccountName: a, serviceAccount: a"
	)
	onHost := "hostNetwork: true, " + app("ports: [{containerPort: 80, hostPort: 80}]")
	runAll(t, map[string]guarded{
		"no token": {
			object: spec("volumes: [{name: v}, " + token + "], initContainers: [{name: i, volumeMounts: [" + automatic + "]}], " + app("volumeMounts: ["+automatic+"]")),
			edit:   spec(off), want: spec(off + "volumes: [{name: v}], initContainers: [{name: i}], " + app("")),
		},
		"a token that its author mounts elsewhere": {
			object: spec("volumes: [" + token + "], " + app("volumeMounts: ["+elsewhere+", "+automatic+"]")),
			edit:   spec(off), want: spec(off + "volumes: [" + token + "], " + app("volumeMounts: ["+elsewhere+"]")),
		},
		"the author's own token":       {object: spec(own), edit: spec(off), want: spec(off + own)},
		"an account that is removed":   {object: spec(account), edit: spec("serviceAccountName: null"), want: spec("serviceAccountName: default")},
		"a template's that is removed": {to: "Job", object: inTemplate(spec(account)), edit: inTemplate(spec("serviceAccountName: null")), want: inTemplate(spec(""))},
		"an account set by its alias":  {object: spec(account), edit: spec("serviceAccount: b"), want: spec("serviceAccountName: b, serviceAccount: b")},
		"another class's overhead":     {object: spec("runtimeClassName: a, overhead: {cpu: 1}"), edit: spec("runtimeClassName: b"), want: spec("runtimeClassName: b")},
		"host ports leave with it":     {object: spec(onHost), edit: spec("hostNetwork: false"), want: spec("hostNetwork: false, " + app("ports: [{containerPort: 80}]"))},
		"a host port follows its port": {object: spec(onHost), edit: spec(app("ports: [{containerPort: 81}]")), want: spec("hostNetwork: true, " + app("ports: [{containerPort: 81, hostPort: 81}]"))},
		"a template's are its author's": {
			to: "Job", object: inTemplate(spec(onHost)), edit: inTemplate(spec("hostNetwork: false")),
			want: inTemplate(spec("hostNetwork: false, " + app("ports: [{containerPort: 80, hostPort: 80}]"))),
		},
	})
}

func TestRequestsStayWithinLimits(t *testing.T) {
	own := func(fields string) string { return spec(resources(fields)) }
	const pooled = "resources: {requests: {cpu: 1}, limits: {cpu: 2}}, "
	yielding := podview.Guard.Yielding
	runAll(t, map[string]guarded{
		"a lowered limit takes its request along": {
			object: own("requests: {cpu: 2}, limits: {cpu: 2}"), edit: own("limits: {cpu: 500m}"), want: own("requests: {cpu: 500m}, limits: {cpu: 500m}"),
		},
		"so does a new one":            {object: own("requests: {cpu: 2}"), edit: own("limits: {cpu: 1}"), want: own("requests: {cpu: 1}, limits: {cpu: 1}")},
		"a default limit is raised":    {option: yielding, object: own("requests: {cpu: 2}"), edit: own("limits: {cpu: 1}"), want: own("requests: {cpu: 2}, limits: {cpu: 2}")},
		"a default request is lowered": {option: yielding, object: own("limits: {cpu: 1}"), edit: own("requests: {cpu: 2}"), want: own("requests: {cpu: 1}, limits: {cpu: 1}")},
		"a device's request equals its limit": {
			object: own("requests: {a.io/gpu: 1}, limits: {a.io/gpu: 1}"), edit: own("limits: {a.io/gpu: 2}"), want: own("requests: {a.io/gpu: 2}, limits: {a.io/gpu: 2}"),
		},
		"and goes with it":         {object: own("requests: {a.io/gpu: 1}, limits: {a.io/gpu: 1}"), edit: own("limits: {a.io/gpu: null}"), want: own("requests: {}, limits: {}")},
		"the author's fault stays": {object: own("requests: {cpu: 2}, limits: {cpu: 1}"), edit: spec("hostname: a"), want: spec("hostname: a, " + resources("requests: {cpu: 2}, limits: {cpu: 1}"))},

		"a default that fits the pod":       {option: yielding, object: spec(pooled + app("")), edit: own("limits: {cpu: 1}"), want: spec(pooled + resources("limits: {cpu: 1}"))},
		"a default that does not":           {option: yielding, object: spec(pooled + app("")), edit: own("requests: {cpu: 1500m}, limits: {cpu: 3}")},
		"a cap is cut to the pod's":         {object: spec(pooled + app("")), edit: own("limits: {cpu: 3}"), want: spec(pooled + resources(`requests: {cpu: "0"}, limits: {cpu: 2}`))},
		"a pod's default below its members": {option: yielding, object: own("requests: {cpu: 3}"), edit: spec(pooled)},
	})
}
