package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check/golden"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/policy"
)

func testCommand(p Program) command {
	return command{
		name:      "test",
		arguments: "DIR...",
		summary:   "Compare what happens to a folder of inputs with golden results",
		help: `
Check each NAME.yaml (or .yml, or .json) in and below DIR, and compare the result with
NAME.golden. Objects in NAME.old.yaml are the stored ones, for an UPDATE. Those in
NAME.objects.yaml are there for rules to look up. Without --policy, a policy.yaml is the
policy for its folder and those below it.

Exit code 0: all agree. 1: a result differs, or a golden file is missing or has no input.
2: bad input.`,
		define: func(flags *flag.FlagSet) runner {
			policyPath, config, ignored := p.policyFlag(flags), p.submissionFlags(flags), ignoreFlag(flags)
			strict, others := strictFlag(flags), otherObjectsFlags(flags)
			update := flags.Bool("update", false, "write the golden files, and remove those that have no input")
			return func(ctx context.Context, streams Streams, folders []string) error {
				if err := errors.Join(validateSubmission(config), requireFolders(folders), readsStdinOnce(others.paths)); err != nil {
					return badInput(err)
				}
				cluster, err := others.connect(ctx, streams)
				if err != nil {
					return err
				}
				if config.Cluster = cluster; cluster != nil {
					cluster.Remember = true
				}
				objects, release := input.Spool(input.Sources(others.paths, &interruptible{ctx: ctx, source: streams.In}, *ignored...))
				defer release()
				config.Objects = objects
				t := &tester{objects: objects, program: p, streams: streams, policy: *policyPath, strict: *strict, cluster: others.cluster, loaded: map[string]*loaded{}}
				return t.run(ctx, golden.Suite{Config: *config, Load: t.load, IsNoInput: t.isNoInput, Ignored: *ignored, Update: *update}, folders)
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
	policy  policyPaths
	strict  bool
	cluster bool
	objects []input.Source
	loaded  map[string]*loaded // by path; nil for one that is broken
	named   string             // the policy that the report has named last
	counts  [golden.Broken + 1]int
}

func (t *tester) run(ctx context.Context, suite golden.Suite, folders []string) error {
	if t.policy != nil {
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
	paths := t.policy
	if paths == nil && nearest != "" {
		paths = policyPaths{nearest}
	}
	path := paths.String()
	if err := t.program.requirePolicy(paths, "test --cluster"); t.cluster && err != nil {
		return nil, err
	}
	l, tried := t.loaded[path]
	if tried && l == nil {
		return nil, fmt.Errorf("%s has the mistakes listed above", path)
	}
	if !tried {
		var err error
		if l, err = t.program.load(paths); err != nil {
			t.loaded[path] = nil
			return nil, err
		}
		if path == "" && t.program.Handlers == nil {
			fmt.Fprintln(t.streams.Err, "note: using the starter policy, for want of --policy or a policy.yaml in the folder")
		}
		if err := l.heedWarnings(t.streams.Err, t.strict); err != nil {
			t.loaded[path] = nil
			return nil, err
		}
		t.loaded[path] = l
	}
	if name := t.program.policyName(path); name != t.named {
		t.named = name
		fmt.Fprintln(t.streams.Out, report.PolicyLine(name))
	}
	return l.table, nil
}

// isNoInput reports whether a file among the inputs is part of --policy or of --objects.
func (t *tester) isNoInput(path string) bool {
	info, err := os.Stat(path)
	same := func(name string) bool {
		other, err := os.Stat(name)
		return err == nil && os.SameFile(info, other)
	}
	return err == nil && (slices.ContainsFunc(t.objects, func(source input.Source) bool { return same(source.Name) }) ||
		t.policy != nil && slices.ContainsFunc(t.loaded[t.policy.String()].files, func(file policy.File) bool { return same(file.Name) }))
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
