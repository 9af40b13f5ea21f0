package command

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/usher/usher/importer/internal/report"
	"github.com/usher/usher/internal/check/input"
)

const usage = `usher-import converts Kyverno, Gatekeeper and CEL policies to Usher's, exactly or not at all.

Usage: usher-import --out FOLDER [flags] PATH...

A PATH is a file, a folder, or - for standard input.
The exit code is 0 if all was converted, 1 if something was left out or a test differs, and 2 for bad input.

`

type options struct {
	paths, objects []string
	ignored        []input.Glob
	out            string
	test           bool
	format         func(report.Report, io.Writer) error
}

func (o *options) flags() *flag.FlagSet {
	flags := flag.NewFlagSet("usher-import", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.out, "out", "", "the `folder` to write the policies to")
	flags.Func("objects", "a `path` with objects that policies refer to, such as CRDs and parameters; can be repeated", func(path string) error {
		o.objects = append(o.objects, path)
		return nil
	})
	flags.BoolVar(&o.test, "test", false, "play the kyverno-test.yaml files in the folders against the result")
	flags.Func("ignore", "pass over the files and folders that match this `glob`; can be repeated", func(pattern string) error {
		glob, err := input.ParseGlob(pattern)
		o.ignored = append(o.ignored, glob)
		return err
	})
	flags.Func("o", "the report's `format`: text or json", func(name string) error {
		if o.format = map[string]func(report.Report, io.Writer) error{"text": report.Report.Text, "json": report.Report.JSON}[name]; o.format == nil {
			return errors.New("write text or json")
		}
		return nil
	})
	return flags
}

// parse lets flags follow paths, as usher does, up to a "--".
func parse(args []string, help io.Writer) (options, error) {
	o := options{format: report.Report.Text}
	flags := o.flags()
	var literal []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, literal = args[:i], args[i+1:]
	}
	err := flags.Parse(args)
	for ; err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		o.paths = append(o.paths, flags.Arg(0))
	}
	switch o.paths = append(o.paths, literal...); {
	case errors.Is(err, flag.ErrHelp):
		printHelp(help, flags)
	case err != nil:
		err = fmt.Errorf("%w; see usher-import --help", err)
	case o.out == "" || len(o.paths) == 0:
		err = errors.New("name the output folder and what to import, as in: usher-import --out policy/ kyverno/")
	case slices.Contains(o.paths, "-") && slices.Contains(o.objects, "-"):
		err = errors.New("standard input can be read only once: put the objects in a file")
	}
	return o, err
}

func printHelp(w io.Writer, flags *flag.FlagSet) {
	fmt.Fprint(w, usage)
	flags.VisitAll(func(f *flag.Flag) {
		value, text := flag.UnquoteUsage(f)
		fmt.Fprintf(w, "  %-16s %s\n", "--"[:min(len(f.Name), 2)]+f.Name+" "+value, text)
	})
}
