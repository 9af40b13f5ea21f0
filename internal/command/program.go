package command

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/policy"
)

// Program is what the commands serve, check and install.
type Program struct {
	// Name is that of the command and of its objects in a cluster.
	Name, Namespace string
	// Handlers are the program's Go handlers and their groups, or nil if it has none.
	Handlers []*dispatch.Webhook
	// Flags, if set, are the program's own.
	Flags *OwnFlags
	// Parsed, if set, brings the handlers up to date with those flags.
	Parsed func() error
	// Rights are for the program's own client.
	Rights manifest.Rights
	Life   Life
}

// loaded is the program's handlers together with a policy.
type loaded struct {
	// files is empty for a program with handlers and no --policy.
	files    []policy.File
	table    *dispatch.Table
	warnings []string
	// mistakes counts the warnings that fail --strict.
	mistakes int
	// name is what a report calls it, and namespace is the install's own.
	name, namespace string
}

// policyPaths are the values of --policy, in their order.
type policyPaths []string

func (paths policyPaths) String() string { return strings.Join(paths, ", ") }

func (paths *policyPaths) Set(path string) error {
	if path == "" { // as from a variable that is not set
		return errors.New("name a file or folder, or leave the flag out")
	}
	*paths = append(*paths, path)
	return nil
}

func (p Program) policyFlag(flags *flag.FlagSet) *policyPaths {
	return p.policyFlagWith(flags, "default: the built-in starter policy")
}

// policyFlagWith is told what holds without the flag, in a program that has no handlers.
func (p Program) policyFlagWith(flags *flag.FlagSet, otherwise string) *policyPaths {
	usage := "a policy file or a folder of them at `PATH`; can be repeated (" + otherwise + ")"
	if p.Handlers != nil {
		usage = "a policy file or a folder of them at `PATH`, to run after the program's own handlers; can be repeated"
	}
	paths := new(policyPaths)
	flags.Var(paths, "policy", usage)
	return paths
}

// policyName is what a report calls the rules that [Program.load] gives for a path.
func (p Program) policyName(path string) string {
	switch {
	case p.Handlers == nil:
		return cmp.Or(path, "the built-in starter policy")
	case path == "":
		return "the handlers of " + p.Name
	}
	return "the handlers of " + p.Name + ", and " + path
}

// requirePolicy keeps the starter policy from standing in for a cluster's own. It covers
// so little that nearly any cluster would look clean.
func (p Program) requirePolicy(paths policyPaths, command string) error {
	if paths != nil || p.Handlers != nil {
		return nil
	}
	return badInput(fmt.Errorf("%s needs --policy PATH: give the file or folder that you installed, or the one that you mean to install", command))
}

// load reads and compiles the policy at paths, of which there may be none. Its errors are bad input.
func (p Program) load(paths policyPaths) (*loaded, error) {
	files, err := p.read(paths)
	if err != nil {
		return nil, badInput(err)
	}
	l, err := p.compile(files)
	if err != nil {
		return nil, badInput(err)
	}
	l.name, l.namespace = p.policyName(paths.String()), p.Namespace
	return l, nil
}

func (p Program) read(paths policyPaths) ([]policy.File, error) {
	switch {
	case paths != nil:
		return policy.Read(paths...)
	case p.Handlers == nil:
		return policy.Starter(), nil
	}
	return nil, nil
}

func (p Program) compile(files []policy.File) (l *loaded, err error) {
	l = &loaded{files: files}
	webhooks := slices.Clone(p.Handlers)
	if len(files) > 0 && (p.Handlers == nil || !isChartsDefault(files)) {
		set, err := policy.Compile(files)
		if err != nil {
			return nil, err
		}
		webhooks, l.warnings, l.mistakes = append(webhooks, set.Webhooks...), set.Warnings, set.Mistakes()
	}
	l.table, err = dispatch.NewTable(webhooks...)
	return l, err
}

// isChartsDefault reports whether the files are what the Helm chart mounts when it is given no policy.
func isChartsDefault(files []policy.File) bool {
	return len(files) == 1 && filepath.Base(files[0].Name) == "starter-unless-handlers.yaml"
}
