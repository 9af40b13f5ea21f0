package command

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"

	"github.com/usher/usher/internal/check"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/cluster/inspect"
	"github.com/usher/usher/internal/text/spelling"
)

func checkCommand(p Program) command {
	return command{
		name:      "check",
		arguments: "PATH...",
		summary:   "Show what a cluster would do with manifests, offline",
		help: fmt.Sprintf(`
Run objects through the same handlers as the server, with no cluster. A PATH is a YAML
or JSON file, a folder of them, or - for standard input. It may hold objects, Lists and
saved AdmissionReviews. Namespace objects anywhere in the input decide namespaceSelector.
Rules look up other objects in the input, in --objects and, with --cluster, in the cluster.

  %[1]s check --explain pod.yaml
  helm template ./chart | %[1]s check -
  %[1]s check --cluster manifests/

Exit code 0: everything is admitted. 1: something is denied. 2: bad input.`, p.Name),
		define: func(flags *flag.FlagSet) runner {
			c := &checker{program: p, policy: p.policyFlagWith(flags, "default: the built-in starter policy, or with --cluster the installed one"), install: installFlag(flags), config: p.submissionFlags(flags), ignored: ignoreFlag(flags), strict: strictFlag(flags)}
			c.others = otherObjectsFlags(flags)
			flags.StringVar(&c.format, "o", "text", "the output `FORMAT`: text, json, sarif, junit, or yaml for the objects as admitted")
			flags.BoolVar(&c.config.Explain, "explain", false, "show each object's journey as diffs, and why each rule did or did not apply")
			flags.BoolVar(&c.config.Delete, "delete", false, "check deleting the objects")
			flags.Func("old", "stored objects at `PATH`: an input with the same kind, namespace and name is an UPDATE (repeatable)", appendTo(&c.old))
			flags.StringVar(&c.stdinName, "stdin-name", "", "the `PATH` by which reports name standard input")
			return c.run
		},
	}
}

const checkHeapFloor = 48 << 20

type checker struct {
	program   Program
	policy    *policyPaths
	install   *inspect.Install
	strict    *bool
	config    *check.Config
	others    *otherObjects
	format    string
	old       []string
	ignored   *[]input.Glob
	stdinName string
}

func (c *checker) run(ctx context.Context, streams Streams, paths []string) (err error) {
	if err := c.validate(paths); err != nil {
		return badInput(err)
	}
	if c.config.Cluster, err = c.others.connect(ctx, streams); err != nil {
		return err
	}
	loaded, err := c.program.loadFor(ctx, *c.policy, c.config.Cluster, *c.install)
	if err != nil {
		return err
	}
	if err := loaded.heedWarnings(streams.Err, *c.strict); err != nil {
		return err
	}
	stdin := &interruptible{ctx: ctx, source: streams.In}
	c.config.Table, c.config.Old = loaded.table, input.Sources(c.old, stdin, *c.ignored...)
	c.config.Policy, c.config.OwnNamespace, c.config.Show = loaded.name, loaded.namespace, c.format == "yaml"
	c.config.Objects = input.Sources(c.others.paths, stdin, *c.ignored...)
	sources := input.Sources(paths, stdin, *c.ignored...)
	input.NameStdin(sources, cmp.Or(c.stdinName, input.StdinName))

	// A stream keeps so little alive that the collector would hardly ever stop, which
	// doubles the time. Unlike a higher GOGC, this does not multiply the memory of a List's text.
	defer runtime.KeepAlive(make([]byte, checkHeapFloor))

	summary, err := check.Run(ctx, *c.config, sources, report.WithProgress(c.writer(streams), streams.Err))
	switch {
	case err != nil:
		return badInput(err) // not exitFailed, which says that something is denied
	case summary.Problems > 0 && c.format != "text" && c.format != "yaml":
		return badInput(fmt.Errorf("the input has %s: see the report", report.Count(summary.Problems, "error")))
	case summary.Problems > 0:
		return badInput(nil)
	case summary.Denied > 0:
		return &exitError{code: exitFailed}
	}
	return nil
}

func (c *checker) validate(paths []string) error {
	formats := []string{"text", "json", "yaml", "sarif", "junit"}
	switch {
	case len(paths) == 0:
		return errors.New("name the files or folders to check, or - for standard input")
	case !slices.Contains(formats, c.format):
		return fmt.Errorf("unknown format %q: %s", c.format, spelling.Hint(c.format, formats))
	case c.config.Explain && (c.format == "sarif" || c.format == "junit"):
		return fmt.Errorf("%s has no place for --explain: use -o text or -o json", c.format)
	case c.config.Delete && len(c.old) > 0:
		return errors.New("--delete takes the objects as stored, so it cannot go with --old")
	}
	return errors.Join(readsStdinOnce(paths, c.old, c.others.paths), validateSubmission(c.config))
}

func (c *checker) writer(streams Streams) report.Writer {
	switch c.format {
	case "json":
		return report.NewJSON(streams.Out)
	case "sarif":
		return report.NewSARIF(streams.Out, c.program.Name)
	case "junit":
		return report.NewJUnit(streams.Out, c.config.Policy)
	case "yaml":
		return report.NewYAML(streams.Out, report.NewText(streams.Err, report.PaletteFor(streams.Err)))
	}
	return report.NewText(streams.Out, report.PaletteFor(streams.Out))
}
