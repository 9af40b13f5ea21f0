// Package labelselector matches labels against both forms of selector: a plain map, as a Service has, and
// matchLabels with matchExpressions. It is not apimachinery's, which refuses a selector
// whose text is no valid label, where this one only finds no match.
package labelselector

import (
	"slices"

	"github.com/usher/usher/internal/text/patch"
)

// Matches reports whether the labels meet every term.
func Matches(selector, labels *patch.Document) bool {
	return selector.Kind() == patch.Object && Unmet(selector, labels) == nil
}

// Unmet lists the key of each term that the labels do not meet.
func Unmet(selector, labels *patch.Document) (keys []string) {
	for key, term := range selector.Members() {
		switch {
		case key == "matchLabels" && term.Kind() == patch.Object:
			keys = append(keys, Unmet(term, labels)...)
		case key == "matchExpressions" && term.Kind() == patch.Array:
			for _, expression := range term.Items() {
				if !holds(expression, labels) {
					keys = append(keys, expression.Get("key").Text())
				}
			}
		case (key == "matchLabels" || key == "matchExpressions") && !term.HasValue():
		case !term.IsScalar() || !labels.Get(key).HasValue() || labels.Get(key).Text() != term.Text():
			keys = append(keys, key)
		}
	}
	return keys
}

// Keys lists the key of each term.
func Keys(selector *patch.Document) (keys []string) {
	for key, term := range selector.Members() {
		switch {
		case key == "matchLabels" && term.Kind() == patch.Object:
			keys = append(keys, Keys(term)...)
		case key == "matchExpressions" && term.Kind() == patch.Array:
			for _, expression := range term.Items() {
				keys = append(keys, expression.Get("key").Text())
			}
		default:
			keys = append(keys, key)
		}
	}
	return keys
}

func holds(expression, labels *patch.Document) bool {
	label, listed := labels.Get(expression.Get("key").Text()), false
	for _, value := range expression.Get("values").Items() {
		listed = listed || label.HasValue() && value.Text() == label.Text()
	}
	holding := []string{"NotIn", "DoesNotExist"}
	if listed {
		holding = []string{"In", "Exists"}
	} else if label.HasValue() {
		holding = []string{"NotIn", "Exists"}
	}
	return slices.Contains(holding, expression.Get("operator").Text())
}
