package golden

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check/input"
)

const (
	goldenSuffix = ".golden"
	oldSuffix    = ".old"
	policyStem   = "policy"
)

// testCase is the files that share a stem, which is a path less its suffixes.
type testCase struct {
	stem string
	// Any of these may be missing.
	input, old, golden string
	// policy is the nearest policy file at or above the case.
	policy string
}

// discover finds the cases in and below a folder, in name order.
func discover(folder string, isPolicy func(path string) bool) ([]*testCase, error) {
	var errs []error
	var cases []*testCase
	byStem := map[string]*testCase{}
	input.Walk(folder, func(path string, err error) {
		isGolden := strings.HasSuffix(path, goldenSuffix)
		stem := strings.TrimSuffix(path, filepath.Ext(path))
		switch {
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", path, err))
			return
		case !isGolden && (!input.IsManifest(path) || isPolicy(path) || filepath.Base(stem) == policyStem):
			return
		}
		stem, isOld := strings.CutSuffix(stem, oldSuffix)
		if isGolden && isOld {
			stem += oldSuffix // no input has such a golden file
		}
		c := byStem[stem]
		if c == nil {
			c = &testCase{stem: stem}
			byStem[stem], cases = c, append(cases, c)
		}
		slot := &c.input
		if isGolden {
			slot = &c.golden
		} else if isOld {
			slot = &c.old
		}
		if *slot != "" {
			errs = append(errs, fmt.Errorf("%s and %s would share a golden file: rename one", *slot, path))
		}
		*slot = path
	})
	for _, c := range cases {
		c.policy = nearestPolicy(filepath.Dir(c.stem))
	}
	if len(errs) == 0 && !slices.ContainsFunc(cases, func(c *testCase) bool { return c.input != "" }) {
		errs = append(errs, fmt.Errorf("%s has no inputs: add .yaml, .yml or .json files with objects in them", folder))
	}
	return cases, errors.Join(errs...)
}

// nearestPolicy looks in a folder and in those that its path names, so that testing
// a part of a tree gives the same results as testing the whole.
func nearestPolicy(dir string) string {
	for below := ""; dir != below && filepath.Base(below) != ".."; dir, below = filepath.Dir(dir), dir {
		for _, extension := range input.Extensions() {
			path := filepath.Join(dir, policyStem+extension)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return ""
}
