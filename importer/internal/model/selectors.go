package model

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BothSelect selects what each of two selectors does. Either may be nil.
func BothSelect(a, b *metav1.LabelSelector) *metav1.LabelSelector {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	terms := slices.Concat(a.MatchExpressions, b.MatchExpressions)
	for _, key := range slices.Sorted(maps.Keys(b.MatchLabels)) {
		terms = append(terms, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{b.MatchLabels[key]}})
	}
	return &metav1.LabelSelector{MatchLabels: a.MatchLabels, MatchExpressions: terms}
}
