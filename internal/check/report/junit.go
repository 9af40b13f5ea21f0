package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/usher/usher/internal/check/input"
)

// suiteSize bounds memory: a suite opens with its counts, so it is held until
// it ends, and a long file becomes several.
const suiteSize = 1000

// NewJUnit writes a test suite for each file and a test case for each object.
// A denial is a failure, and a problem an error.
func NewJUnit(w io.Writer, policy string) Writer { return newJUnit(w, policy) }

func newJUnit(w io.Writer, policy string) *junit {
	var name strings.Builder
	_ = xml.EscapeText(&name, []byte(PolicyLine(policy))) // into memory
	return &junit{w: w, opening: xml.Header + `<testsuites name="` + name.String() + "\">\n"}
}

type junit struct {
	w       io.Writer
	opening string // until it has been written
	suite   junitSuite
	// auditing makes every finding a failure.
	auditing bool
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
	Output   string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string      `xml:"name,attr"`
	Class   string      `xml:"classname,attr"`
	File    string      `xml:"file,attr"`
	Line    int         `xml:"line,attr,omitempty"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
	Output  string      `xml:"system-out,omitempty"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (j *junit) Result(r *Result) error {
	c := junitCase{Name: Printable(r.Object.String()), Line: r.Line}
	var denials, others []string
	for _, f := range r.Findings {
		line := Printable(fmt.Sprintf("%s%s %s: %s", placeOf(r.File, f.Line), f.Action, f.Rule, f.inFull(r.Object)))
		if f.Action == Deny || j.auditing {
			denials = append(denials, line)
		} else {
			others = append(others, line)
		}
	}
	if j.auditing {
		c.Failure = &junitFault{Message: Count(len(denials), "finding"), Text: strings.Join(denials, "\n")}
	} else if r.Verdict == Denied {
		c.Failure = &junitFault{Message: string(Denied), Text: strings.Join(denials, "\n")}
	} else if changes := r.changes(); changes != "" {
		others = append(others, Printable(changes))
	}
	c.Output = strings.Join(others, "\n")
	return j.add(r.File, c)
}

func (j *junit) Problem(p *input.Problem) error {
	fault := &junitFault{Message: Printable(p.Message), Text: Printable(p.Error())}
	return j.add(p.File, junitCase{Name: fmt.Sprint("line ", max(p.Line, 1)), Line: p.Line, Error: fault})
}

func (j *junit) add(file string, c junitCase) error {
	c.File, c.Class = Printable(file), Printable(file)
	if c.File != j.suite.Name || j.suite.Tests == suiteSize {
		if err := j.flush(); err != nil {
			return err
		}
	}
	j.suite.Name, j.suite.Cases = c.File, append(j.suite.Cases, c)
	j.suite.Tests++
	if c.Failure != nil {
		j.suite.Failures++
	}
	if c.Error != nil {
		j.suite.Errors++
	}
	return nil
}

func (j *junit) flush() error {
	if j.suite.Tests == 0 {
		return nil
	}
	text, err := xml.MarshalIndent(j.suite, "  ", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(j.w, "%s%s\n", j.opening, text)
	j.opening, j.suite = "", junitSuite{}
	return err
}

func (j *junit) Finish(s *Summary) error {
	j.suite.Output = Printable(strings.Join(s.sentences(), "; "))
	if err := j.flush(); err != nil {
		return err
	}
	_, err := io.WriteString(j.w, j.opening+"</testsuites>\n")
	return err
}
