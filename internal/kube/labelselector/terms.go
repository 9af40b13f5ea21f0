package labelselector

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Terms writes all that a selector requires as expressions, in a stable order. A nil selector has none.
func Terms(selector *metav1.LabelSelector) (terms []metav1.LabelSelectorRequirement) {
	if selector == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		terms = append(terms, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	return append(terms, selector.MatchExpressions...)
}

// Includes reports whether a selector has every term of another, and so selects nothing that the other does not.
func Includes(selector, other *metav1.LabelSelector) bool {
	has := Terms(selector)
	for _, wanted := range Terms(other) {
		same := func(term metav1.LabelSelectorRequirement) bool {
			return term.Key == wanted.Key && term.Operator == wanted.Operator &&
				slices.Equal(slices.Sorted(slices.Values(term.Values)), slices.Sorted(slices.Values(wanted.Values)))
		}
		if !slices.ContainsFunc(has, same) {
			return false
		}
	}
	return true
}
