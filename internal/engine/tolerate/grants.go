package tolerate

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/text/patch"
)

// newGrant returns a test for the values in a role or a binding at which an update grants more
// than the stored object did. A fault there is new, even if the stored object had one like it.
func newGrant(object, stored *patch.Document) func(*patch.Document) bool {
	subjects, rules := object.Get("subjects"), object.Get("rules")
	if bindsNewSubject(subjects, stored.Get("subjects")) || joinsAnotherRole(object, stored) {
		return func(at *patch.Document) bool { return !isWithin(at, subjects) } // a new subject's own faults are new anyway
	}
	wider, had := map[*patch.Document]bool{}, permissionsIn(stored.Get("rules"))
	for i, wanted := range permissionsIn(rules) {
		// Rules seldom move, and a role may have thousands.
		near := had[max(0, min(i, len(had))-mostRulesCompared/2):min(len(had), i+mostRulesCompared/2)]
		if !slices.ContainsFunc(near, wanted.within) {
			wider[rules.Index(i)] = true
		}
	}
	return func(at *patch.Document) bool {
		for d := at; d != nil; d = d.Parent() {
			if wider[d] {
				return true
			}
		}
		return at == rules && len(wider) > 0
	}
}

// mostRulesCompared bounds the work for each of a role's rules.
const mostRulesCompared = 256

func bindsNewSubject(subjects, stored *patch.Document) bool {
	who := func(subject *patch.Document) [3]string {
		return [3]string{subject.Get("kind").Text(), subject.Get("namespace").Text(), subject.Get("name").Text()}
	}
	bound := map[[3]string]bool{}
	for _, subject := range stored.Items() {
		bound[who(subject)] = true
	}
	for _, subject := range subjects.Items() {
		if !bound[who(subject)] {
			return true
		}
	}
	return false
}

// joinsAnotherRole reports a new label by which a ClusterRole's rules are copied into another, such as admin.
func joinsAnotherRole(role, stored *patch.Document) bool {
	for key, value := range role.Get("metadata", "labels").Members() {
		if strings.Contains(key, "aggregate-to-") && role.Get("rules") != nil && !value.Equal(stored.Get("metadata", "labels", key)) {
			return true
		}
	}
	return false
}

// A permission is one of a role's rules: the values in each of its lists.
type permission map[string]map[string]bool

func permissionsIn(rules *patch.Document) []permission {
	all := make([]permission, rules.Len())
	for i, rule := range rules.Items() {
		all[i] = permission{}
		for name, list := range rule.Members() {
			all[i][name] = map[string]bool{}
			for _, value := range list.Items() {
				all[i][name][value.Text()] = true
			}
		}
	}
	return all
}

// within reports whether other allows all that p does.
func (p permission) within(other permission) bool {
	const names = "resourceNames" // of which none means all, and a star is only a star
	for list, values := range p {
		if list == names && len(other[list]) == 0 || list != names && other[list]["*"] {
			continue
		}
		for value := range values {
			if !other[list][value] {
				return false
			}
		}
	}
	return len(other[names]) == 0 || len(p[names]) > 0
}
