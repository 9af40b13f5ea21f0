package dispatch

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A condition that fails to evaluate skips the call under failurePolicy Ignore, and one
// that is too long cannot be stored. These stay well within the API server's limits.
const (
	maxExpressionBytes = 50_000  // of 100,000
	maxScanCost        = 300_000 // for each of the two maps, of 1,000,000
)

// watched is what matters in the writes to one resource.
type watched struct {
	labels, annotations []string
	fields              [][]string
	// stored says that requests come with the stored object, which a binding does not.
	stored bool
}

// fieldChanged holds when a request changes a field that one of the doors has.
func fieldChanged(name string, doors []routeTarget) Condition {
	all := map[resource]watched{}
	for _, door := range doors {
		r := resourceOf(door.Target)
		all[r] = watched{append(all[r].labels, door.Labels...), append(all[r].annotations, door.Annotations...),
			append(all[r].fields, door.Fields...), door.Operations.Has(target.Update)}
	}
	checks, expression := compileDoors(all)
	if len(expression) > maxExpressionBytes {
		for r, w := range all {
			all[r] = watched{[]string{"*"}, []string{"*"}, w.fields, w.stored}
		}
		checks, expression = compileDoors(all)
	}
	return Condition{Name: name + "-changed", Expression: expression, Holds: func(req *review.Request) bool {
		r := resourceOf(target.Target{Group: req.Resource.Group, Resource: req.Resource.Resource, Subresource: req.Subresource})
		return slices.ContainsFunc(checks[r], func(k keyCheck) bool { return k.holds(req) })
	}}
}

// Watcher returns a test of whether a request through the door changes one of its keys.
func (d WatchedDoor) Watcher() func(*review.Request) bool {
	checks := watched{labels: d.Labels, annotations: d.Annotations, fields: d.Fields}.checks()
	return func(req *review.Request) bool {
		return slices.ContainsFunc(checks, func(k keyCheck) bool { return k.holds(req) })
	}
}

func (w watched) checks() []keyCheck {
	checks := []keyCheck{newKeyCheck(w.labels, "metadata", "labels"), newKeyCheck(w.annotations, "metadata", "annotations")}
	for _, path := range slices.CompactFunc(slices.SortedFunc(slices.Values(w.fields), slices.Compare), slices.Equal) {
		last := len(path) - 1
		checks = append(checks, keyCheck{path: path[:last], exact: path[last:]})
	}
	return checks
}

// compileDoors writes one term for all the resources that have the same keys.
func compileDoors(all map[resource]watched) (checks map[resource][]keyCheck, expression string) {
	checks = map[resource][]keyCheck{}
	sharing := map[string][]string{}
	for r, w := range all {
		checks[r] = w.checks()
		var alternatives []string
		for _, k := range checks[r] {
			alternatives = append(alternatives, k.terms(w.stored)...)
		}
		term := strings.Join(alternatives, " || ")
		plural, subresource, _ := strings.Cut(r.name, "/")
		sharing[term] = append(sharing[term], r.group+"/"+plural+"/"+subresource)
	}
	const door = `request.resource.group + "/" + request.resource.resource + "/" + request.?subResource.orValue("")`
	var terms []string
	for _, term := range slices.Sorted(maps.Keys(sharing)) {
		slices.Sort(sharing[term])
		terms = append(terms, fmt.Sprintf("(%s) in %s && (%s)", door, celList(sharing[term]), term))
	}
	return checks, strings.Join(terms, " || ")
}

// A keyCheck looks for a change to some keys of a map, such as the labels.
type keyCheck struct {
	path    []string
	exact   []string
	starred *regexp.Regexp // nil if no key has a star
}

func newKeyCheck(keys []string, path ...string) keyCheck {
	k := keyCheck{path: path}
	var patterns []string
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if strings.Contains(key, "*") {
			patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(key, "\uFFFD")), `\*`, ".*"))
		} else {
			k.exact = append(k.exact, key)
		}
	}
	if len(patterns) > 0 {
		k.starred = regexp.MustCompile("(?s)^(?:" + strings.Join(patterns, "|") + ")$")
	}
	return k
}

// mostScanned is how many keys the API server can afford to match. In a map with more,
// any change makes a call. It charges for a match by the lengths of the key and the pattern.
func (k keyCheck) mostScanned() int {
	const perPatternByte, perKey = 8, 60 // for a key of the greatest length
	return maxScanCost / (perPatternByte*len(k.starred.String()) + perKey)
}

// terms returns CEL expressions, one of which is true when the check holds.
func (k keyCheck) terms(stored bool) (terms []string) {
	var way string
	for _, name := range k.path {
		if name == "metadata" || name == "labels" || name == "annotations" {
			way += ".?" + name
		} else {
			way += "[?" + celString(name) + "]" // it may be any text
		}
	}
	if way != "" {
		way += ".orValue({})"
	}
	now, was := "object"+way, "{}"
	if stored {
		was = "oldObject" + way
	}
	differs := fmt.Sprintf("%s[?k] != %s[?k]", now, was)
	if len(k.exact) > 0 {
		terms = append(terms, fmt.Sprintf("%s.exists(k, %s)", celList(k.exact), differs))
	}
	if k.starred != nil {
		terms = append(terms, fmt.Sprintf("%[1]s != %[2]s && (size(%[1]s) + size(%[2]s) > %[3]d || [dyn(%[1]s), dyn(%[2]s)].exists(m, m.exists(k, %[4]s && k.matches(%[5]s))))",
			now, was, k.mostScanned(), differs, celString(k.starred.String())))
	}
	return terms
}

func (k keyCheck) holds(req *review.Request) bool {
	now, was := req.Object.Get(k.path...), req.OldObject.Get(k.path...)
	differs := func(key string) bool { return !now.Get(key).Equal(was.Get(key)) }
	if slices.ContainsFunc(k.exact, differs) {
		return true
	}
	if k.starred == nil {
		return false
	}
	tooMany := now.Len()+was.Len() > k.mostScanned()
	for _, m := range []*patch.Document{now, was} {
		for key := range m.Members() {
			if differs(key) && (tooMany || k.starred.MatchString(key)) {
				return true
			}
		}
	}
	return false
}

// celString quotes text for CEL, which has all of Go's escapes.
func celString(text string) string { return strconv.QuoteToASCII(text) }

func celList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = celString(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
