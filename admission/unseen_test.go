package admission_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamldoc"
)

// asJSON takes YAML, which spares the tables their quotes.
func asJSON(t *testing.T, text string) string {
	t.Helper()
	root, err := yamldoc.NewDecoder(strings.NewReader(text), yamldoc.Limits{}).Next()
	require.NoError(t, err)
	data, err := yamldoc.JSON(root)
	require.NoError(t, err)
	return string(data)
}

// An entry lacks the fields id and extra.
type entry struct {
	Name     string `json:"name,omitempty"`
	Host     string `json:"host,omitempty"`
	Path     string `json:"path,omitempty"`
	Weight   *int   `json:"weight,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
	Backend  *struct {
		Port int `json:"port"`
	} `json:"backend,omitempty"`
}

func TestUnseenFieldsStayWithTheirItem(t *testing.T) {
	const unclear = ""
	for name, c := range map[string]struct{ sent, edited, want string }{
		"a suffix, and a new item": {
			`[{host: shop, id: 1}]`, `[{host: shop.example.com}, {host: extra.example.com}]`, `[{host: shop.example.com, id: 1}, {host: extra.example.com}]`,
		},
		"a suffix, and a new item that has the old text too": {
			`[{host: shop, id: 1}]`, `[{host: shop.example.com}, {host: www.shop}]`, `[{host: shop.example.com, id: 1}, {host: www.shop}]`,
		},
		"a suffix, and a new item in front": {
			`[{host: shop, id: 1}]`, `[{host: extra}, {host: shop2}]`, `[{host: extra}, {host: shop2, id: 1}]`,
		},
		"another domain, and a new item": {
			`[{host: shop.old.com, id: 1}]`, `[{host: shop.new.com}, {host: status}]`, `[{host: shop.new.com, id: 1}, {host: status}]`,
		},
		"two mounts of a volume get a prefix, and a third is new": {
			`[{name: v, path: /a, id: 1}, {name: v, path: /a/b, id: 2}]`, `[{name: v, path: /x/a}, {name: v, path: /x/a/b}, {name: v, path: /x/c}]`,
			`[{name: v, path: /x/a, id: 1}, {name: v, path: /x/a/b, id: 2}, {name: v, path: /x/c}]`,
		},
		"a name gets a prefix":     {`[{name: web, id: 1}]`, `[{name: http-web}]`, `[{name: http-web, id: 1}]`},
		"other numbers, in place":  {`[{weight: 100, id: 1}, {weight: 0, id: 2}]`, `[{weight: 90}, {weight: 10}]`, `[{weight: 90, id: 1}, {weight: 10, id: 2}]`},
		"a new item before a root": {`[{path: /, id: 1}]`, `[{path: /health}, {path: /}]`, `[{path: /health}, {path: /, id: 1}]`},
		"weights are swapped beside their hosts": {
			`[{host: a, weight: 100, id: 1}, {host: b, weight: 0, id: 2}]`, `[{host: a, weight: 0}, {host: b, weight: 100}]`,
			`[{host: a, weight: 0, id: 1}, {host: b, weight: 100, id: 2}]`,
		},
		"one item goes and an unlike one comes": {
			`[{name: logs, host: a, id: 1}, {name: data, id: 2}]`, `[{name: data}, {name: tmp, host: b}]`, `[{name: data, id: 2}, {name: tmp, host: b}]`,
		},
		"every reading gives the same":    {`[{weight: 1, id: 7}, {weight: 0, id: 7}]`, `[{weight: 0}, {weight: 1}]`, `[{weight: 0, id: 7}, {weight: 1, id: 7}]`},
		"one of two equal items goes":     {`[{host: a, id: 7}, {host: a, id: 7}]`, `[{host: a}]`, `[{host: a, id: 7}]`},
		"a zero that is left out is seen": {`[{weight: 1, readOnly: false}, {weight: 0}]`, `[{weight: 0}, {weight: 1}]`, `[{weight: 0}, {weight: 1, readOnly: false}]`},

		"weights are swapped":           {`[{weight: 100, id: blue}, {weight: 0, id: green}]`, `[{weight: 0}, {weight: 100}]`, unclear},
		"texts are swapped":             {`[{host: live, id: blue}, {host: idle, id: green}]`, `[{host: idle}, {host: live}]`, unclear},
		"swapped, and one is new":       {`[{weight: 100, id: blue}, {weight: 0, id: green}]`, `[{weight: 0}, {weight: 100}, {weight: 0}]`, unclear},
		"swapped, and a zero is unseen": {`[{weight: 1, extra: false}, {weight: 0}]`, `[{weight: 0}, {weight: 1}]`, unclear},
		"swapped, and unseen further in": {
			`[{backend: {port: 1, id: a}}, {backend: {port: 2, id: b}}]`, `[{backend: {port: 2}}, {backend: {port: 1}}]`, unclear,
		},
		"each number grows by one": {`[{weight: 0, id: a}, {weight: 1, id: b}]`, `[{weight: 1}, {weight: 2}]`, unclear},
		"weights are swapped and sorted": {
			`[{host: a, weight: 1, id: 1}, {host: b, weight: 2, id: 2}]`, `[{host: b, weight: 1}, {host: a, weight: 2}]`, unclear,
		},
		"names are swapped": {
			`[{name: a, path: /x, id: 1}, {name: b, path: /y, id: 2}]`, `[{name: b, path: /x}, {name: a, path: /y}]`, unclear,
		},
		"renamed, or replaced":              {`[{name: host, id: 1}]`, `[{name: tmp}]`, unclear},
		"renamed and sorted":                {`[{name: a, id: 1}, {name: m, id: 2}]`, `[{name: m}, {name: z}]`, unclear},
		"every value is replaced":           {`[{host: a, weight: 1, id: 1}]`, `[{host: b, weight: 2}]`, unclear},
		"one of two that look alike goes":   {`[{host: a, id: 1}, {host: a, id: 2}]`, `[{host: a}]`, unclear},
		"either of two could be the new":    {`[{weight: 1, id: 1}]`, `[{weight: 5}, {weight: 7}]`, unclear},
		"a suffix, and the old text is new": {`[{host: shop, id: 1}]`, `[{host: shop.example.com}, {host: shop}]`, unclear},
		"it resembles one item, and another has its word": {
			`[{host: shop.example.com, id: 1}]`, `[{host: status.example.com}, {host: shop.corp.net}]`, unclear,
		},
		"its values point two ways": {`[{host: a, weight: 1, id: 1}, {host: b, weight: 2, id: 2}]`, `[{host: a.b}]`, unclear},
	} {
		t.Run(name, func(t *testing.T) {
			mux := editing(func(o *routes[entry]) {
				o.Routes = nil
				assert.NoError(t, json.Unmarshal([]byte(asJSON(t, c.edited)), &o.Routes))
			})
			got := mutated(t, mux, asJSON(t, "routes: "+c.sent))
			if c.want == unclear {
				assert.Contains(t, got, "routes: cannot tell which item is which")
			} else {
				assert.JSONEq(t, asJSON(t, "routes: "+c.want), got)
			}
		})
	}
}

func TestItemsThatTheirTypeRespellsAreFollowed(t *testing.T) {
	mux := editing(func(o *routes[struct{ CPU, Memory resource.Quantity }]) { o.Routes = o.Routes[1:] })
	assert.JSONEq(t, asJSON(t, `routes: [{CPU: "0.25", Memory: 2.5Gi, id: 2}]`),
		mutated(t, mux, asJSON(t, `routes: [{CPU: "0.5", Memory: 1.5Gi, id: 1}, {CPU: "0.25", Memory: 2.5Gi, id: 2}]`)))
}

func TestAFailureNamesTheListTheFieldAndTheRemedyButLogsNoContents(t *testing.T) {
	var log strings.Builder
	mux := editing(func(o *struct {
		Groups []struct {
			Name string `json:"name"`
			routes[entry]
		} `json:"groups"`
	}) {
		slices.Reverse(o.Groups[0].Routes)
	})
	mux.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
	assert.Equal(t, "edit failed: groups[name=hunter2].routes: cannot tell which item is which after the edits, so the field \"id\", which the Go type lacks, "+
		"could be lost or misplaced; add the field Rest map[string]any `json:\",embed\"` to the struct that has port, or use patch.Document as the object's type\n",
		mutated(t, mux, asJSON(t, `groups: [{name: hunter2, routes: [{backend: {port: 1, id: a}}, {backend: {port: 2}}]}]`)))
	assert.Contains(t, log.String(), "admission.unclearItemError")
	assert.NotContains(t, log.String(), "hunter2")
}

func TestAnUnclearEditDoesNotKeepAnObjectFromBeingDeleted(t *testing.T) {
	mux := editing(func(o *routes[entry]) { slices.Reverse(o.Routes) })
	update := func(metadata string) string {
		const list = `, routes: [{weight: 1, id: a}, {weight: 2, id: b}]}`
		return string(review.Spec{
			Target: target.Of("v1", "Pod"), Operation: target.Update,
			Object: []byte(asJSON(t, "{metadata: "+metadata+list)), OldObject: []byte(asJSON(t, "{metadata: {name: a, finalizers: [x]}"+list)),
		}.Encode())
	}
	response, _ := post(t, mux, "/mutate", update("{name: a}"))
	assert.True(t, response.Allowed)
	assert.Nil(t, response.Patch)
	assert.Contains(t, send(mux, "/mutate", update("{name: a, labels: {a: b}}")).Body.String(), "cannot tell")
}

func TestAValueThatMovesElsewhereDoesNotLoseUnseenFieldsUnnoticed(t *testing.T) {
	toFront := editing(func(p *corev1.Pod) {
		p.Spec.InitContainers, p.Spec.Containers = append(p.Spec.InitContainers, p.Spec.Containers[1]), p.Spec.Containers[:1]
	})
	assert.Regexp(t, `spec.containers: cannot tell .* "future".* build with a newer k8s.io/api`,
		mutated(t, toFront, asJSON(t, `spec: {containers: [{name: app}, {name: proxy, future: 1}]}`)))
	assert.JSONEq(t, asJSON(t, `spec: {containers: [{name: app, future: 1}], initContainers: [{name: proxy, resources: {}}]}`),
		mutated(t, toFront, asJSON(t, `spec: {containers: [{name: app, future: 1}, {name: proxy}]}`)))

	rekey := editing(func(o *map[string]entry) { *o = map[string]entry{"new": (*o)["old"]} })
	assert.Contains(t, mutated(t, rekey, asJSON(t, `old: {weight: 3, id: 1}`)), "old: cannot tell where it went")

	type listeners struct {
		Listeners []struct {
			Hostname string `json:"hostname"`
		} `json:"listeners"`
	}
	moved := oneWay(func(from *routes[entry], to *listeners) {
		to.Listeners = slices.Grow(to.Listeners, 1)[:1]
		to.Listeners[0].Hostname = from.Routes[0].Host
	})
	assert.Contains(t, converted(t, moved, "v2", asJSON(t, `{apiVersion: example.com/v1, kind: Box, routes: [{host: a, id: 1}]}`)), "routes: cannot tell")
}

func TestAConversionThatReshapesAStructDoesNotLoseUnseenFieldsUnnoticed(t *testing.T) {
	type port struct {
		Port int `json:"port"`
	}
	type named struct {
		Name string `json:"name"`
		Port int    `json:"port"`
	}
	type shapes struct {
		One   *port           `json:"one,omitempty"`
		Map   map[string]port `json:"map,omitempty"`
		List  []named         `json:"list,omitempty"`
		Ports []port          `json:"ports,omitempty"`
	}
	for name, c := range map[string]struct {
		sent, where string
		reshaped    shapes
	}{
		"one becomes a list":   {`one: {port: 1%s}`, "one", shapes{List: []named{{"default", 1}}}},
		"a map becomes a list": {`map: {a: {port: 1%s}}`, "map", shapes{List: []named{{"a", 1}}}},
		"a list becomes a map": {`list: [{name: a, port: 1%s}]`, "list", shapes{Map: map[string]port{"a": {1}}}},
		"other values":         {`ports: [{port: 1%s}]`, "ports", shapes{List: []named{{"a", 8001}}}},
	} {
		t.Run(name, func(t *testing.T) {
			mux := oneWay(func(_, to *shapes) { *to = c.reshaped })
			with := func(unseen string) string {
				return converted(t, mux, "v2", asJSON(t, "apiVersion: example.com/v1\nkind: Box\n"+fmt.Sprintf(c.sent, unseen)))
			}
			assert.Regexp(t, c.where+`: cannot tell .* "id"`, with(", id: 7"))
			want, err := json.Marshal(c.reshaped)
			require.NoError(t, err)
			assert.JSONEq(t, `[{"apiVersion": "example.com/v2", "kind": "Box", `+string(want[1:])+`]`, with(""))
		})
	}
	filter := oneWay(func(from, to *shapes) { to.List, to.One = from.List[1:], &port{3} })
	assert.JSONEq(t, asJSON(t, `[{apiVersion: example.com/v2, kind: Box, list: [{name: b, port: 2, id: 2}], one: {port: 3}}]`),
		converted(t, filter, "v2", asJSON(t, `{apiVersion: example.com/v1, kind: Box, list: [{name: a, port: 1, id: 1}, {name: b, port: 2, id: 2}]}`)))

	drop := oneWay(func(_ *struct {
		One any `json:"one"`
	}, to *shapes) {
		to.Ports = []port{{2}}
	})
	assert.JSONEq(t, asJSON(t, `[{apiVersion: example.com/v2, kind: Box, ports: [{port: 2}]}]`),
		converted(t, drop, "v2", asJSON(t, `{apiVersion: example.com/v1, kind: Box, one: {port: 1, id: 7}}`)))

	replace := editing(func(o *shapes) { o.One, o.List = nil, []named{{"a", 2}} })
	assert.JSONEq(t, asJSON(t, `list: [{name: a, port: 2}]`), mutated(t, replace, asJSON(t, `one: {port: 1, id: 7}`)))
}

func TestAListThatItsTypeWritesWholeDoesNotLoseUnseenFieldsUnnoticed(t *testing.T) {
	mux := editing(func(o *struct {
		Hosts summary `json:"hosts"`
	}) {
		o.Hosts = append(o.Hosts, entry{Host: "NEW"})
	})
	assert.Contains(t, mutated(t, mux, asJSON(t, `hosts: [{weight: 1, id: 1}, {weight: 2, id: 2}]`)), "hosts: cannot tell")

	mux = editing(func(o *struct {
		Hosts foldedHosts `json:"hosts"`
	}) {
		o.Hosts = o.Hosts[1:]
	})
	assert.JSONEq(t, asJSON(t, `hosts: [{host: b}]`), mutated(t, mux, asJSON(t, `hosts: [{host: a}, {host: A}, {host: b}]`)))
	assert.Contains(t, mutated(t, mux, asJSON(t, `hosts: [{host: a}, {host: A}, {host: b, id: 1}]`)), "hosts: cannot tell")
}

// foldedHosts drops a host that repeats the one before it, in whatever case.
type foldedHosts []entry

func (f *foldedHosts) UnmarshalJSON(text []byte) error {
	err := json.Unmarshal(text, (*[]entry)(f))
	*f = slices.CompactFunc(*f, func(a, b entry) bool { return strings.EqualFold(a.Host, b.Host) })
	return err
}

// summary reads any list as one item, which has nothing in common with what was sent.
type summary []entry

func (u *summary) UnmarshalJSON([]byte) error {
	*u = summary{{Host: "ALL", Path: "/"}}
	return nil
}

func TestAConversionThatRenumbersItemsFailsOrCarriesTheRest(t *testing.T) {
	type bare struct {
		Index int `json:"index"`
	}
	type carrying struct {
		Index int            `json:"index"`
		Rest  map[string]any `json:",embed"` //nolint:staticcheck // it does not know the option
	}
	const object = `{"apiVersion":"example.com/v1","kind":"Box","routes":[{"name":"a","index":0},{"name":"b","index":1,"serial":9223372036854775807}]}`
	assert.Regexp(t, `routes: cannot tell which item is which .* to admission_test.bare and to its counterpart in the other version, and copy it`,
		converted(t, oneWay(func(from, to *routes[bare]) {
			for _, item := range from.Routes {
				to.Routes = append(to.Routes, bare{item.Index + 1})
			}
		}), "v2", object))
	got := converted(t, oneWay(func(from, to *routes[carrying]) {
		for _, item := range from.Routes {
			to.Routes = append(to.Routes, carrying{item.Index + 1, item.Rest})
		}
	}), "v2", object)
	assert.Equal(t, `[{"apiVersion":"example.com/v2","kind":"Box","routes":[{"name":"a","index":1},{"name":"b","index":2,"serial":9223372036854775807}]}]`, got)
}

// The field future is one that a newer cluster has. A twin pod has its value in a field that the type does see.
func TestPropertyOrdinaryEditsOfAPodFromANewerClusterNeverFail(t *testing.T) {
	each := func(p *corev1.Pod, edit func(*corev1.Container)) {
		for i := range p.Spec.Containers {
			edit(&p.Spec.Containers[i])
		}
	}
	edits := []func(*corev1.Pod){
		func(p *corev1.Pod) { each(p, func(c *corev1.Container) { c.Image = "mirror/other:2" }) },
		func(p *corev1.Pod) {
			p.Spec.Containers = slices.Insert(p.Spec.Containers, 0, corev1.Container{Name: "sidecar", Image: "proxy:1"})
		},
		func(p *corev1.Pod) {
			each(p, func(c *corev1.Container) { c.Env = append(c.Env, corev1.EnvVar{Name: "ADDED", Value: "1"}) })
		},
		func(p *corev1.Pod) {
			each(p, func(c *corev1.Container) {
				c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "data", MountPath: "/added"})
			})
		},
		func(p *corev1.Pod) {
			each(p, func(c *corev1.Container) {
				for i := range c.VolumeMounts {
					c.VolumeMounts[i].ReadOnly = true
				}
			})
		},
		func(p *corev1.Pod) {
			p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: "added", Operator: "Exists"})
		},
		func(p *corev1.Pod) {
			slices.SortFunc(p.Spec.Containers, func(a, b corev1.Container) int { return cmp.Compare(a.Name, b.Name) })
			slices.SortFunc(p.Spec.Tolerations, func(a, b corev1.Toleration) int { return cmp.Compare(a.Key, b.Key) })
			each(p, func(c *corev1.Container) {
				slices.SortFunc(c.Env, func(a, b corev1.EnvVar) int { return cmp.Compare(a.Name, b.Name) })
				slices.SortFunc(c.Ports, func(a, b corev1.ContainerPort) int { return cmp.Compare(a.ContainerPort, b.ContainerPort) })
				slices.SortFunc(c.VolumeMounts, func(a, b corev1.VolumeMount) int { return cmp.Compare(a.MountPath, b.MountPath) })
			})
		},
	}
	unknown := strings.NewReplacer(`"workingDir"`, `"future"`, `"subPathExpr"`, `"future"`, `"hostIP"`, `"future"`, `"effect"`, `"future"`)
	text := func(p *corev1.Pod) string {
		data, err := json.Marshal(p)
		require.NoError(t, err)
		return unknown.Replace(string(data))
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 4))
		twin := &corev1.Pod{}
		for _, i := range random.Perm(1 + random.IntN(3)) {
			c := corev1.Container{Name: fmt.Sprint("app", i), Image: "app:1", WorkingDir: word(random)}
			for _, j := range random.Perm(random.IntN(4)) {
				c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("V", j), Value: "1"})
				c.Ports = append(c.Ports, corev1.ContainerPort{ContainerPort: int32(80 + j), Protocol: "TCP", HostIP: word(random)})
				c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "data", MountPath: "/data" + strings.Repeat("/in", j), SubPathExpr: word(random)})
			}
			twin.Spec.Containers = append(twin.Spec.Containers, c)
			twin.Spec.Tolerations = append(twin.Spec.Tolerations, corev1.Toleration{Key: fmt.Sprint("key", i), Operator: "Exists", Effect: corev1.TaintEffect(word(random))})
		}
		chosen := random.Perm(len(edits))[:1+random.IntN(len(edits))]
		edit := func(p *corev1.Pod) {
			for _, i := range chosen {
				edits[i](p)
			}
		}
		got := mutated(t, editing(edit), text(twin))
		edit(twin)
		require.JSONEq(t, text(twin), got, "seed %d: %v", seed, chosen)
	}
}

func TestALongListIsFollowedToo(t *testing.T) {
	var sent, want routes[wholeRoute]
	for i := range 2000 {
		sent.Routes = append(sent.Routes, wholeRoute{route{Host: fmt.Sprint("host", i)}, fmt.Sprint(i)})
	}
	steps := []step{{verb: "append", fresh: route{Host: "new"}}}
	want.Routes = run(slices.Clone(sent.Routes), steps)
	for i := range sent.Routes {
		want.Routes[i].Host += ".internal"
	}
	object, err := json.Marshal(sent)
	require.NoError(t, err)
	mux := editing(func(o *routes[route]) {
		for i := range o.Routes {
			o.Routes[i].Host += ".internal"
		}
		o.Routes = run(o.Routes, steps)
	})
	var got routes[wholeRoute]
	require.NoError(t, json.Unmarshal([]byte(mutated(t, mux, string(object))), &got))
	assert.Equal(t, want, got)
}
