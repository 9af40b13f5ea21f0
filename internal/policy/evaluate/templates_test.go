package evaluate_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

const (
	fleet     = "a.io/v1/Fleet"
	setsHost  = `{name: host, match: {kinds: [Fleet]}, set: [{path: $pod.spec.hostname, value: h}]}`
	appImage  = `.spec.containers[name=app].image: ` + latestTag
	tolerated = "; allowed since this update makes it no worse, but new Pods like this are refused"
)

// withFleets is a policy for a kind that has a template of its own, one in each item of a list, and one in each member of a map.
func withFleets(rules string) string {
	return "workloads: {" + fleet + `: [spec.head, 'spec.groups[*].template', 'spec.roles["*"].template']}` + "\nrules: [" + rules + "]"
}

// running is a template with one container, and further fields of its spec.
func running(tag string, fields ...string) string {
	return `{spec: {containers: [{name: app, image: "app:` + tag + `"}], ` + strings.Join(fields, ", ") + `}}`
}

func group(fields, template string) string { return "{" + fields + ", template: " + template + "}" }

func groups(all ...string) string { return "{spec: {groups: [" + strings.Join(all, ", ") + "]}}" }

func onFleets(t *testing.T, scenarios map[string]scenario) {
	for name, c := range scenarios {
		c.policy, c.rules = withFleets(c.rules), ""
		c.to += fleet
		t.Run(name, c.run)
	}
}

func TestEachTemplateIsJudgedAsItsOwnPod(t *testing.T) {
	bad, good := running("latest"), running("1")
	onFleets(t, map[string]scenario{
		"in every place": {
			rules:  noLatest,
			object: `{spec: {head: ` + bad + `, groups: [` + group("name: a", good) + `, ` + group("name: b", bad) + `], roles: {'x."y"': {template: ` + bad + `}, z: {}}}}`,
			findings: lines("deny r: spec.head"+appImage, "deny r: spec.groups[name=b].template"+appImage,
				`deny r: spec.roles["x.\"y\""].template`+appImage),
		},
		"with no template at all": {rules: noLatest, object: `{spec: {groups: [], roles: {}}}`},
		"by position where names repeat": {
			rules: noLatest, object: groups(group("name: a", good), group("name: a", bad)), findings: lines("deny r: spec.groups[1].template" + appImage),
		},
		"with the mutations that its own Pods get": {
			rules:    `{name: fill, match: {labels: {small: "yes"}}, defaultResources: {limits: {memory: 1Gi}}}, {name: r, requireResources: {limits: [memory]}}`,
			object:   groups(group("name: a", `{metadata: {labels: {small: "yes"}}, spec: {containers: [{name: app}]}}`), group("name: b", good)),
			findings: lines("deny r: spec.groups[name=b].template.spec.containers[name=app].resources.limits.memory: is not set, but must be set"),
		},
		"and excepted on its own": {
			rules:    `{name: r, requireImages: {denyTags: [latest]}, except: [{where: [{path: $pod.spec.hostname, equals: a}], action: audit}]}`,
			object:   groups(group("name: a", running("latest", "hostname: a")), group("name: b", bad)),
			findings: lines("audit r: spec.groups[name=a].template"+appImage, "deny r: spec.groups[name=b].template"+appImage),
		},
		"which a denial names": {
			rules:  `{name: r, match: {where: [{path: $pod.spec.hostPID, equals: true}]}, deny: no}`,
			object: groups(group("name: a", good), group("name: b", running("1", "hostPID: true"))), findings: lines("deny r: spec.groups[name=b].template: no"),
		},
		"on DELETE too": {
			rules: `{name: r, match: {operations: [DELETE]}, requireImages: {denyTags: [latest]}}`, to: "DELETE ",
			old: groups(group("name: a", good), group("name: b", bad)), findings: lines("deny r: spec.groups[name=b].template" + appImage),
		},
		"unless the way to it has the wrong shape": {
			rules: noLatest, object: `{spec: {groups: {a: {template: ` + bad + `}}, roles: {a: [], b: {template: text}}}}`,
			findings: lines("deny r: spec.groups: is an object, but must be a list", "deny r: spec.roles.a: is a list, but must be an object",
				`deny r: spec.roles.b.template: is "text", but must be an object`),
		},
		"a finding about the rest stands once": {
			rules:    `{name: r, match: {kinds: [Fleet]}, require: [{path: spec.owner, present: true}, {path: $pod.spec.hostPID, noneOf: [true]}]}`,
			object:   groups(group("name: a", good), group("name: b", running("1", "hostPID: true"))),
			findings: lines("deny r: spec.owner: is not set, but must be set", "deny r: spec.groups[name=b].template.spec.hostPID: "+notTrue),
		},
		"a path into a template has its type": {
			rules:  `{name: r, match: {kinds: [Fleet]}, require: [{path: "spec.groups[*].template.spec.overhead.cpu", equals: 500m}]}`,
			object: groups(group("name: a", running("1", `overhead: {cpu: "0.5"}`))),
		},
	})
}

func TestEachTemplateKeepsItsOwnOldViolations(t *testing.T) {
	bad, worse, good := running("latest"), running("latest", "hostname: new"), running("1")
	const inA, inB = "r: spec.groups[name=a].template" + appImage, "r: spec.groups[name=b].template" + appImage
	const frozen = `{name: r, match: {kinds: [Fleet]}, require: [{path: $pod.spec.hostname, immutable: true}]}`
	one, two := group("groupName: one", running("1", "hostname: one")), group("groupName: two", running("1", "hostname: two"))
	onFleets(t, map[string]scenario{
		"one changes": {
			rules: noLatest, old: groups(group("name: a", bad), group("name: b", bad)), object: groups(group("name: a", bad), group("name: b", worse)),
			findings: lines("warn "+inA+tolerated, "deny "+inB),
		},
		"one is put before it": {
			rules: noLatest, old: groups(group("name: a", bad)), object: groups(group("name: b", good), group("name: a", bad)), findings: lines("warn " + inA + tolerated),
		},
		"a copy of it is new": {
			rules: noLatest, old: groups(group("name: a", bad)), object: groups(group("name: b", bad), group("name: a", bad)), findings: lines("deny "+inB, "warn "+inA+tolerated),
		},
		"also under the same name": {
			rules: noLatest, old: groups(group("name: a", bad)), object: groups(group("name: a", bad), group("name: a", bad)),
			findings: lines("warn r: spec.groups[0].template"+appImage+tolerated, "deny r: spec.groups[1].template"+appImage),
		},
		"groups change places": {
			rules: noLatest, old: groups(group("groupName: a", bad), one), object: groups(one, group("groupName: a", bad)),
			findings: lines("warn r: spec.groups[groupName=a].template" + appImage + tolerated),
		},
		"a new template leaves old what is wrong with the rest": {
			rules: `{name: r, match: {kinds: [Fleet]}, require: [{path: spec.owner, present: true}, {path: $pod.spec.hostPID, noneOf: [true]}]}`,
			old:   groups(one), object: groups(two, one),
			findings: lines("warn r: spec.owner: is not set, but must be set; allowed since this update makes it no worse"),
		},
		"a rule that is not about pods knows which one changes": {
			rules:  `{name: r, match: {kinds: [Fleet]}, require: [{path: "spec.groups[*].template.spec.hostPID", noneOf: [true]}]}`,
			old:    groups(group("name: a", running("1", "hostPID: true")), group("name: b", running("1", "hostPID: true"))),
			object: groups(group("name: a", running("1", "hostPID: true")), group("name: b", running("2", "hostPID: true"))),
			findings: lines("warn r: spec.groups[name=a].template.spec.hostPID: "+notTrue+"; allowed since this update makes it no worse",
				"deny r: spec.groups[name=b].template.spec.hostPID: "+notTrue),
		},
		"a frozen field moves with its group": {rules: frozen, old: groups(one, two), object: groups(two, one)},
		"or go with its template": {
			rules: frozen, old: "{spec: {head: " + worse + "}}", object: groups(one),
			findings: lines(`deny r: spec.head.spec.hostname: is not set, but cannot change once set: it was "new"`),
		},
		"and cannot change there": {
			rules: frozen, old: groups(one, two), object: groups(group("groupName: two", running("1", "hostname: one")), one),
			findings: lines(`deny r: spec.groups[1].template.spec.hostname: is "one", but cannot change once set: it was "two"`),
		},
	})
}

func TestEachTemplateIsMutatedOnItsOwn(t *testing.T) {
	plain, changed, hosted := running("1"), running("2"), running("2", "hostname: h")
	const tolerates = `{name: t, match: {kinds: [Fleet]}, append: [{path: $pod.spec.tolerations, value: {key: k}}]}`
	selecting := func(name, selected, team string) string {
		return group("name: "+name+", selector: {"+selected+"}", "{metadata: {labels: {team: "+team+"}}, spec: {containers: [{name: app}]}}")
	}
	onFleets(t, map[string]scenario{
		"in every place": {
			rules:  setsHost,
			object: `{spec: {head: ` + changed + `, groups: [` + group("size: 1", changed) + `, {}], roles: {"a/b~.": {template: ` + changed + `}}}}`,
			want:   `{spec: {head: ` + hosted + `, groups: [` + group("size: 1", hosted) + `, {}], roles: {"a/b~.": {template: ` + hosted + `}}}}`,
		},
		"if the update changes it": {
			rules: setsHost, old: groups(group("name: a", plain), group("name: b", plain)),
			object: groups(group("name: c", changed), group("name: b", changed), group("name: a", plain)),
			want:   groups(group("name: c", hosted), group("name: b", hosted), group("name: a", plain)),
		},
		"also by a rule that is not about pods": {
			rules: `{name: r, match: {kinds: [Fleet]}, set: [{path: "spec.groups[*].template.spec.hostname", value: h}, {path: "spec.groups[*].size", value: 1}]}`,
			old:   groups(group("name: a", plain), group("name: b", plain)), object: groups(group("name: a", plain), group("name: b", changed)),
			want: groups(group("name: a, size: 1", plain), group("name: b, size: 1", hosted)),
		},
		"and by one that goes from one template to all": {
			rules: `{name: r, match: {kinds: [Fleet], containers: [app]}, set: [{path: "spec.groups[*].template.spec.hostname", value: h}]}`,
			old:   groups(group("name: a", plain), group("name: b", plain)), object: groups(group("name: a", plain), group("name: b", changed)),
			want: groups(group("name: a", plain), group("name: b", hosted)),
		},
		"and previewed": {
			rules: strings.Replace(setsHost, "match:", "action: warn, match:", 1), old: groups(group("name: a", plain)),
			object:   groups(group("name: a", plain), group("name: b", changed)),
			findings: lines(`warn host: spec.groups[name=b].template.spec.hostname: would be set to "h"`),
		},
		"with what cannot stand in it dropped": {
			rules:  `{name: r, match: {kinds: [Fleet]}, set: [{path: $pod.spec.hostUsers, value: false}]}`,
			object: groups(group("name: a", running("1", "hostPID: true")), group("name: b", plain)),
			want:   groups(group("name: a", running("1", "hostPID: true")), group("name: b", running("1", "hostUsers: false"))),
		},
		"even one that a later rule adds": {
			rules:  setsHost + `, {name: add, match: {kinds: [Fleet]}, append: [{path: spec.groups, key: name, value: ` + group("name: b", changed) + `}]}`,
			object: groups(group("name: a", changed)), want: groups(group("name: a", hosted), group("name: b", hosted)),
		},
		"an apply that undoes a mutation in one gets no newer mutation there": {
			rules:  tolerates + ", " + setsHost,
			old:    groups(group("name: a", running("1", "tolerations: [{key: k}]")), group("name: b", running("1", "tolerations: [{key: k}]"))),
			object: groups(group("name: b", changed), group("name: a", plain)),
			want:   groups(group("name: b", running("2", "tolerations: [{key: k}]", "hostname: h")), group("name: a", running("1", "tolerations: [{key: k}]"))),
		},
		"within its own selector": {
			rules: `{name: r, match: {kinds: [Fleet]}, set: [{path: $pod.metadata.labels.team, value: new}]}`,
			old:   groups(group("name: a, selector: {team: old}", plain)), object: groups(selecting("b", "", "old"), selecting("a", "team: old", "old")),
			want:     groups(selecting("b", "", "new"), selecting("a", "team: old", "old")),
			findings: lines("warn r: spec.groups[name=a].template.metadata.labels.team: would be changed, but the selector depends on it, so it is left as it is"),
		},
		"whose selector must not defeat a rule on Pods": {
			rules: `{name: r, set: [{path: $pod.metadata.labels.team, value: new}]}`, object: groups(selecting("a", "", "old"), selecting("b", "team: old", "old")),
			findings: lines("deny r: spec.groups[name=b].template.metadata.labels.team: would be changed, but the selector depends on it: take the label out of the selector"),
		},
	})
}

// Whatever happens to the others, a template fares as it would if it were a Deployment's.
func TestATemplateAmongOthersFaresAsADeploymentsDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(23, 1)) //nolint:gosec // the seed is the point
	pick := func(all ...string) string { return all[random.IntN(len(all))] }
	template := func() string {
		return running(pick("1", "latest"), pick("hostPID: true", "hostname: h", "hostname: x", "tolerations: [{key: k}]"))
	}
	c := scenario{policy: withFleets(noLatest + `,
  {name: t, match: {kinds: [Fleet, Deployment]}, append: [{path: $pod.spec.tolerations, value: {key: k}}]},
  {name: u, match: {kinds: [Fleet, Deployment]}, default: [{path: $pod.spec.hostUsers, value: false}]},
  {name: p, match: {where: [{path: $pod.spec.hostname, equals: x}]}, set: [{path: $pod.spec.subdomain, value: x}]},
  {name: s, require: [{path: $pod.spec.subdomain, noneOf: [x]}]}`)}
	_, table := c.compile(t)
	// admit returns the template at a path after mutation, and the findings in it.
	admit := func(to, old, object string) func(field string, steps ...string) (string, []string) {
		c := scenario{to: to, old: old}
		stored := toJSON(t, object)
		if patched, _ := c.phase(t, table, dispatch.Mutate, stored); patched != nil {
			stored = patched
		}
		_, result := c.phase(t, table, dispatch.Validate, stored)
		return func(field string, name ...string) (_ string, findings []string) {
			for _, f := range result.Findings {
				if rest, within := strings.CutPrefix(f.Field, field); within {
					findings = append(findings, fmt.Sprint(f.Action, f.Rule, rest, f.Message))
				}
			}
			holder := c.request(t, stored).Object.Get("spec")
			for _, item := range holder.Get("groups").Items() {
				if item.Get("name").Text() == name[0] {
					holder = item
				}
			}
			return string(holder.Get("template").JSON()), findings
		}
	}
	for range 60 {
		was, now := map[string]string{}, map[string]string{}
		var oldGroups, newGroups []string
		for _, i := range random.Perm(4)[:3] {
			name := fmt.Sprint("g", i)
			was[name] = template()
			oldGroups = append(oldGroups, group("name: "+name, was[name]))
		}
		for _, i := range random.Perm(4)[:3] {
			name := fmt.Sprint("g", i)
			if now[name] = pick(was[name], template()); now[name] == "" {
				now[name] = template()
			}
			newGroups = append(newGroups, group("name: "+name, now[name]))
		}
		together := admit(fleet, groups(oldGroups...), groups(newGroups...))
		for name := range now {
			old := ""
			if was[name] != "" {
				old = workload(was[name])
			}
			want, wantFindings := admit("Deployment", old, `{spec: {paused: true, template: `+now[name]+`}}`)("spec.template")
			got, findings := together("spec.groups[name="+name+"].template", name)
			require.JSONEq(t, want, got, "%s from %s to %s", name, oldGroups, newGroups)
			require.Equal(t, wantFindings, findings, "%s from %s to %s", name, oldGroups, newGroups)
		}
	}
}

// crowd has so many good groups and then the last, and further members at its top.
func crowd(size int, last, top string) string {
	var all []string
	for i := range size - 1 {
		all = append(all, fmt.Sprintf(`{"name":"g%d","template":{"spec":{"containers":[{"name":"app","image":"app:1"}]}}}`, i))
	}
	return "{" + top + "spec: {groups: [" + strings.Join(append(all, group("name: last", last)), ",") + "]}}"
}

func TestTooManyTemplatesAreAFinding(t *testing.T) {
	const tooMany = "the object is too large to be judged: it holds more than 256 pod templates"
	const picky = `{name: r, match: {where: [{path: $pod.spec.hostPID, equals: true}]}, deny: no}`
	over := func(top string) string { return crowd(podview.MaxTemplates+1, running("latest"), top) }
	onFleets(t, map[string]scenario{
		"the most are judged": {
			rules: noLatest, object: crowd(podview.MaxTemplates, running("latest"), ""), findings: lines("deny r: spec.groups[name=last].template" + appImage),
		},
		"one more is refused":               {rules: noLatest, object: over(""), findings: lines("deny r: " + tooMany)},
		"also by a mutation":                {rules: setsHost, object: over(""), findings: lines("deny host: " + tooMany)},
		"by a rule that selects the last":   {rules: picky, object: crowd(3000, running("1", "hostPID: true"), ""), findings: lines("deny r: " + tooMany)},
		"but not by one that selects none":  {rules: picky, object: over("")},
		"nor by one that only warns":        {rules: `{name: r, action: warn, requireImages: {digest: true}}`, object: over("")},
		"and a stored one can still let go": {rules: noLatest + ", " + setsHost, old: over("metadata: {finalizers: [a]}, "), object: over("metadata: {}, ")},
	})
}

func TestTheMostTemplatesTakeLittleMemory(t *testing.T) {
	c := scenario{policy: withFleets(noLatest + ", " + setsHost + `, {name: s, inject: {sidecars: [{name: s, image: "s:1"}]}}`), to: fleet}
	_, table := c.compile(t)
	object := toJSON(t, crowd(podview.MaxTemplates, running("1"), ""))
	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	patched, _ := c.phase(t, table, dispatch.Mutate, object)
	_, result := c.phase(t, table, dispatch.Validate, patched)
	runtime.ReadMemStats(&end)
	assert.Equal(t, podview.MaxTemplates, strings.Count(string(patched), `"hostname"`))
	assert.Empty(t, result.Findings)
	assert.Less(t, end.TotalAlloc-start.TotalAlloc, uint64(32<<20))
}

// counting counts the Pods that are predicted.
type counting struct {
	apiserver.Model
	pods *int
}

func (c counting) FuturePod(ctx context.Context, webhook *dispatch.Webhook, workload *review.Request, options dispatch.Options) (*patch.Document, []dispatch.Finding, error) {
	*c.pods++
	return c.Model.FuturePod(ctx, webhook, workload, options)
}

func TestPodsThatMutationsInflateAreNotAllKept(t *testing.T) {
	for padding, want := range map[int]int{1: 4, 1 << 20: 4 + 2} {
		c := scenario{to: fleet, policy: withFleets(noLatest + `, {name: s, requireImages: {denyTags: [edge]}},
  {name: pad, set: [{path: $pod.metadata.annotations.a, value: ` + strings.Repeat("a", padding) + `}]}`)}
		_, table := c.compile(t)
		predictor := counting{apiserver.Model{Table: table}, new(0)}
		c.options.Predictor = predictor
		_, result := c.phase(t, table, dispatch.Validate, toJSON(t, crowd(4, running("edge"), "")))
		assert.Equal(t, []string{"s"}, result.Rules(dispatch.Deny))
		assert.Equal(t, want, *predictor.pods, "for two rules on four templates")
	}
}

func BenchmarkTemplates(b *testing.B) {
	for _, size := range []int{4, podview.MaxTemplates} {
		for name, old := range map[string]string{"create": "", "update": crowd(size, running("2"), "")} {
			c := scenario{policy: withFleets(noLatest + ", " + setsHost), to: fleet, old: old}
			_, table := c.compile(b)
			sent := c.request(b, toJSON(b, crowd(size, running("1"), "")))
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for b.Loop() {
					c.review(b, table, dispatch.Mutate, "", sent.Clone())
					c.review(b, table, dispatch.Validate, "", sent.Clone())
				}
			})
		}
	}
}
