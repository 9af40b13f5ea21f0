package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy"
)

const exceptionsHeader = "apiVersion: usher.internal/v1\nkind: Exceptions\n"

// teamFile has one exception, on line 5.
func teamFile(namespaces, exception string) policy.File {
	return policy.File{Name: "team.yaml", Data: []byte(exceptionsHeader + "namespaces: [" + namespaces + "]\nexcept:\n- {" + exception + "}\n")}
}

func platformFile() policy.File {
	return policy.File{Name: "platform.yaml", Data: []byte(header + `rules:
- {name: owner, match: {kinds: [ConfigMap, Namespace, Namespace/finalize, ClusterRole]}, require: [{path: metadata.labels.owner, present: true}]}
- {name: digests, requireImages: {digest: true}}
- {name: no-host-path, each: $pod.spec.volumes, require: [{path: $item.hostPath, present: false}]}
- {name: nodes, match: {kinds: [Node]}, deny: closed}
- {name: replicas, match: {kinds: [Deployment]}, require: [{path: spec.replicas, max: 5}]}
- {name: frozen, match: {kinds: [Secret], namespaces: [vault]}, deny: frozen}
---
` + header + `name: prod
rules:
- {name: owner, match: {kinds: [ConfigMap]}, require: [{path: metadata.labels.owner, present: true}]}
- {name: frozen, match: {kinds: [Secret], namespaces: [bank]}, deny: frozen}
- {name: pod-security, match: {namespaces: [monitoring]}, podSecurity: baseline}
`)}
}

// findings lists "ACTION policy/rule: field" for creating an object, or for updating a subresource.
func findings(t *testing.T, set *policy.Set, to, namespace, object string) (all []string) {
	t.Helper()
	table, err := dispatch.NewTable(set.Webhooks...)
	require.NoError(t, err)
	spec := review.Spec{Namespace: namespace, Name: "x", User: "dev", Operation: target.Create}
	spec.Target, err = target.Parse(to)
	require.NoError(t, err)
	spec.Object, err = yaml.YAMLToJSON([]byte(object))
	require.NoError(t, err)
	if spec.Target.Subresource != "" {
		spec.Operation, spec.OldObject = target.Update, []byte(`{"metadata":{"labels":{"owner":"a"}}}`)
	}
	for _, webhook := range set.Webhooks {
		req, err := review.New(spec)
		require.NoError(t, err)
		result, err := apiserver.Model{Table: table}.Review(t.Context(), dispatch.Validate, webhook.Name, req, dispatch.Options{})
		require.NoError(t, err)
		for _, f := range result.Findings {
			all = append(all, fmt.Sprintf("%s %s/%s: %s", f.Action, webhook.Name, f.Rule, f.Field))
		}
	}
	return all
}

func loadQuietly(t *testing.T, files ...policy.File) *policy.Set {
	t.Helper()
	set, err := policy.Compile(files)
	require.NoError(t, err)
	require.Empty(t, set.Warnings)
	return set
}

func TestATeamsExceptionHoldsOnlyInItsNamespaces(t *testing.T) {
	const own, prod = "deny default/owner: metadata.labels.owner", "deny prod/owner: metadata.labels.owner"
	files := []policy.File{teamFile("shop, cart", `rules: [owner], namespaces: ["*"]`), platformFile()}
	for range 2 {
		set := loadQuietly(t, files...)
		assert.Empty(t, findings(t, set, "ConfigMap", "shop", "{}"))
		assert.Empty(t, findings(t, set, "ConfigMap", "cart", "{}"))
		assert.Equal(t, []string{own, prod}, findings(t, set, "ConfigMap", "shop-2", "{metadata: {namespace: shop}}"))
		assert.Equal(t, []string{own}, findings(t, set, "ClusterRole", "", "{metadata: {namespace: shop}}"))
		assert.Equal(t, []string{own}, findings(t, set, "Namespace", "shop", "{metadata: {name: shop}}"))
		assert.Equal(t, []string{own}, findings(t, set, "Namespace/finalize", "shop", "{metadata: {name: shop}}"))
		slices.Reverse(files)
	}
}

func TestATeamsExceptionLiftsOnlyWhatItNames(t *testing.T) {
	const pod = `{spec: {hostPID: true, volumes: [{name: a, hostPath: {path: /proc}}, {name: b, hostPath: {path: /}}],
		containers: [{name: app, image: app}, {name: agent, image: agent}]}}`
	const (
		app, agent  = "deny default/digests: spec.containers[name=app].image", "deny default/digests: spec.containers[name=agent].image"
		proc, root  = "deny default/no-host-path: spec.volumes[name=a].hostPath", "deny default/no-host-path: spec.volumes[name=b].hostPath"
		pid         = "deny prod/pod-security: spec.hostPID"
		path, other = "deny prod/pod-security: spec.volumes[name=a].hostPath", "deny prod/pod-security: spec.volumes[name=b].hostPath"
	)
	for exception, want := range map[string][]string{
		`rules: [digests], containers: [agent]`:                                      {app, proc, root, pid, path, other},
		`rules: [default/digests, prod/pod-security]`:                                {proc, root},
		`rules: [no-host-path], where: [{path: $item.hostPath.path, equals: /proc}]`: {app, agent, root, pid, path, other},
		`rules: [pod-security], controls: [hostPathVolumes]`:                         {app, agent, proc, root, pid},
		`rules: [pod-security], controls: [hostNamespaces], action: warn`:            {app, agent, proc, root, "warn prod/pod-security: spec.hostPID", path, other},
		`rules: [digests], labels: {app: other}`:                                     {app, agent, proc, root, pid, path, other},
		`rules: [digests], namespaces: [shop]`:                                       {app, agent, proc, root, pid, path, other},
	} {
		set := loadQuietly(t, platformFile(), teamFile("monitoring, shop", exception))
		assert.Equal(t, want, findings(t, set, "Pod", "monitoring", pod), exception)
	}
	set := loadQuietly(t, platformFile(), teamFile("shop", "rules: [prod/owner]"))
	assert.Equal(t, []string{"deny default/owner: metadata.labels.owner"}, findings(t, set, "ConfigMap", "shop", "{}"))

	set, err := policy.Compile([]policy.File{platformFile(), teamFile("shop", "rules: [owner], until: 2020-01-01")})
	require.NoError(t, err)
	assert.Len(t, findings(t, set, "ConfigMap", "shop", "{}"), 2, "an exception that has ended")
}

func TestATeamsExceptionDoesNotChangeWhatIsRegistered(t *testing.T) {
	registered := func(files ...policy.File) (all []string) {
		for _, webhook := range loadQuietly(t, files...).Webhooks {
			for _, route := range webhook.Routes {
				all = append(all, fmt.Sprint(route.Name, route.Targets, route.WatchedDoors))
			}
		}
		return all
	}
	team := teamFile("shop", `rules: [digests], labels: {app: a}, where: [{path: $container.resources.limits.cpu, max: 1}]`)
	assert.Equal(t, registered(platformFile()), registered(platformFile(), team))
}

func TestFortyTeamsFilesLoadAsOnePolicyWould(t *testing.T) {
	const rule = header + "rules:\n- name: owner\n  match: {kinds: [ConfigMap]}\n  require: [{path: metadata.labels.owner, present: true}]\n"
	files, inline := []policy.File{}, rule+"  except:\n"
	for i := range 40 {
		exception := fmt.Sprintf("labels: {app: app-%d}", i) + strings.Repeat(", action: warn", i%2)
		files = append(files, teamFile(fmt.Sprintf("team-%d, shared", i), "rules: [owner], "+exception))
		inline += fmt.Sprintf("  - {namespaces: [team-%d, shared], %s}\n", i, exception)
	}
	apart := loadQuietly(t, slices.Insert(files, 20, policy.File{Name: "p.yaml", Data: []byte(rule)})...)
	together := loadQuietly(t, policy.File{Name: "p.yaml", Data: []byte(inline)})
	require.Len(t, apart.Webhooks, 1)
	outcomes := map[string]int{}
	for i := range 40 {
		for _, namespace := range []string{fmt.Sprint("team-", i), fmt.Sprint("team-", i+1), "shared"} {
			object := fmt.Sprintf("{metadata: {labels: {app: app-%d}}}", i)
			got := findings(t, apart, "ConfigMap", namespace, object)
			assert.Equal(t, findings(t, together, "ConfigMap", namespace, object), got)
			action, _, _ := strings.Cut(strings.Join(got, ""), " ")
			outcomes[action]++
		}
	}
	assert.Equal(t, map[string]int{"": 40, "warn": 40, "deny": 40}, outcomes)
}

func TestATeamsExceptionThatDoesNothingIsWarnedOf(t *testing.T) {
	for exception, want := range map[string]string{
		`rules: [digest]`:                               `this exception exempts nothing from "digest", since there is no such rule: did you mean "digests"?`,
		`rules: [prod/digests]`:                         `exempts nothing from "prod/digests", since there is no such rule`,
		`rules: [nodes]`:                                "exempts nothing from nodes, since that rule is only about cluster-scoped objects",
		`rules: [frozen]`:                               "exempts nothing from frozen, since that rule's match.namespaces leaves these namespaces out",
		`rules: [owner], namespaces: [other]`:           "can only narrow the namespaces at the top",
		`rules: [owner], kinds: [Secret]`:               "that rule is about other kinds",
		`rules: [owner], kinds: [ConfigMap, Namespace]`: "never exempts a Namespace, which is cluster-scoped",
		`rules: [owner], containers: [a]`:               "that rule does not go container by container",
		`rules: [owner], until: 2020-01-01`:             "ended on 2020-01-01",
		`rules: [digests], controls: [hostPorts]`:       "exempts nothing from digests, since controls is only for podSecurity",
		`rules: [pod-security], controls: [runAsUser]`:  "runAsUser exempts nothing, since the level baseline has no such control",
		`rules: [digests], names: [web]`:                "names will not select a workload's Pods",
		`rules: [replicas], labels: {a: b}`:             "rule replicas: its exception does not apply to Deployment/scale",

		`rules: [digests], operations: [DELETE]`:                                         "that rule is about other operations",
		`rules: [pod-security], controls: [privileged, hostNamespaces], containers: [a]`: "hostNamespaces exempts nothing, since it is about the whole pod",
		`rules: [digests], where: [{path: $item.name, equals: a}]`:                       "that rule has no each",
		`rules: [digests], where: [{path: $lookup.a, present: true}]`:                    "that rule has no such look-up",
		`rules: [digests], where: [{path: $pod.spec.hostNetwrk, equals: true}]`:          `did you mean "hostNetwork"?`,
	} {
		set, err := policy.Compile([]policy.File{teamFile("monitoring", exception), platformFile()})
		require.NoError(t, err, exception)
		require.Len(t, set.Warnings, 1, exception)
		assert.True(t, strings.HasPrefix(set.Warnings[0], "team.yaml:5: "), set.Warnings[0])
		assert.Contains(t, set.Warnings[0], want)
	}
	set, err := policy.Compile([]policy.File{teamFile("kube-system", "rules: [digests]"), platformFile()})
	require.NoError(t, err)
	assert.Contains(t, strings.Join(set.Warnings, ""), "that rule's policy leaves these namespaces out already")
	loadQuietly(t, platformFile(), teamFile("bank", "rules: [frozen]")) // one of the two rules of that name is enough
}

func TestErrorsInAnExceptionsDocument(t *testing.T) {
	const shop = exceptionsHeader + "namespaces: [shop]\n"
	for text, want := range map[string]string{
		exceptionsHeader + "except: []":                       "p.yaml:1: namespaces is missing",
		exceptionsHeader + "namespaces: []\nexcept: []":       "p.yaml:3: namespaces is empty",
		exceptionsHeader + "namespaces: [shop-*]\nexcept: []": `p.yaml:3: "shop-*" is not a namespace's name`,
		exceptionsHeader + "namespaces: ['']\nexcept: []":     `p.yaml:3: "" is not a namespace's name`,
		shop: "p.yaml:1: except is missing",
		shop + "except:\n- rules: [a]\n  reason: #12":                     "p.yaml:6: reason has no value: give it text, in quotes if it starts with #",
		shop + "except: [{reason: x}]":                                    "p.yaml:4: rules is missing",
		shop + "except: [{rules: ['*']}]":                                 "p.yaml:4: rules takes no pattern",
		shop + "except: []\nrules: []":                                    `p.yaml:5: unknown key "rules"`,
		shop + "except: []":                                               "p.yaml: there is no policy in it; exceptions need the rules that they name",
		shop + "except: [{rules: [a], controls: [hostPort]}]":             `p.yaml:4: controls cannot be "hostPort": did you mean "hostPorts"?`,
		strings.Replace(shop, "Exceptions", "Exception", 1):               `p.yaml:2: kind cannot be "Exception": did you mean "Exceptions"?`,
		oneRule("deny: x, match: {kinds: [Pod]}, except: [{rules: [r]}]"): `p.yaml:4: rule r: unknown key "rules"`,
	} {
		_, err := compile(text)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "\n", "one mistake is one error")
	}
}

// FuzzExceptions wants a team's file to be refused, or else to change no reply in another namespace.
func FuzzExceptions(f *testing.F) {
	for _, seed := range []string{
		`rules: [digests, default/replicas, prod/pod-security, fill]`,
		`rules: [digests], namespaces: ["*"], images: ["*"], action: warn, until: 2099-01-01, reason: x`,
		`rules: [pod-security], controls: [runAsNonRoot], kinds: [Pod, "*"], operations: [CREATE], labels: {"a*": "*"}`,
		`rules: [no-host-path], where: [{anyOf: [{path: $item.name, like: ["${{ metadata.name }}*"]}, {not: {path: $old.spec, present: true}}]}]`,
		`rules: [replicas, fill], where: [{path: $container.resources.limits.cpu, below: 1}, {path: $namespace.metadata.labels, count: {min: 1}}]`,
	} {
		f.Add(seed)
	}
	platform := []policy.File{platformFile(), {Name: "more.yaml", Data: []byte(header +
		"name: more\nrules: [{name: fill, defaultResources: {limits: {cpu: 1}}}, {name: pod-security, podSecurity: restricted}]")}}
	alone, err := policy.Compile(platform)
	require.NoError(f, err)
	samples := map[string]string{}
	for _, name := range []string{"pod-create-small", "deployment-scale", "pod-ephemeralcontainers"} {
		samples[name], err = answers(f, alone, name)
		require.NoError(f, err)
	}
	f.Fuzz(func(t *testing.T, exception string) {
		if strings.ContainsAny(exception, "\r\n\u0085\u2028\u2029") {
			return // it could start another document
		}
		set, err := policy.Compile(append(slices.Clip(platform), teamFile("elsewhere", exception)))
		if err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "team.yaml"), err.Error())
			return
		}
		for name, want := range samples {
			got, err := answers(t, set, name)
			require.NoError(t, err)
			require.Equal(t, want, got, name)
		}
		findings(t, set, "Deployment", "elsewhere", "{spec: {replicas: 9, template: {spec: {volumes: [{name: a, hostPath: {}}], containers: [{name: a, image: a}]}}}}")
	})
}
