package evaluate_test

import "testing"

// secured is a Pod that meets the restricted standard, but for what is added to it.
func secured(spec, container string) string {
	return `{spec: {` + spec + ` securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
		containers: [{name: a, ` + container + ` securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`
}

func TestPodSecurityNamesControlContainerAndField(t *testing.T) {
	const (
		restricted = `{name: r, podSecurity: restricted}`
		field      = "deny r: spec.containers[name=a].securityContext."
	)
	runAll(t, map[string]scenario{
		"a plain Pod meets baseline": {rules: `{name: r, podSecurity: baseline}`, object: pod(`{name: a}`)},
		"and is told the pod-level lines for restricted": {
			rules: restricted, object: pod(`{name: a}`),
			findings: lines(
				field+"allowPrivilegeEscalation: is not set, but must be false (restricted control allowPrivilegeEscalation)",
				field+`capabilities.drop: is not set, but must be a list that contains "ALL" (restricted control capabilities_restricted)`,
				field+"runAsNonRoot: is not set, but must be true; or give the whole pod spec.securityContext.runAsNonRoot: true (restricted control runAsNonRoot)",
				field+`seccompProfile.type: is not set, but must be one of "RuntimeDefault", "Localhost"; or give the whole pod `+
					"spec.securityContext.seccompProfile.type: RuntimeDefault (restricted control seccompProfile_restricted)",
			),
		},
		"which do": {rules: restricted, object: secured("", "")},
		"a kind of volume that is newer than the program": {
			rules: restricted, object: secured(`volumes: [{name: v, secret: {}}, {name: w, future: {}}],`, ""),
			findings: lines("deny r: spec.volumes[name=w].future: " + `is the key "future", but each key must be one of ` + volumeKeys),
		},
		"a template": {
			rules: restricted, to: "Deployment", object: workload(secured(`hostPID: true,`, "")),
			findings: lines("deny r: spec.template.spec.hostPID: is true, but must not be true (restricted control hostNamespaces)"),
		},
		"a debug container": {
			rules: `{name: r, podSecurity: baseline}`, to: "Pod/ephemeralcontainers", old: `{spec: {}}`,
			object:   `{spec: {ephemeralContainers: [{name: e, securityContext: {privileged: true}}]}}`,
			findings: lines("deny r: spec.ephemeralContainers[name=e].securityContext.privileged: is true, but must not be true (baseline control privileged)"),
		},
		"an old violation": {
			rules: restricted, old: secured(`hostPID: true,`, ""), object: secured(`hostPID: true, activeDeadlineSeconds: 1,`, ""),
			findings: lines("warn r: spec.hostPID: is true, but must not be true (restricted control hostNamespaces)" + noWorse + ", but new Pods like this are refused"),
		},
	})
}

func TestAnExceptionMayNameControls(t *testing.T) {
	object := secured(`hostPID: true, volumes: [{name: v, hostPath: {}}, {name: w, nfs: {}}],`, `ports: [{hostPort: 80}],`)
	const (
		pid      = "r: spec.hostPID: is true, but must not be true (restricted control hostNamespaces)"
		port     = "r: spec.containers[name=a].ports[0].hostPort: is 80, but must be 0 (restricted control hostPorts)"
		hostPath = "r: spec.volumes[name=v].hostPath: is an object, but must not be set (restricted control restrictedVolumes)"
		nfs      = "r: spec.volumes[name=w].nfs: " + `is the key "nfs", but each key must be one of ` + volumeKeys
	)
	for exceptions, findings := range map[string][]string{
		`{controls: [hostNamespaces, hostPorts, restrictedVolumes]}`:                  nil,
		`{controls: [hostPathVolumes]}, {controls: [hostPorts], action: warn}`:        lines("deny "+pid, "warn "+port, "deny "+nfs),
		`{controls: [hostPorts, hostNamespaces, restrictedVolumes], containers: [a]}`: lines("deny "+pid, "deny "+hostPath, "deny "+nfs),
		`{controls: [hostNamespaces, hostPorts], namespaces: [other]}`:                lines("deny "+pid, "deny "+port, "deny "+hostPath, "deny "+nfs),
	} {
		t.Run(exceptions, scenario{rules: `{name: r, podSecurity: restricted, except: [` + exceptions + `]}`, object: object, findings: findings}.run)
	}
	t.Run("it lifts no other rule of its policy", scenario{
		policy: "except: [{controls: [hostNamespaces]}]\nrules: [{name: r, require: [{path: $pod.spec.hostPID, present: false}]}]", object: `{spec: {hostPID: true}}`,
		findings: lines("deny r: spec.hostPID: is true, but must not be set"),
	}.run)
}

const volumeKeys = `"name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected", "secret" (restricted control restrictedVolumes)`
