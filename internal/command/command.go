// Package command is the command line of usher and of every program built on
// cli.Main. Each command has a file.
package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/text/spelling"
)

func commands(p Program) []command {
	return []command{
		serveCommand(p),
		checkCommand(p),
		testCommand(p),
		auditCommand(p),
		statusCommand(p),
		certsCommand(p),
		manifestsCommand(p),
		schemaCommand(p),
		versionCommand(p),
	}
}

// Streams are a command's input and output.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// The exit codes, beside 0.
const (
	// exitFailed means that something was denied, differed or could not be done.
	exitFailed = 1
	// exitBadInput means that a flag, a policy or an input file is wrong.
	exitBadInput = 2
)

type command struct {
	name string
	// arguments follow the flags in the usage line. Without any, none are accepted.
	arguments string
	summary   string
	// help is shown between the usage line and the flags.
	help string
	// define declares the flags, and returns what to run once they are parsed.
	define func(*flag.FlagSet) runner
}

type runner func(ctx context.Context, streams Streams, args []string) error

// exitError gives an error its exit code. With a nil err, nothing is printed.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

func (e *exitError) Unwrap() error { return e.err }

func badInput(err error) error { return &exitError{exitBadInput, err} }

// Run runs the command that args name, and returns the exit code.
func Run(ctx context.Context, p Program, args []string, streams Streams) int {
	err := run(ctx, p, args, streams)
	if err == nil {
		return 0
	}
	code := exitFailed
	if exit, ok := errors.AsType[*exitError](err); ok {
		if code = exit.code; exit.err == nil {
			return code
		}
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintf(streams.Err, "%s: %s\n", p.Name, dispatch.Printable(line))
	}
	return code
}

func run(ctx context.Context, p Program, args []string, streams Streams) error {
	all := commands(p)
	switch {
	case len(args) == 0:
		printOverview(streams.Err, p, all)
		return badInput(nil)
	case slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]):
		if len(args) == 1 || args[1] == "help" {
			printOverview(streams.Out, p, all)
			return nil
		}
		args = []string{args[1], "--help"}
	case args[0] == "--version":
		args = []string{"version"}
	}
	var names []string
	for _, c := range all {
		if c.name == args[0] {
			return c.run(ctx, p, args[1:], streams)
		}
		names = append(names, c.name)
	}
	return badInput(fmt.Errorf("unknown command %q: %s", args[0], spelling.Hint(args[0], names)))
}

func (c command) run(ctx context.Context, p Program, args []string, streams Streams) error {
	builtIn := flag.NewFlagSet(c.name, flag.ContinueOnError)
	run := c.define(builtIn)
	flags := p.Flags.takenBy(builtIn).beside(builtIn)
	args, err := parseInterspersed(flags, args)
	if err == nil && len(args) > 0 && c.arguments == "" {
		err = fmt.Errorf("%s takes no argument, but was given %q", c.name, args[0])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		c.printHelp(streams.Out, p, builtIn)
		return nil
	case err != nil:
		return badInput(fmt.Errorf("%w\nsee %s %s --help", withSpelling(err, flags), p.Name, c.name))
	}
	if p.Parsed != nil && loadsHandlers(builtIn) {
		if err := p.Parsed(); err != nil {
			return badInput(fmt.Errorf("%w\nsee %s %s --help", err, p.Name, c.name))
		}
	}
	return run(ctx, streams, args)
}

// withSpelling adds the nearest flag to the error about an unknown one.
func withSpelling(err error, flags *flag.FlagSet) error {
	var names []string
	flags.VisitAll(func(f *flag.Flag) { names = append(names, f.Name) })
	given, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if name, near := spelling.Nearest(given, names); unknown && near {
		return fmt.Errorf("%w: did you mean --%s?", err, name)
	}
	return err
}

// parseInterspersed lets flags follow arguments, as kubectl does, up to a "--".
func parseInterspersed(flags *flag.FlagSet, args []string) (arguments []string, err error) {
	var literal []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, literal = args[:i], args[i+1:]
	}
	for {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			return append(arguments, literal...), nil
		}
		arguments, args = append(arguments, flags.Arg(0)), flags.Args()[1:]
	}
}

func printOverview(w io.Writer, p Program, all []command) {
	fmt.Fprintf(w, "%s is a Kubernetes admission webhook.\n\nUsage: %[1]s COMMAND [flags]\n\n", p.Name)
	for _, c := range all {
		fmt.Fprintf(w, "  %-10s %s\n", c.name, c.summary)
	}
	p.Flags.describe(w, "Its own flags, which follow the command")
	fmt.Fprintf(w, "\nRun %s COMMAND --help for its flags.\n", p.Name)
}

func (c command) printHelp(w io.Writer, p Program, builtIn *flag.FlagSet) {
	var list strings.Builder
	own := p.Flags.takenBy(builtIn)
	builtIn.VisitAll(func(f *flag.Flag) { describeFlag(&list, own.nameOfBuiltIn(f.Name), f) })
	usage := []string{p.Name, c.name}
	if list.Len() > 0 {
		usage = append(usage, "[flags]")
	}
	fmt.Fprintf(w, "Usage: %s\n\n%s\n", strings.TrimSpace(strings.Join(append(usage, c.arguments), " ")), strings.TrimSpace(c.help))
	if list.Len() > 0 {
		fmt.Fprintf(w, "\nFlags:\n%s", list.String())
	}
	own.describe(w, "Flags of "+p.Name+"'s own, which manifests passes on to the Deployment")
}

func describeFlag(w io.Writer, name string, f *flag.Flag) {
	value, usage := flag.UnquoteUsage(f)
	if !slices.Contains([]string{"", "false", "0", "0s"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	dashes := "--"[:min(2, len(name))]
	fmt.Fprintf(w, "  %s\n        %s\n", strings.TrimSpace(dashes+name+" "+value), usage)
}
