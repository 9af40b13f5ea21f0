package report

import (
	"fmt"
	"slices"
	"strings"
)

// A Test is what became of one expected result of the source's tests.
type Test struct {
	File     string      `json:"file"`
	Policy   string      `json:"policy"`
	Rule     string      `json:"rule,omitempty"`
	Resource string      `json:"resource"`
	Expected string      `json:"expected"`
	Outcome  TestOutcome `json:"outcome"`
	Reason   string      `json:"reason,omitempty"`
	Detail   string      `json:"detail,omitempty"`
	faulty   bool
}

// Fault says that the test itself is why it is not played. That fails the run.
func (t *Test) Fault(reason, detail string) { t.Reason, t.Detail, t.faulty = reason, detail, true }

// A TestOutcome says whether Usher gives the expected result.
type TestOutcome string

// Differs fails a run.
const (
	Agrees    TestOutcome = "agrees"
	OnPurpose TestOutcome = "on purpose"
	Differs   TestOutcome = "differs"
	NotPlayed TestOutcome = "not played"
)

func (t Test) line() string {
	return fmt.Sprintf("%s: %s on %s should %s: %s", t.File, strings.TrimSuffix(t.Policy+", rule "+t.Rule, ", rule "), t.Resource, t.Expected, shorten(t.Detail))
}

// tests lists the results that are not as expected.
func (r Report) tests(say func(string, ...any)) {
	var unplayed, intended, wrong groups
	for _, t := range r.Tests {
		switch t.Outcome {
		case NotPlayed:
			line := ""
			if t.faulty {
				line = t.File + ": " + shorten(t.Detail)
			}
			unplayed.add("Not played, since "+t.Reason, "", line)
		case OnPurpose:
			intended.add("Different on purpose, since "+t.Reason, "", t.line())
		case Differs:
			wrong.add("Different from the test", "", t.line())
		case Agrees:
		}
	}
	for _, g := range slices.Concat(unplayed.largestFirst(), intended.largestFirst(), wrong) {
		g.list(say, "result")
		say("")
	}
}

func (r Report) sumOfTests(say func(string, ...any)) {
	count := map[TestOutcome]int{}
	for _, t := range r.Tests {
		count[t.Outcome]++
	}
	if len(r.Tests) > 0 {
		say("Expected results: %d agree, %d differ on purpose, %d differ, %d not played.", count[Agrees], count[OnPurpose], count[Differs], count[NotPlayed])
	}
	if count[Differs] > 0 {
		say("Where a result differs, see whether kyverno test passes. If it does, keep that rule with the old engine.")
	}
}
