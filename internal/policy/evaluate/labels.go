package evaluate

import (
	"github.com/usher/usher/internal/kube/labelselector"
	"github.com/usher/usher/internal/text/patch"
)

// selects is the test of a label selector against labels.
func selects(labels operand) (c check, unusable string) {
	if labels.value.Kind() != patch.Object {
		return c, "must be a map of labels"
	}
	shared := labels.value.Clone()
	return check{
		passes: func(selector *patch.Document) bool { return labelselector.Matches(selector, shared.Clone()) },
		wanted: func() string { return "must be a selector that matches " + labels.shown() },
	}, ""
}

// selectedBy is the test of labels against a label selector.
func selectedBy(selector operand) (c check, unusable string) {
	if selector.value.Kind() != patch.Object {
		return c, "must be a label selector"
	}
	shared := selector.value.Clone()
	return check{
		passes: func(labels *patch.Document) bool {
			return labels.Kind() == patch.Object && labelselector.Matches(shared.Clone(), labels)
		},
		absentPasses: labelselector.Matches(shared.Clone(), nil),
		wanted:       func() string { return "must be labels that the selector " + selector.shown() + " matches" },
	}, ""
}
