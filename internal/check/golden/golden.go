// Package golden compares what a policy makes of a folder of inputs with the
// results that are stored beside them.
package golden

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/text/atomicfile"
	"github.com/usher/usher/internal/text/textdiff"
)

// Suite says how to run the cases.
type Suite struct {
	// Config is completed, for each case, with its Table, Old and Objects.
	Config check.Config
	// Load is given the policy.yaml nearest to a case, or "" if it has none.
	Load func(policyPath string) (*dispatch.Table, error)
	// IsNoInput picks out files that are not inputs, whatever their names.
	IsNoInput func(path string) bool
	// Ignored files and folders are neither read nor changed.
	Ignored []input.Glob
	// Update rewrites the golden files, and removes those that have no input.
	Update bool
}

// Status is how a case ended.
type Status uint8

// Failed is a difference from the golden file, and Broken is bad input.
const (
	Passed Status = iota
	Updated
	Failed
	Broken
)

// Outcome is one case's result.
type Outcome struct {
	// Path is the input's or, without one, the stray file's.
	Path    string
	Status  Status
	Message string
	// Diff goes from the golden file to the present result.
	Diff string
}

// Run runs every case in and below a folder.
func (s Suite) Run(ctx context.Context, folder string, each func(Outcome)) error {
	if input.Ignores(s.Ignored, folder) {
		return fmt.Errorf("--ignore leaves nothing to read in %s", folder)
	}
	cases, err := discover(folder, s.Ignored, s.IsNoInput)
	if err != nil {
		return err
	}
	for _, c := range cases {
		outcome, err := s.run(ctx, c)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			outcome.Status, outcome.Message = Broken, err.Error()
		}
		each(outcome)
	}
	return nil
}

func (s Suite) run(ctx context.Context, c *testCase) (Outcome, error) {
	want, err := s.stored(c)
	switch {
	case err != nil:
		return Outcome{Path: c.golden}, err
	case c.input == "" && c.old != "":
		return Outcome{Path: c.old}, fmt.Errorf("these old objects have no input beside them, such as %s.yaml", c.stem)
	case c.input == "" && s.Update:
		return Outcome{Path: c.golden, Status: Updated, Message: "removed, as it has no input"}, os.Remove(c.golden)
	case c.input == "":
		return Outcome{Path: c.golden, Status: Failed, Message: "this golden file has no input"}, nil
	}
	outcome := Outcome{Path: c.input}
	got, err := s.result(ctx, c)
	if err != nil {
		return outcome, err
	}
	path := c.stem + goldenSuffix
	switch outcome.Diff = textdiff.Diff(want, got); {
	case outcome.Diff == "":
	case s.Update:
		outcome.Status, outcome.Message = Updated, "wrote "+path
		return outcome, atomicfile.Write(path, []byte(got), 0o644)
	case c.golden == "":
		outcome.Status, outcome.Message = Failed, path+" is missing"
	default:
		outcome.Status, outcome.Message = Failed, "the result (+) differs from "+path+" (-)"
	}
	return outcome, nil
}

// stored reads the case's golden file, if it has one.
func (s Suite) stored(c *testCase) (string, error) {
	if c.golden == "" {
		return "", nil
	}
	data, err := os.ReadFile(c.golden)
	if err != nil {
		return "", err
	}
	want, err := canonical(c.golden, data)
	switch {
	case len(data) > 0 && !strings.Contains(want+string(data), "\nverdict:"):
		// Other tools use the suffix too, and an update must not cost them their files.
		return "", errors.New("this is not one of this command's golden files: move it out of the folder")
	case s.Update:
		return want, nil // one that is no longer YAML, as after a merge conflict, is replaced
	}
	return want, err
}

func (s Suite) result(ctx context.Context, c *testCase) (_ string, err error) {
	config := s.Config
	config.Show, config.Golden = true, true
	if config.Table, err = s.Load(c.policy); err != nil {
		return "", err
	}
	if c.old != "" {
		config.Old = []input.Source{input.File(c.old)}
	}
	if c.objects != "" {
		config.Objects = append(slices.Clip(config.Objects), input.File(c.objects))
	}
	var got recorder
	summary, err := check.Run(ctx, config, []input.Source{input.Found(c.input)}, &got)
	switch {
	case err != nil:
		return "", err
	case summary.Objects == 0:
		return "", fmt.Errorf("%s has no object to test", c.input)
	case c.old != "" && !got.updates:
		return "", fmt.Errorf("no object has the kind, namespace and name of one in %s", c.old)
	}
	return got.String(), nil
}
