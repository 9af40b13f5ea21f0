package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// clusterScope stands for the namespace of the objects that have none.
const clusterScope = "(cluster)"

const (
	restartsTitle   = "Pods that a restart would change"
	outdatedTitle   = "Templates that hold an outdated injection"
	exceptionsTitle = "Exceptions that have ended, end soon or exempt nothing"
	unauditedTitle  = "Rules that cannot be audited"
)

// WriteText writes for people. The summary comes last, where a terminal shows it.
func (a *AuditReport) WriteText(w io.Writer, p Palette) error {
	out := bufio.NewWriter(w)
	for r := range a.Results {
		fmt.Fprintln(out, Printable(placeOf(r.File, r.Line))+p.Paint(Bold, r.Object.String()))
		for _, f := range r.Findings {
			fmt.Fprintf(out, "  %s%s %s: %s", Printable(placeOf(r.File, f.Line)), p.action(f.Action), p.Paint(Bold, f.Rule), Printable(f.Detail()))
			if reach := f.Reach(r.Object); reach != "" {
				fmt.Fprint(out, " ", p.Paint(Faint, "["+reach+"]"))
			}
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out)
	}
	writeSection(out, p.Paint(Bold, restartsTitle), a.Restarts, func(r Restart) string {
		return r.Object.String() + ": " + Count(r.Pods, "Pod") + ": " + r.Text()
	})
	writeSection(out, p.Paint(Bold, outdatedTitle), a.Outdated, func(o Outdated) string { return o.Object.String() + ": " + o.Text() })
	writeSection(out, p.Paint(Bold, exceptionsTitle), a.Exceptions, func(e StaleException) string { return e.At + ": " + e.Text() })
	writeSection(out, p.Paint(Bold, unauditedTitle), a.Unaudited, func(u UnauditedRule) string { return u.Rule + ": " + u.Reason })
	fmt.Fprintln(out, PolicyLine(a.Summary.Policy))
	for _, note := range a.Summary.Notes {
		fmt.Fprintln(out, p.Paint(Yellow, "note:"), Printable(note))
	}
	if len(a.Summary.Counts) > 0 {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAMESPACE\tRULE\tACTION\tFINDINGS\tOBJECTS")
		for _, c := range a.Summary.Counts {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\n", Printable(cmp.Or(c.Namespace, clusterScope)), Printable(c.Rule), c.Action, c.Findings, c.Objects)
		}
		_ = table.Flush() // out keeps the error
	}
	for _, problem := range a.Problems {
		fmt.Fprintln(out, p.Paint(Red, "error:"), Printable(problem.Error()))
	}
	fmt.Fprint(out, a.Summary.Headline())
	if len(a.Problems) > 0 {
		fmt.Fprint(out, "; ", p.Paint(Red, Count(len(a.Problems), "error")))
	}
	fmt.Fprintln(out)
	return out.Flush()
}

func writeSection[T any](w io.Writer, title string, items []T, line func(T) string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintln(w, title)
	for _, item := range items {
		fmt.Fprintln(w, " ", Printable(line(item)))
	}
	fmt.Fprintln(w)
}

// placeOf starts a line about something in a file. What a cluster listed has no line.
func placeOf(file string, line int) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", file, line)
}

// Reach says where in or below an object an audit found the fault, unless that is plain.
func (f Finding) Reach(top Identity) string {
	switch inPod := strings.HasPrefix(f.In, "Pod "); {
	case inPod && f.Pods > 1:
		return "only in " + Count(f.Pods, "Pod") + ", such as " + strings.TrimPrefix(f.In, "Pod ")
	case inPod:
		return "only in " + f.In
	case f.Pods > 0 && f.In != "":
		return "in " + f.In + ", " + Count(f.Pods, "Pod")
	case f.In != "":
		return "in " + f.In
	case f.Pods > 0 && top.Kind != "Pod":
		return Count(f.Pods, "Pod")
	}
	return ""
}
