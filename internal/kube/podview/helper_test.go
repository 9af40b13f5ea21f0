package podview_test

import (
	"cmp"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A guarded is one edit of one request. Objects are YAML.
type guarded struct {
	// to is a target, by default Pod. The operation is UPDATE if there is an old object.
	to, object, old string
	user            string
	groups          []string
	// edit is written over the object: objects are merged, as are list items by position. Null removes.
	edit   string
	option func(podview.Guard) podview.Guard
	// want is the object after the patch, or empty if the edit must be dropped.
	want string
}

func toJSON(t testing.TB, text string) []byte {
	t.Helper()
	if text == "" {
		return nil
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err, text)
	return data
}

func (c guarded) request(t testing.TB) *review.Request {
	t.Helper()
	to, err := target.Parse(cmp.Or(c.to, "Pod"))
	require.NoError(t, err)
	spec := review.Spec{Target: to, Operation: target.Create, User: c.user, Groups: c.groups, Object: toJSON(t, c.object), OldObject: toJSON(t, c.old)}
	if c.old != "" {
		spec.Operation = target.Update
	}
	req, err := review.New(spec)
	require.NoError(t, err)
	return req
}

func overlay(t testing.TB, onto, edit *patch.Document) {
	if !edit.IsCollection() || onto.Kind() != edit.Kind() {
		require.NoError(t, onto.Set(edit))
	}
	for name, member := range edit.Members() {
		switch {
		case !member.HasValue():
			onto.Remove(name)
		case onto.Get(name) == nil:
			require.NoError(t, onto.Set(member, name))
		default:
			overlay(t, onto.Get(name), member)
		}
	}
	for i, item := range edit.Items() {
		if i < onto.Len() {
			overlay(t, onto.Index(i), item)
		} else {
			require.NoError(t, onto.Append(item))
		}
	}
}

func (c guarded) run(t *testing.T) {
	req := c.request(t)
	guard := podview.GuardFor(req)
	if c.option != nil {
		guard = c.option(guard)
	}
	edit, err := patch.Parse(toJSON(t, c.edit))
	require.NoError(t, err)
	apply := func() int {
		require.NoError(t, guard.Edit(req.Object, func(draft *patch.Document) error {
			overlay(t, draft, edit)
			return nil
		}))
		return req.Object.Edits()
	}
	edits := apply()
	assert.Equal(t, edits, apply(), "the same edit again is no edit")
	if c.want == "" {
		assert.Empty(t, string(req.Object.Patch()))
		return
	}
	operations, err := jsonpatch.DecodePatch(req.Object.Patch())
	require.NoError(t, err, "there should be a patch")
	patched, err := operations.Apply(toJSON(t, c.object))
	require.NoError(t, err)
	assert.JSONEq(t, string(toJSON(t, c.want)), string(patched))
}

func runAll(t *testing.T, cases map[string]guarded) {
	for name, c := range cases {
		t.Run(name, c.run)
	}
}

func spec(fields string) string { return "{spec: {" + fields + "}}" }

// app is the spec's one container, with further fields.
func app(fields string) string { return "containers: [{name: a, " + fields + "}]" }

func inTemplate(pod string) string { return spec("template: " + pod) }

func resources(fields string) string { return app("resources: {" + fields + "}") }
