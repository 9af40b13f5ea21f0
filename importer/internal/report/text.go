package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/slice"
	terminal "github.com/usher/usher/internal/check/report"
)

// A group is the places that have one reason, or one note.
type group struct {
	heading, remedy string
	lines           []string
}

type groups []*group

func (all *groups) add(heading, remedy, line string) {
	i := slices.IndexFunc(*all, func(g *group) bool { return g.heading == heading && g.remedy == remedy })
	if i < 0 {
		i, *all = len(*all), append(*all, &group{heading: heading, remedy: remedy})
	}
	(*all)[i].lines = append((*all)[i].lines, line)
}

func (all groups) largestFirst() groups {
	slices.SortStableFunc(all, func(a, b *group) int { return len(b.lines) - len(a.lines) })
	return all
}

// distinct leaves out the lines that are empty or repeated.
func (g *group) distinct() []string {
	return slices.DeleteFunc(slice.Distinct(g.lines, strings.Clone), func(line string) bool { return line == "" })
}

func (g *group) list(say func(string, ...any), counted string) {
	lines, end := g.distinct(), ":"
	if len(lines) == 0 {
		end = "."
	}
	say("%s (%s)%s", g.heading, terminal.Count(len(g.lines), counted), end)
	for _, line := range lines {
		say("  %s", line)
	}
}

// Text writes the report for a person. The sum comes last, where a terminal still shows it.
func (r Report) Text(w io.Writer) error {
	var out strings.Builder
	say := func(format string, args ...any) {
		out.WriteString(terminal.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	leftOut, notes := r.groups()
	for _, g := range notes.largestFirst() {
		say("Note: %s.", g.heading)
		say("  %s", terminal.Some(g.distinct()))
		say("")
	}
	for _, g := range leftOut.largestFirst() {
		g.list(say, "rule")
		say("  What to do: %s.", g.remedy)
		say("")
	}
	for _, note := range r.Notes {
		say("Note: %s.", note)
	}
	r.tests(say)
	r.sum(say)
	r.sumOfTests(say)
	_, err := io.WriteString(w, out.String())
	return err
}

func (r Report) groups() (leftOut, notes groups) {
	for _, p := range r.Policies {
		name := p.Kind + " " + strings.TrimPrefix(p.Namespace+"/"+p.Name, "/")
		written := p.Name // a note is about the result, whose name no other has
		if p.Output != "" {
			written = strings.TrimSuffix(filepath.Base(p.Output), ".yaml")
		}
		for _, note := range p.Notes {
			notes.add(note, "", written)
		}
		for _, rule := range p.Rules {
			for _, note := range rule.Notes {
				notes.add(note, "", written)
			}
			if rule.Outcome == convert.Converted {
				continue
			}
			line := fmt.Sprintf("%s:%d: %s", rule.File, rule.Line, name)
			if rule.Name != p.Name {
				line += ", rule " + rule.Name
			}
			if rule.Detail != "" {
				line += ": " + shorten(rule.Detail)
			}
			leftOut.add("Left out, since "+rule.Reason, rule.Remedy, line)
		}
	}
	return leftOut, notes
}

func shorten(detail string) string {
	const most = 200
	letters := []rune(strings.Join(strings.Fields(detail), " "))
	if len(letters) > most {
		return string(letters[:most]) + "…"
	}
	return string(letters)
}

func (r Report) sum(say func(string, ...any)) {
	policies, rules, files := map[convert.Outcome]int{}, map[convert.Outcome]int{}, 0
	for _, p := range r.Policies {
		if policies[p.Outcome]++; p.Output != "" {
			files++
		}
		for _, rule := range p.Rules {
			rules[rule.Outcome]++
		}
	}
	say("Policies: %d converted, %d converted in part, %d left out.", policies[convert.Converted], policies[convert.Partly], policies[convert.None])
	say("Rules: %d converted, %d left out.", rules[convert.Converted], rules[convert.None])
	if files > 0 {
		say("Wrote %s to %s. Next, read them, and see what they find: usher audit --policy %[2]s", terminal.Count(files, "file"), r.Folder)
	}
	if rules[convert.None] > 0 {
		say("Keep the old engine for what is left out.")
	}
}
