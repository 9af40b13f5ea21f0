package dispatch

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// An Entry is what one of a webhook's entries in a configuration has of its own.
// The rest, such as the timeout, is the webhook's.
type Entry struct {
	// Suffix follows the webhook's name in the entry's name. The main entry has none.
	Suffix string
	// Version is set if the entry asks for objects that were written in another version
	// to be converted to this one.
	Version string
	// System says that the entry is one of the [Webhook.SystemEntries].
	System bool
	// ChangedBy says that it is among the [Webhook.ChangedByEntries].
	ChangedBy bool
	// FailsOpen says that a request is admitted if the call fails.
	FailsOpen bool
	Rules     []registration.RuleWithOperations
	// ObjectSelector is the webhook's, unless the entry's requests lack the labels for it.
	ObjectSelector *metav1.LabelSelector
	// Conditions must all hold for the API server to make a call.
	Conditions []Condition
}

// Path follows the webhook's name in the entry's URL, and is what [Table.ForEntry] takes.
func (e Entry) Path() string {
	switch {
	case e.ChangedBy:
		return changedByPath
	case e.System:
		return path.Join(e.Version, systemPath)
	}
	return e.Version
}

// ForEntry returns the table for a request that came by the webhook's entry with this path.
func (t *Table) ForEntry(phase Phase, webhook, entryPath string, req *review.Request) *Table {
	if entryPath == changedByPath {
		guarding := *t
		guarding.guardsOnly = true
		return &guarding
	}
	version, system := strings.CutSuffix(entryPath, systemPath)
	if system {
		named := *t
		named.system, t = true, &named
	}
	if version != "" {
		return t.converted(phase, webhook, req)
	}
	return t
}

// A Condition is a match condition, for the API server and for those who play its part.
type Condition struct {
	Name, Expression string
	// Holds gives the same answer as Expression. If it is nil, as for one that a user wrote, it counts as met.
	Holds func(*review.Request) bool
}

// Entries derives the webhook's entries for a phase, in a stable order. The main entry
// has the routes' targets, and two more their watched doors. Each is followed by
// an entry for every version that it cannot serve alone, and by one for the requests
// that an object selector cannot judge. Those that fail open come last. None is without rules.
func (w *Webhook) Entries(phase Phase) []Entry { return w.entries(phase, nil) }

func (w *Webhook) entries(phase Phase, inEach []Condition) []Entry {
	closed, open := w.byFailure(phase)
	failingOpen := Entry{FailsOpen: true, Conditions: besideClosed(open, closed)}
	if closed != nil {
		failingOpen.Suffix = ".advisory"
	}
	entries := append(w.withDoors(Entry{}, closed), w.withDoors(failingOpen, open)...)
	for i := range entries {
		entries[i].Conditions = w.withOwnConditions(slices.Concat(entries[i].Conditions, inEach))
	}
	return entries
}

func (w *Webhook) withDoors(main Entry, routeTargets []routeTarget) []Entry {
	outright, doors := sortClaims(routeTargets)
	entries := w.withSelector(main, outright)
	for name, some := range doorsByEntry(doors) {
		watching := Entry{Suffix: main.Suffix + "." + name, FailsOpen: main.FailsOpen, Conditions: []Condition{fieldChanged(name, some)}}
		entries = append(entries, w.withSelector(watching, some)...)
	}
	return entries
}

// doorsByEntry yields the doors of each entry that has any, with the word for it.
func doorsByEntry(doors []routeTarget) iter.Seq2[string, []routeTarget] {
	return func(yield func(string, []routeTarget) bool) {
		for _, name := range [...]string{"metadata", "fixed"} {
			some := slices.DeleteFunc(slices.Clone(doors), func(c routeTarget) bool { return c.Restores() != (name == "fixed") })
			if len(some) > 0 && !yield(name, some) {
				return
			}
		}
	}
}

// withSelector gives the object selector to the targets whose requests have their object's labels.
func (w *Webhook) withSelector(main Entry, routeTargets []routeTarget) []Entry {
	if w.ObjectSelector == nil {
		return withVersions(main, routeTargets)
	}
	var labelled, unlabelled []routeTarget
	for _, c := range routeTargets {
		if HasLabels(c.Target) {
			labelled = append(labelled, c)
		} else {
			unlabelled = append(unlabelled, c)
		}
	}
	other := main
	main.ObjectSelector, other.Suffix = w.ObjectSelector, main.Suffix+".unlabelled"
	return append(withVersions(main, labelled), withVersions(other, unlabelled)...)
}

// withOwnConditions puts the user's conditions before the derived ones, whose names give way.
// A webhook [Webhook.Within] another can have too many, so the last stands for the rest.
func (w *Webhook) withOwnConditions(derived []Condition) (all []Condition) {
	var rest []string
	for _, c := range w.MatchConditions {
		if len(all) < hooklimit.MaxMatchConditions {
			all = append(all, Condition{Name: c.Name, Expression: c.Expression})
		} else {
			rest = append(rest, c.Expression)
		}
	}
	if last := len(all) - 1; rest != nil {
		// A line break ends any comment.
		all[last].Expression = "(" + all[last].Expression + "\n) && (" + strings.Join(rest, "\n) && (") + "\n)"
	}
	for _, c := range derived {
		for slices.ContainsFunc(all, func(other Condition) bool { return other.Name == c.Name }) {
			c.Name += "-derived"
		}
		all = append(all, c)
	}
	return all
}

// Rules returns those that the webhook's main entry has, if all its routes have one failure policy.
func (w *Webhook) Rules(phase Phase) []registration.RuleWithOperations {
	outright, _ := sortClaims(w.routeTargets(phase))
	return rulesFor(outright)
}

// A routeTarget is one route's need to be called. It has keys only if it is for a watched door.
type routeTarget struct {
	WatchedDoor
	route *Route
}

// A resource is a kind's plural with any subresource, in every version.
type resource struct{ group, name string }

func resourceOf(t target.Target) resource {
	return resource{t.Group, strings.TrimSuffix(t.Resource+"/"+t.Subresource, "/")}
}

// isWildcard reports whether the resource stands for many. The API server refuses a rule
// in which such a one is beside a resource that it takes in.
func (r resource) isWildcard() bool { return strings.HasPrefix(r.name, target.Any) }

// routeTargets lists the routes' needs. A nil webhook has none.
func (w *Webhook) routeTargets(phase Phase) (all []routeTarget) {
	for i := 0; w != nil && i < len(w.Routes); i++ {
		route := &w.Routes[i]
		if route.Phase != phase {
			continue
		}
		for _, t := range route.Targets {
			all = append(all, routeTarget{WatchedDoor{Target: t}, route})
		}
		for _, door := range route.WatchedDoors {
			all = append(all, routeTarget{door, route})
		}
	}
	return all
}

// sortClaims parts those that always need a call from the others.
// A door that some route names outright is called anyway, and must not be called twice.
func sortClaims(all []routeTarget) (outright, doors []routeTarget) {
	named := map[resource]target.Operations{}
	var wildcards []routeTarget
	for _, c := range all {
		if c.Watches() {
			continue
		}
		if named[resourceOf(c.Target)] |= c.Operations; c.IsWildcard() {
			wildcards = append(wildcards, c)
		}
	}
	for _, c := range all {
		covers := func(wide routeTarget) bool {
			return wide.Operations.Has(c.Operations) && overlap(wide.Target, c.Target)
		}
		if !c.Watches() || named[resourceOf(c.Target)].Has(c.Operations) || slices.ContainsFunc(wildcards, covers) {
			outright = append(outright, c)
		} else {
			doors = append(doors, c)
		}
	}
	return outright, doors
}

// rulesFor puts the resources that share a group, a version and operations into one rule.
func rulesFor(routeTargets []routeTarget) []registration.RuleWithOperations {
	type versioned struct {
		resource
		version string
	}
	operations := map[versioned]target.Operations{}
	for _, c := range routeTargets {
		operations[versioned{resourceOf(c.Target), c.Version}] |= c.Operations
	}
	order := func(a, b versioned) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.version, b.version), cmp.Compare(operations[a], operations[b]),
			cmp.Compare(scopeOf(a.resource), scopeOf(b.resource)))
	}
	resources := slices.SortedFunc(maps.Keys(operations), func(a, b versioned) int {
		return cmp.Or(order(a, b), cmp.Compare(a.name, b.name))
	})
	var rules []registration.RuleWithOperations
	for i, r := range resources {
		if i == 0 || order(resources[i-1], r) != 0 {
			rule := registration.RuleWithOperations{}
			rule.APIGroups, rule.APIVersions = []string{r.group}, []string{r.version}
			if r.isWildcard() {
				rule.Scope = new(scopeOf(r.resource))
			}
			for _, name := range operations[r].Names() {
				rule.Operations = append(rule.Operations, registration.OperationType(name))
			}
			rules = append(rules, rule)
		}
		last := &rules[len(rules)-1]
		last.Resources = append(last.Resources, r.name)
	}
	return rules
}
