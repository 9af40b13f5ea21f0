package evaluate_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A thing is an object or one of its items. An empty text is absent.
type thing struct {
	A     string   `json:"a,omitempty"`
	B     string   `json:"b,omitempty"`
	Words []string `json:"words,omitempty"`
	Items []thing  `json:"items,omitempty"`
}

type verdict int

const (
	fails verdict = iota
	unknown
	passes
)

func verdictOf(holds bool) verdict {
	if holds {
		return passes
	}
	return fails
}

// A claim is a condition as YAML, and as the reference evaluator's function of what each start of a path stands for.
type claim struct {
	text string
	of   func(starts map[string]thing) verdict
}

type claimMaker struct {
	*rand.Rand
	// negated counts the nots since the nearest require or where.
	inLookup, negated bool
}

func (m claimMaker) word() string { return pickOne(m.Rand, "", "p", "p", "q", "q") }

func pickOne[T any](r *rand.Rand, all ...T) T { return all[r.IntN(len(all))] }

func (m claimMaker) thing(depth int) thing {
	t := thing{A: m.word(), B: m.word()}
	for range m.IntN(3) {
		t.Words = append(t.Words, pickOne(m.Rand, "p", "q"))
	}
	for range m.IntN(4) * min(depth, 1) {
		t.Items = append(t.Items, m.thing(depth-1))
	}
	return t
}

// start favours the innermost item. The object's start is empty.
func (m claimMaker) start(names []string) string {
	return pickOne(m.Rand, names[len(names)-1], pickOne(m.Rand, names...))
}

func pathFrom(start, field string) string { return strings.TrimPrefix(start+"."+field, ".") }

// all joins some claims as a list does.
func (m claimMaker) all(names []string, depth int, demands bool) claim {
	first, second := m.claim(names, depth, demands), m.claim(names, depth, demands)
	if m.IntN(3) > 0 {
		return first
	}
	return claim{first.text + ", " + second.text, func(s map[string]thing) verdict { return min(first.of(s), second.of(s)) }}
}

func (m claimMaker) claim(names []string, depth int, demands bool) claim {
	switch kind := m.IntN(6); {
	case depth == 0:
	case kind == 0:
		m.negated = !m.negated
		inner := m.claim(names, depth-1, demands)
		return claim{"{not: " + inner.text + "}", func(s map[string]thing) verdict { return passes - inner.of(s) }}
	case kind == 1:
		first, second := m.claim(names, depth-1, demands), m.all(names, depth-1, demands)
		return claim{"{anyOf: [" + first.text + ", {allOf: [" + second.text + "]}]}", func(s map[string]thing) verdict { return max(first.of(s), second.of(s)) }}
	case kind < 5:
		return m.overItems(names, depth-1)
	}
	return m.leaf(names, demands)
}

func (m claimMaker) overItems(names []string, depth int) claim {
	start, name := m.start(names), pickOne(m.Rand, "$it", fmt.Sprint("$n", len(names)))
	inner := append(slices.Clip(names), name)
	m.negated = false
	where := m.all(inner, depth, false)
	text := fmt.Sprintf("%s, as: %s, where: [%s]", pathFrom(start, "items"), name[1:], where.text)
	each := func(s map[string]thing, visit func(map[string]thing)) {
		for _, item := range s[start].Items {
			bound := maps.Clone(s)
			bound[name] = item
			visit(bound)
		}
	}
	if m.IntN(2) == 0 {
		required := m.all(inner, depth, true)
		return claim{"{every: " + text + ", require: [" + required.text + "]}", func(s map[string]thing) verdict {
			result := passes
			each(s, func(bound map[string]thing) { result = min(result, max(passes-where.of(bound), required.of(bound))) })
			return result
		}}
	}
	bounds := pickOne(m.Rand, [2]int{1, 9}, [2]int{1, 9}, [2]int{2, 9}, [2]int{0, 1}, [2]int{0, 0}, [2]int{1, 2})
	text += map[[2]int]string{{2, 9}: ", count: {min: 2}", {0, 1}: ", count: {max: 1}", {0, 0}: ", count: {max: 0}", {1, 2}: ", count: {min: 1, max: 2}"}[bounds]
	return claim{"{some: " + text + "}", func(s map[string]thing) verdict {
		var tally [passes + 1]int
		each(s, func(bound map[string]thing) { tally[where.of(bound)]++ })
		// It is decided if every way to decide the unknown items gives the same.
		seen := map[verdict]bool{}
		for more := range tally[unknown] + 1 {
			seen[verdictOf(bounds[0] <= tally[passes]+more && tally[passes]+more <= bounds[1])] = true
		}
		if len(seen) > 1 {
			return unknown
		}
		return verdictOf(seen[passes])
	}}
}

func (m claimMaker) leaf(names []string, demands bool) claim {
	start, from := m.start(names), pickOne(m.Rand, names...)
	switch m.IntN(4) {
	case 0:
		return claim{"{path: " + pathFrom(start, "a") + ", equals: p}", func(s map[string]thing) verdict { return verdictOf(s[start].A == "p") }}
	case 1:
		return claim{`{path: "` + pathFrom(start, "words[*]") + `", equals: p}`, func(s map[string]thing) verdict {
			if demands {
				return verdictOf(!slices.Contains(s[start].Words, "q"))
			}
			return verdictOf(slices.Contains(s[start].Words, "p"))
		}}
	}
	// In a look-up, the object's side of a reference is the request's. With no value there, it is a finding unless it is optional.
	optional := m.inLookup && from == "" || demands && m.IntN(3) == 0
	text := fmt.Sprintf(`{path: %s, equals: "${{ %s }}", optional: %t}`, pathFrom(start, "a"), pathFrom(from, "b"), optional)
	if from == "" {
		from = "request"
	}
	return claim{text, func(s map[string]thing) verdict {
		switch value, operand := s[start].A, s[from].B; {
		case optional && demands && operand == "":
			return verdictOf(!m.negated) // there is nothing to ask, with a not or without
		case optional && demands && value == "":
			return passes
		case operand == "":
			return unknown
		default:
			return verdictOf(value == operand)
		}
	}}
}

func TestPropertyNestedConditionsAgreeWithAReferenceEvaluator(t *testing.T) {
	const kinds = "kinds: [" + widget + "]"
	seen := map[string]int{}
	for seed := range uint64(400) {
		m := claimMaker{Rand: rand.New(rand.NewPCG(seed, 23))}
		required, selecting := m.all([]string{""}, 4, true), m.all([]string{""}, 4, false)
		m.inLookup = true
		sought := m.all([]string{""}, 4, false)
		c := scenario{to: widget, rules: strings.Join([]string{
			"{name: require, match: {" + kinds + "}, require: [" + required.text + "]}",
			"{name: match, deny: x, match: {" + kinds + ", where: [" + selecting.text + "]}}",
			"{name: except, deny: x, match: {" + kinds + "}, except: [{where: [" + selecting.text + "]}]}",
			"{name: lookup, match: {" + kinds + "}, lookup: {c: {kind: example.com/v1/Other, where: [" + sought.text + "]}}, require: [{path: $lookup.c, present: false}]}",
		}, ",\n")}
		_, table := c.compile(t)
		for range 12 {
			object, other := m.thing(3), m.thing(3)
			text, err := json.Marshal(object)
			require.NoError(t, err)
			otherText, err := json.Marshal(other)
			require.NoError(t, err)
			document, err := patch.Parse(otherText)
			require.NoError(t, err)
			require.NoError(t, document.Set(map[string]string{"namespace": "shop", "name": "other"}, "metadata"))
			store := lookup.NewStore(table.Needs()...) // so it has only the fields and the index that the rule asks for
			store.Add(target.Of("example.com/v1", "Other"), document)
			c.options = dispatch.Options{Cluster: store, Trace: seed%2 == 0}

			own := map[string]thing{"": object, "request": object}
			verdicts := map[string]verdict{"require": required.of(own), "match": selecting.of(own), "lookup": sought.of(map[string]thing{"": other, "request": object})}
			want := map[string]bool{
				"require": verdicts["require"] != passes, "match": verdicts["match"] == passes, "except": verdicts["match"] != passes, "lookup": verdicts["lookup"] == passes,
			}
			_, result := c.phase(t, table, dispatch.Validate, text)
			for rule, refuses := range want {
				got := slices.ContainsFunc(result.Findings, func(f dispatch.Finding) bool { return f.Rule == rule })
				require.Equal(t, refuses, got, "seed %d, rule %s of\n%s\nobject %s\nother %s\n%v", seed, rule, c.rules, text, otherText, result.Findings)
			}
			for place, v := range verdicts {
				seen[fmt.Sprint(place, v)]++
			}
		}
	}
	assert.Len(t, seen, 9)
	for outcome, times := range seen {
		assert.Greater(t, times, 200, outcome)
	}
}
