package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/internal/yamlform"
)

func (p *Policy) readPlurals(v yamlform.Value) map[string]string {
	plurals := map[string]string{}
	for kind, entry := range v.Entries() {
		plurals[kind] = entry.Text()
		if _, err := p.Parser.Parse("example.com/" + kind + "(" + plurals[kind] + ")"); err != nil {
			entry.Fail("plurals maps a Kind to its plural in lower case, such as {Mouse: mice}")
		}
	}
	return plurals
}

func (p *Policy) readKinds(v yamlform.Value) []target.Target {
	var kinds []target.Target
	for _, item := range v.Some() {
		t, err := p.Parser.Parse(item.Text())
		if err != nil {
			item.Fail("%v", err)
			continue
		}
		if plural, given := p.plurals[t.Kind]; given && t.Guessed {
			t.Resource, t.Guessed = plural, false
		}
		kinds = append(kinds, t)
	}
	return kinds
}

func readOperations(v yamlform.Value) (all target.Operations) {
	for _, item := range v.Some() {
		operation, err := target.ParseOperation(item.Text())
		if err != nil {
			item.Fail("%v", err)
		}
		all |= operation
	}
	return all
}

// settleTargets fills in the default kinds and operations, and adds the side doors.
func (r *rule) settleTargets(match yamlform.Value, operations target.Operations) {
	kinds := match.Get("kinds")
	if !kinds.Exists() {
		r.defaultKinds(kinds)
	}
	asked := r.kinds
	r.kinds = nil
	for _, t := range asked {
		if err := podview.Check(t); err != nil && r.podRule {
			kinds.Fail("this is a rule about pods, but %v", err)
		}
		if t.Operations == 0 {
			t.Operations = operations
			if t.Subresource == "eviction" && operations.Has(target.Delete) {
				t.Operations = target.Create // an eviction is how that deletion arrives
			}
		}
		t = t.OrDefault()
		if t.Operations = r.usefulOperations(t, kinds); t.Operations != 0 {
			r.kinds = append(r.kinds, t)
		}
	}
	for _, t := range r.kinds {
		r.addDoors(t)
	}
}

func (r *rule) defaultKinds(at yamlform.Value) {
	if !r.podRule {
		at.Fail("match.kinds is missing: name the kinds, or start the paths at $pod or $container")
		return
	}
	names := podview.Kinds()
	if r.mutates {
		names = names[:1]
	}
	for _, name := range names {
		t, _ := r.policy.Parser.Parse(name) // built in
		r.kinds = append(r.kinds, t)
	}
}

// usefulOperations leaves out the calls in which the rule could do nothing.
func (r *rule) usefulOperations(t target.Target, at yamlform.Value) target.Operations {
	useful, why := t.Possible(), "the API server sends only "+t.Possible().String()+" for it"
	switch {
	case r.specOnly && isPod(t):
		useful, why = target.Create, "a Pod's spec can be changed only on CREATE"
	case r.mutates && t.Operations == target.Delete:
		useful, why = useful&^target.Delete, "a DELETE has no object to change"
	case r.mutates:
		useful &^= target.Delete
	}
	if !t.Operations.Has(useful) {
		at.Warn("it can never fire on %s of %s, since %s: change match.operations", t.Operations, shortName(t), why)
	}
	return t.Operations & useful
}

// addDoors adds the subresources through which the same fields can be changed.
func (r *rule) addDoors(t target.Target) {
	add := func(subresource string) {
		door := t.Sub(subresource)
		if !slices.ContainsFunc(r.kinds, func(k target.Target) bool { return k.String() == door.String() }) {
			r.doors = append(r.doors, door)
		}
	}
	if isPod(t) && r.ephemeral && r.match.roles.Has(podview.Ephemeral) && t.Operations.Has(target.Create|target.Update) {
		add("ephemeralcontainers")
	}
	if r.mutates || t.Subresource != "" {
		return
	}
	// A Pod's resources cannot change by UPDATE, so a check on CREATE alone means them all.
	if isPod(t) && r.resources && t.Operations.Has(target.Create|target.Update) {
		add("resize")
	}
	if r.replicas && t.Scalable() && t.Operations.Has(target.Update) {
		if blind := r.match.blindOn(t.Sub("scale")); blind != "" || r.each != nil || r.match.level > perObject {
			r.source.Warn("kubectl scale and autoscalers get past it, since a request to %s/scale has no %s: select by namespaces or names",
				t.Kind, cmp.Or(blind, "containers or items to pick"))
			return
		}
		add("scale")
	}
}

func isPod(t target.Target) bool { return t.Is("", "Pod") && t.Subresource == "" }

func shortName(t target.Target) string { return strings.TrimSuffix(t.Kind+"/"+t.Subresource, "/") }
