package command

import (
	"context"
	"slices"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/kyverno/replay"
	"github.com/usher/usher/importer/internal/report"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/check/input"
)

// play adds the results of the tests to the report.
func play(suites []*replay.Suite, policies []*convert.Policy, others []*source.Object, sources []convert.Source, result *report.Report) {
	player := replay.Player{Policies: policies, Convert: func(given, more []*source.Object) []*convert.Policy {
		return convert.Run(convert.NewInput(given, slices.Concat(others, more)), nil, sources...)
	}}
	for _, suite := range suites {
		tests, err := player.Play(context.Background(), suite)
		if result.Tests = append(result.Tests, tests...); err != nil {
			result.Problems = append(result.Problems, &input.Problem{File: suite.File(), Message: err.Error()})
		}
	}
	if len(suites) == 0 {
		result.Notes = append(result.Notes, "there is no kyverno-test.yaml to play")
	}
}
