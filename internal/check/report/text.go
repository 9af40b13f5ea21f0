package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/usher/usher/internal/check/input"
)

// NewText writes for people. An object that is admitted as it is, with no
// finding, is only counted.
func NewText(w io.Writer, palette Palette) Writer { return &text{w, palette} }

type text struct {
	w io.Writer
	Palette
}

func (t *text) Result(r *Result) error {
	if len(r.Findings)+len(r.ChangedBy)+len(r.PodsChangedBy)+len(r.Explanation) == 0 {
		return nil
	}
	var out strings.Builder
	subject := r.Object.String()
	if r.Operation != "CREATE" {
		subject = r.Operation + " " + subject
	}
	out.WriteString(Printable(r.File) + ":" + strconv.Itoa(r.Line) + ": " + t.Paint(Bold, subject) + ": " + t.verdict(r) + "\n")
	for i, stage := range r.Explanation {
		t.stage(&out, i+1, stage)
	}
	if len(r.Explanation) > 0 {
		fmt.Fprintf(&out, "\n  %s %s\n", t.Paint(Bold, "Verdict:"), t.verdict(r))
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "  %s:%d: %s %s: %s\n", Printable(r.File), f.Line, t.action(f.Action), t.Paint(Bold, f.Rule), Printable(f.Detail()))
	}
	_, err := fmt.Fprintln(t.w, out.String())
	return err
}

func (p Palette) action(a Action) string {
	return p.Paint(map[Action]Colour{Deny: Red, Warn: Yellow, Audit: Cyan}[a], string(a))
}

func (t *text) verdict(r *Result) string {
	if r.Verdict == Denied {
		return t.Paint(Red, string(Denied))
	}
	return join(", ", t.Paint(Green, string(Admitted)), Printable(r.changes()))
}

func (t *text) stage(out *strings.Builder, number int, stage Stage) {
	const indent = "     "
	fmt.Fprintf(out, "\n %2d. %s\n", number, t.Paint(Bold, stage.Title))
	for line := range strings.Lines(stage.Object) {
		fmt.Fprintf(out, "%s  %s\n", indent, Printable(strings.TrimSuffix(line, "\n")))
	}
	out.WriteString(t.Diff(indent, stage.Diff))
	for _, note := range stage.Notes {
		fmt.Fprintf(out, "%s%s\n", indent, Printable(note))
	}
}

func (t *text) Problem(p *input.Problem) error {
	_, err := fmt.Fprintf(t.w, "%s %s\n\n", t.Paint(Red, "error:"), Printable(p.Error()))
	return err
}

func (t *text) Finish(s *Summary) error {
	var out strings.Builder
	fmt.Fprintln(&out, PolicyLine(s.Policy))
	for _, note := range s.sentences() {
		fmt.Fprintf(&out, "%s %s\n", t.Paint(Yellow, "note:"), Printable(note))
	}
	if len(s.Rules) > 0 {
		table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "RULE\tDENY\tWARN\tAUDIT\tCHANGED\tPODS CHANGED")
		for _, c := range s.Rules {
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n", Printable(c.Rule), c.Deny, c.Warn, c.Audit, c.Changed, c.PodsChanged)
		}
		_ = table.Flush() // into memory
	}
	fmt.Fprintf(&out, "%s: %d admitted (%d changed), %d denied", Count(s.Objects, "object"), s.Admitted, s.Changed, s.Denied)
	if s.Problems > 0 {
		out.WriteString("; " + t.Paint(Red, Count(s.Problems, "error")))
	}
	_, err := fmt.Fprintln(t.w, out.String())
	return err
}
