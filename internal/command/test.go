package command

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check/golden"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/policy"
)

func testCommand(p Program) command {
	return command{
		name:      "test",
		arguments: "DIR...",
		summary:   "Compare what happens to a folder of inputs with golden results",
		help: `
Check each NAME.yaml (or .yml, or .json) in and below DIR, and compare the result with
NAME.golden. Objects in NAME.old.yaml are the stored ones, for an UPDATE. Without --policy,
a policy.yaml is the policy for its folder and those below it.

Exit code 0: all agree. 1: a result differs, or a golden file is missing or has no input.
2: bad input.`,
		define: func(flags *flag.FlagSet) runner {
			policyPath, config := p.policyFlag(flags), p.submissionFlags(flags)
			update := flags.Bool("update", false, "write the golden files, and remove those that have no input")
			return func(ctx context.Context, streams Streams, folders []string) error {
				if err := errors.Join(validateSubmission(config), requireFolders(folders)); err != nil {
					return badInput(err)
				}
				t := &tester{program: p, streams: streams, policy: *policyPath, loaded: map[string]*loaded{}}
				return t.run(ctx, golden.Suite{Config: *config, Load: t.load, IsPolicy: t.isPolicy, Update: *update}, folders)
			}
		},
	}
}

func requireFolders(folders []string) error {
	if len(folders) == 0 {
		return errors.New("name the folder of inputs to test")
	}
	for _, folder := range folders {
		if info, err := os.Stat(folder); err != nil {
			return err
		} else if !info.IsDir() {
			return fmt.Errorf("%s is not a folder: name the folder that it is in", folder)
		}
	}
	return nil
}

type tester struct {
	program Program
	streams Streams
	policy  string
	loaded  map[string]*loaded // by path; nil for one that is broken
	counts  [golden.Broken + 1]int
}

func (t *tester) run(ctx context.Context, suite golden.Suite, folders []string) error {
	if t.policy != "" {
		if _, err := t.load(""); err != nil {
			return err
		}
	}
	for _, folder := range folders {
		if err := suite.Run(ctx, folder, t.print); err != nil {
			return badInput(err)
		}
	}
	tally := fmt.Sprintf("%d passed, %d failed", t.counts[golden.Passed], t.counts[golden.Failed]+t.counts[golden.Broken])
	if suite.Update {
		tally += fmt.Sprintf(", %d updated", t.counts[golden.Updated])
	}
	fmt.Fprintln(t.streams.Out, tally)
	if t.counts[golden.Failed] > 0 {
		fmt.Fprintln(t.streams.Out, "If the results are right, run again with --update.")
	}
	switch {
	case t.counts[golden.Broken] > 0:
		return badInput(nil)
	case t.counts[golden.Failed] > 0:
		return &exitError{code: exitFailed}
	}
	return nil
}

func (t *tester) load(nearest string) (*dispatch.Table, error) {
	path := cmp.Or(t.policy, nearest)
	l, tried := t.loaded[path]
	if tried && l == nil {
		return nil, fmt.Errorf("%s has the mistakes listed above", path)
	}
	if !tried {
		var err error
		if l, err = t.program.load(path); err != nil {
			t.loaded[path] = nil
			return nil, err
		}
		if path == "" && t.program.Handlers == nil {
			fmt.Fprintln(t.streams.Err, "note: using the starter policy, for want of --policy or a policy.yaml in the folder")
		}
		l.printWarnings(t.streams.Err)
		t.loaded[path] = l
	}
	return l.table, nil
}

// isPolicy reports whether a file among the inputs is part of --policy.
func (t *tester) isPolicy(path string) bool {
	info, err := os.Stat(path)
	return err == nil && t.policy != "" && slices.ContainsFunc(t.loaded[t.policy].files, func(file policy.File) bool {
		other, err := os.Stat(file.Name)
		return err == nil && os.SameFile(info, other)
	})
}

func (t *tester) print(o golden.Outcome) {
	t.counts[o.Status]++
	palette := report.PaletteFor(t.streams.Out)
	label := [...]string{
		golden.Passed:  palette.Paint(report.Green, "ok     "),
		golden.Updated: palette.Paint(report.Yellow, "updated"),
		golden.Failed:  palette.Paint(report.Red, "FAIL   "),
		golden.Broken:  palette.Paint(report.Red, "ERROR  "),
	}[o.Status]
	const indent = "        "
	fmt.Fprintln(t.streams.Out, label, report.Printable(o.Path))
	for line := range strings.Lines(o.Message) {
		fmt.Fprintln(t.streams.Out, indent+report.Printable(strings.TrimSuffix(line, "\n")))
	}
	fmt.Fprint(t.streams.Out, palette.Diff(indent, o.Diff))
}
