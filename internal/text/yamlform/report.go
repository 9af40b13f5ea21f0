package yamlform

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/text/spelling"
)

// A Report holds the mistakes found, each as "file:line: subject: message". A warning ends in its ID.
type Report struct {
	Errors, Warnings []string
	// Origins says, of each node that is or holds what was written elsewhere, where that was.
	Origins map[*yaml.Node][]string

	failures    int
	acceptances []*acceptance
}

// Failures counts the errors so far, also those that were too many or too alike to list.
func (r *Report) Failures() int { return r.failures }

// A Position is where something was written.
type Position struct {
	File string
	Line int
	// Subject, if set, is what a mistake here is about, such as a rule.
	Subject string

	origins   string
	accepting *acceptance
}

// String is "file:line".
func (p Position) String() string { return p.File + ":" + strconv.Itoa(p.Line) }

// Fail reports an error.
func (r *Report) Fail(at Position, format string, args ...any) {
	r.failures++
	add(&r.Errors, at, fmt.Sprintf(format, args...), "")
}

// Warn reports a likely mistake of the kind that id names, unless that kind is accepted there.
func (r *Report) Warn(at Position, id, format string, args ...any) {
	accepted := false
	for a := at.accepting; a != nil; a = a.outer {
		if !slices.Contains(a.met, id) {
			a.met = append(a.met, id)
		}
		accepted = accepted || slices.ContainsFunc(a.ids, func(v Value) bool { return v.Text() == id })
	}
	if !accepted {
		add(&r.Warnings, at, fmt.Sprintf(format, args...), " ["+id+"]")
	}
}

func add(list *[]string, at Position, message, end string) {
	const most = 1000
	line := at.String() + ": "
	if at.Subject != "" {
		line += at.Subject + ": "
	}
	if line += message; at.origins != "" {
		line += " (with " + at.origins + ")"
	}
	if line += end; len(*list) < most && !slices.Contains(*list, line) {
		*list = append(*list, line)
	}
}

// An acceptance is the warnings that a part of a document accepts, and those that it has met.
type acceptance struct {
	ids       []Value
	met       []string
	outer     *acceptance
	unchecked bool
}

// Accepting returns the value with no warning within it whose ID is in the list.
func (v Value) Accepting(list Value) Value {
	a := &acceptance{outer: v.at.accepting}
	for _, id := range list.Items() {
		if id.at.accepting = a; id.Text() != "" {
			a.ids = append(a.ids, id)
		}
	}
	if a.ids != nil {
		v.at.accepting, v.report.acceptances = a, append(v.report.acceptances, a)
	}
	return v
}

// Unchecked says that a part of a document is not read any further, so that it cannot meet the warnings which are accepted for it.
func (r *Report) Unchecked(at Position) {
	for a := at.accepting; a != nil; a = a.outer {
		a.unchecked = true
	}
}

// WarnOfUnusedAcceptances is for when all else has been reported.
func (r *Report) WarnOfUnusedAcceptances() {
	const unused = "unused-accept"
	for _, a := range r.acceptances {
		for _, id := range a.ids {
			if a.unchecked || slices.Contains(a.met, id.Text()) || id.Text() == unused {
				continue
			}
			remedy := "take it out of " + id.key
			if others := slices.DeleteFunc(slices.Clone(a.met), func(met string) bool { return met == unused }); len(others) > 0 {
				remedy += "; " + spelling.Hint(id.Text(), others)
			}
			id.Warn(unused, "the warning %q does not occur here: %s", id.Text(), remedy)
		}
	}
}

// originsOf is for a message.
func (r *Report) originsOf(node *yaml.Node) string {
	const most = 3
	all := r.Origins[node]
	if len(all) > most {
		return strings.Join(all[:most], ", ") + " and others"
	}
	return strings.Join(all, ", ")
}
