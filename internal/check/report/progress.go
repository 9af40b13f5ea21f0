package report

import (
	"fmt"
	"io"
	"time"

	"github.com/usher/usher/internal/check/input"
)

// A run is long after progressDelay. A terminal's line is rewritten in place,
// so it can change more often than a log should grow.
const (
	progressDelay    = time.Second
	terminalInterval = 200 * time.Millisecond
	logInterval      = 10 * time.Second
)

// WithProgress counts the objects of a long run on w, which is standard error.
func WithProgress(next Writer, w io.Writer) Writer {
	return newProgress(next, w, IsTerminal(w), time.Now)
}

func newProgress(next Writer, w io.Writer, terminal bool, now func() time.Time) *progress {
	delay := logInterval
	if terminal {
		delay = progressDelay
	}
	return &progress{next: next, w: w, terminal: terminal, now: now, due: now().Add(delay)}
}

type progress struct {
	next     Writer
	w        io.Writer
	terminal bool
	now      func() time.Time

	due     time.Time
	objects int
	line    string // what the terminal shows
}

func (p *progress) Result(r *Result) error {
	p.erase()
	err := p.next.Result(r)
	p.objects++
	if now := p.now(); !now.Before(p.due) {
		status := "checked " + Count(p.objects, "object") + "..."
		if p.terminal {
			p.line, p.due = status, now.Add(terminalInterval)
		} else {
			p.due = now.Add(logInterval)
			fmt.Fprintln(p.w, status)
		}
	}
	if p.line != "" {
		fmt.Fprint(p.w, p.line)
	}
	return err
}

func (p *progress) Problem(problem *input.Problem) error {
	p.erase()
	return p.next.Problem(problem)
}

func (p *progress) Finish(s *Summary) error {
	p.erase()
	return p.next.Finish(s)
}

// erase clears the line, since the report may go to the same terminal.
func (p *progress) erase() {
	if p.line != "" {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}
