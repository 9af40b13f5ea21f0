// Package command is the command line of usher-import.
package command

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/kyverno/replay"
	"github.com/usher/usher/importer/internal/output"
	"github.com/usher/usher/importer/internal/report"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/check/input"
	terminal "github.com/usher/usher/internal/check/report"
)

const badInput = 2

// Run runs the program, and returns its exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	o, err := parse(args, stdout)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	var result *report.Report
	if err == nil {
		result, err = o.run(stdin, sources())
	}
	if err == nil {
		for _, problem := range result.Problems {
			fmt.Fprintln(stderr, terminal.Printable(problem.Error()))
		}
		err = o.format(*result, stdout)
	}
	if err != nil {
		fmt.Fprintln(stderr, "usher-import:", terminal.Printable(err.Error()))
		return badInput
	}
	return result.ExitCode()
}

func (o options) run(stdin io.Reader, sources []convert.Source) (*report.Report, error) {
	given, others := source.ReadFiles(o.paths, stdin, o.ignored...), source.ReadFiles(o.objects, stdin, o.ignored...)
	result := &report.Report{Folder: o.out, Problems: slices.Concat(given.Problems, others.Problems)}
	if len(given.Charts) > 0 {
		result.Notes = append(result.Notes, "the templates of a Helm chart were passed over, so pipe in helm template for those: "+terminal.Some(given.Charts))
	}
	var tests replay.Found
	if o.test {
		tests = replay.Find(o.paths)
		result.Problems, others.Objects = append(result.Problems, tests.Problems...), append(others.Objects, tests.CustomKinds()...)
	}
	folder := output.Folder(o.out)
	earlier, err := folder.Open()
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	policies := convert.Run(convert.NewInput(given.Objects, others.Objects), earlier, sources...)
	if len(policies) == 0 && result.ExitCode() == 0 {
		return nil, fmt.Errorf("there is no policy of Kyverno, Gatekeeper or Kubernetes in %s", strings.Join(o.paths, ", "))
	}
	if err := write(policies, folder, earlier, result); err != nil {
		return nil, err
	}
	if o.test {
		play(tests.Suites, policies, others.Objects, sources, result)
	}
	return result, nil
}

// write writes the policies, and adds them to the report.
func write(policies []*convert.Policy, folder output.Folder, earlier []convert.Earlier, result *report.Report) error {
	wrote := false
	for _, p := range policies {
		before := slices.IndexFunc(earlier, func(e convert.Earlier) bool { return e.Origin == p.Object.String() })
		if p.Text == nil && before >= 0 {
			result.Notes = append(result.Notes, fmt.Sprintf("%s.yaml is from an earlier import of the %s, and stays as it was", earlier[before].Name, p.Object))
		}
		if p.Text != nil {
			if err := folder.Write(p); err != nil {
				return err
			}
		}
		path := ""
		if p.Text != nil { // writing may have left it out
			path, wrote = folder.Path(p), true
		}
		result.Add(p, path)
	}
	if !wrote {
		return nil
	}
	if err := folder.Check(); err != nil {
		for line := range strings.Lines(err.Error()) {
			result.Problems = append(result.Problems, &input.Problem{File: string(folder), Message: "the folder does not load under --strict: " + strings.TrimSpace(line)})
		}
	}
	return nil
}
