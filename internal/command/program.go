package command

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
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
	Life  Life
}

// loaded is the program's handlers together with a policy.
type loaded struct {
	// files is empty for a program with handlers and no --policy.
	files    []policy.File
	table    *dispatch.Table
	warnings []string
	// name is what a report calls it, and namespace is the install's own.
	name, namespace string
}

func (p Program) policyFlag(flags *flag.FlagSet) *string {
	return p.policyFlagWith(flags, "default: the built-in starter policy")
}

// policyFlagWith is told what holds without the flag, in a program that has no handlers.
func (p Program) policyFlagWith(flags *flag.FlagSet, otherwise string) *string {
	usage := "a policy file or a folder of them at `PATH` (" + otherwise + ")"
	if p.Handlers != nil {
		usage = "a policy file or a folder of them at `PATH`, to run after the program's own handlers"
	}
	path := new(string)
	flags.Func("policy", usage, func(value string) error {
		if *path = value; value == "" { // as from a variable that is not set
			return errors.New("name a file or folder, or leave the flag out")
		}
		return nil
	})
	return path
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
func (p Program) requirePolicy(path, command string) error {
	if path != "" || p.Handlers != nil {
		return nil
	}
	return badInput(fmt.Errorf("%s needs --policy PATH: give the file or folder that you installed, or the one that you mean to install", command))
}

// load reads and compiles the policy at path, which may be empty. Its errors are bad input.
func (p Program) load(path string) (*loaded, error) {
	files, err := p.read(path)
	if err != nil {
		return nil, badInput(err)
	}
	l, err := p.compile(files)
	if err != nil {
		return nil, badInput(err)
	}
	l.name, l.namespace = p.policyName(path), p.Namespace
	return l, nil
}

func (p Program) read(path string) ([]policy.File, error) {
	switch {
	case path != "":
		return policy.Read(path)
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
		webhooks, l.warnings = append(webhooks, set.Webhooks...), set.Warnings
	}
	l.table, err = dispatch.NewTable(webhooks...)
	return l, err
}

// isChartsDefault reports whether the files are what the Helm chart mounts when it is given no policy.
func isChartsDefault(files []policy.File) bool {
	return len(files) == 1 && filepath.Base(files[0].Name) == "starter-unless-handlers.yaml"
}
