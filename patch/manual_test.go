package patch_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/admissiontest"
	"github.com/usher/usher/patch"
)

func nameRoutes(_ context.Context, r *admission.Request[patch.Document]) error {
	r.Object.Remove("metadata", "annotations", "example.com/legacy")
	for i, route := range r.Object.Get("spec", "routes").Items() {
		host := route.Get("host").Text()
		if host == "" {
			r.Deny("spec.routes", "item %d has no host", i)
		} else if !route.Get("name").HasValue() {
			if err := route.Set(strings.ReplaceAll(host, ".", "-"), "name"); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestTheManualsHandlerWorks(t *testing.T) {
	mux := admission.NewMux()
	admission.Mutate(mux, "name-routes", nameRoutes, "example.com/v1/Gateway")
	admit := func(object string) *admissiontest.Result {
		return admissiontest.Admit(t, mux, admissiontest.Request{Target: "example.com/v1/Gateway", Object: object})
	}

	result := admit("{metadata: {annotations: {example.com/legacy: x, b: c}}, spec: {routes: [{host: a.io, weight: 2}, {host: b.io, name: own}]}}")
	assert.JSONEq(t, `{"metadata": {"annotations": {"b": "c"}},
		"spec": {"routes": [{"host": "a.io", "weight": 2, "name": "a-io"}, {"host": "b.io", "name": "own"}]}}`, string(result.Object))
	assert.Contains(t, admit("spec: {routes: [7]}").Message, "item 0 has no host")
	assert.Empty(t, admit("spec: {}").Patch)
}

func TestTheManualShowsAllThatIsExported(t *testing.T) {
	reference, err := exec.Command("go", "doc", "-all", ".").Output()
	require.NoError(t, err)
	names := regexp.MustCompile(`(?m)^(?:type |func (?:\(.*?\) )?|\t)([A-Z]\w*)`).FindAllStringSubmatch(string(reference), -1)
	require.Greater(t, len(names), 20)
	manual, err := os.ReadFile("../docs/go/untyped.md")
	require.NoError(t, err)
	for _, name := range names {
		assert.Regexp(t, "`(patch\\.)?"+name[1]+"[`(]", string(manual))
	}
}
