package source_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/importtest"
	"github.com/usher/usher/importer/internal/source"
)

func read(t *testing.T, spec string, read func(spec *source.Node)) string {
	why := importtest.Objects(t, "apiVersion: example.com/v1\nkind: Thing\nspec:\n"+spec)[0].Read(func(top *source.Node) { read(top.Get("spec")) })
	if why == nil {
		return ""
	}
	return fmt.Sprintf("%d: %v", why.Line, why)
}

func TestWhatIsNotConsumedRefuses(t *testing.T) {
	const unknown = "a key is not known to the importer: "
	for spec, want := range map[string]string{
		"  a: x\n  note: {any: [thing]}\n  list: [{b: 1}]": "",
		"  a: null":                          "",
		"  a: x\n  z: null":                  "5: " + unknown + "spec.z",
		"  list:\n  - b: 1\n  - c: {}":       "6: " + unknown + "spec.list[1].c",
		"  seen: true":                       "4: " + unknown + "spec.seen",
		"  seen: [1]":                        "4: " + unknown + "spec.seen[0]",
		"  note: &n {c: 1}\n  list: [*n]":    "4: " + unknown + "spec.list[0].c",
		"  a: 1":                             "4: a value is missing or has the wrong form: spec.a must be text",
		"  list: [{b: 9223372036854775808}]": `4: a value is missing or has the wrong form: spec.list[0].b: strconv.ParseInt: parsing "9223372036854775808": value out of range`,
	} {
		assert.Equal(t, want, read(t, spec, func(spec *source.Node) {
			spec.Harmless("note")
			spec.Get("a").Text()
			spec.Get("seen").Exists()
			spec.Peek().Get("z").Take()
			for _, item := range spec.Get("list").Items() {
				item.Get("b").Int()
			}
		}), spec)
	}
}

func TestARuleIsRefusedAlone(t *testing.T) {
	var refusals []*source.Refusal
	assert.Empty(t, read(t, "- {a: yes}\n- {a: yes, b: 1}", func(spec *source.Node) {
		for _, item := range spec.Items() {
			refusals = append(refusals, item.Read(func(rule *source.Node) { assert.True(t, rule.Get("a").Bool()) }))
		}
	}))
	require.Nil(t, refusals[0])
	assert.Equal(t, "spec[1].b", refusals[1].Detail)
}

func TestTheFirstRefusalStands(t *testing.T) {
	assert.Equal(t, "4: it is odd: spec.a", read(t, "  a: 1\n  b: 2", func(spec *source.Node) {
		spec.Refuse(nil)
		spec.Get("a").Refuse(fmt.Errorf("within: %w", source.Because("it is odd", source.Keep)))
		spec.Get("b").Refuse(errors.New("later"))
	}))
}
