// Package slice has what the standard package slices lacks.
package slice

import "slices"

// Map converts each item.
func Map[T, U any](all []T, convert func(T) U) []U {
	converted := make([]U, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

// Distinct keeps the first of those with the same key.
func Distinct[T any](all []T, key func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool {
		k := key(one)
		known := seen[k]
		seen[k] = true
		return known
	})
}
