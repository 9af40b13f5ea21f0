package dispatch

import (
	"maps"
	"slices"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// withVersions gives main its rules, and follows it with the entries for single versions.
//
// An entry that lists several versions of a kind gets each object in one of them only:
// the version that it was written in or, failing that, the first listed. So a route that
// lacks one of the listed versions needs an entry that has objects converted to its own.
func withVersions(main Entry, routeTargets []routeTarget) []Entry {
	if len(routeTargets) == 0 {
		return nil
	}
	entries, missed := []Entry{main.serving(routeTargets)}, missedByVersion(routeTargets)
	for _, version := range slices.Sorted(maps.Keys(missed)) {
		converting := main
		converting.Suffix, converting.Version = main.Suffix+".as-"+version, version
		converting.Conditions = append([]Condition{writtenInAnother(version)}, main.Conditions...)
		entries = append(entries, converting.serving(missed[version]))
	}
	return entries
}

func (e Entry) serving(routeTargets []routeTarget) Entry {
	e.Rules, e.Conditions = rulesFor(routeTargets), slices.Concat(e.Conditions, sparing(routeTargets), notLettingGo(routeTargets))
	return e
}

// missedByVersion returns the targets that one entry for all would not always meet.
func missedByVersion(routeTargets []routeTarget) map[string][]routeTarget {
	type routeOn struct {
		route *Route
		resource
	}
	listed, own := map[resource]versionSet{}, map[routeOn]versionSet{}
	for _, c := range routeTargets {
		r := resourceOf(c.Target)
		listed[r] = listed[r].with(c.Target)
		own[routeOn{c.route, r}] = own[routeOn{c.route, r}].with(c.Target)
	}
	// A wildcard lists its versions for each kind that it takes in.
	for _, wide := range routeTargets {
		if !wide.IsWildcard() {
			continue
		}
		for _, c := range routeTargets {
			if overlap(wide.Target, c.Target) && !c.HasOneVersion() {
				listed[resourceOf(c.Target)].with(wide.Target)
				listed[resourceOf(wide.Target)].with(c.Target)
			}
		}
	}
	missed := map[string][]routeTarget{}
	for _, c := range routeTargets {
		r := resourceOf(c.Target)
		named := own[routeOn{c.route, r}]
		var lacking target.Operations
		for version, operations := range listed[r] {
			lacking |= operations &^ named[version] &^ named[target.AnyVersion]
		}
		if c.Operations &= lacking; c.Operations != 0 {
			missed[c.Version] = append(missed[c.Version], c)
		}
	}
	// Writing an object in an earlier version must not hide its fields from a route.
	for _, c := range routeTargets {
		if c.Reshaped() {
			c.Target = c.Stable()
			missed[c.Version] = append(missed[c.Version], c)
		}
	}
	return missed
}

// A versionSet has the operations that are wanted in each version of a resource.
type versionSet map[string]target.Operations

func (s versionSet) with(t target.Target) versionSet {
	if s == nil {
		s = versionSet{}
	}
	s[t.Version] |= t.Operations
	return s
}

func writtenInAnother(version string) Condition {
	return Condition{
		Name:       "written-in-another-version",
		Expression: "request.requestResource.version != " + celString(version),
		Holds:      func(req *review.Request) bool { return req.WrittenVersion() != version },
	}
}

// converted returns the table for a request that came by a webhook's entry for a single
// version. It lacks the routes that the main entry runs, so that none runs twice.
func (t *Table) converted(phase Phase, webhook string, req *review.Request) *Table {
	b, version := t.bucketFor(phase, req)
	if b == nil {
		return t
	}
	listed := slices.DeleteFunc(slices.Clone(b.rows), func(e row) bool {
		return e.webhook.Name != webhook || !e.takes(req)
	})
	written := req.WrittenVersion()
	takesWritten := func(e row) bool { return e.version == written || e.version == target.AnyVersion }
	// If no route takes the written version, the main entry gets the first that the cluster has.
	sameAsMain := !slices.ContainsFunc(listed, func(e row) bool { return takesWritten(e) || e.version < version })
	rest := *t
	rest.leftOut = map[*Route]bool{}
	for _, e := range listed {
		if !e.reshaped && (sameAsMain || takesWritten(e)) {
			rest.leftOut[e.route] = true
		}
	}
	return &rest
}

// OtherVersions lists those into which the API server must convert the request for one of the webhook's routes.
func (t *Table) OtherVersions(phase Phase, webhook *Webhook, req *review.Request) (versions []string) {
	b, own := t.bucketFor(phase, req)
	if b == nil {
		return nil
	}
	wanted := map[*Route][]string{}
	for _, e := range b.rows {
		if e.reshaped {
			e.version = target.Target{Group: req.Kind.Group, Version: e.version, Kind: req.Kind.Kind}.Stable().Version
		}
		if e.webhook == webhook && e.takes(req) {
			wanted[e.route] = append(wanted[e.route], e.version)
		}
	}
	for _, named := range wanted {
		if !slices.Contains(named, own) && !slices.Contains(named, target.AnyVersion) {
			versions = append(versions, named...)
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}
