// Package spelling finds the word that a user probably meant.
package spelling

import (
	"fmt"
	"strings"
)

// Nearest returns the word closest to typed, and whether it is close enough to
// be a slip of the finger.
func Nearest(typed string, words []string) (nearest string, near bool) {
	const longest = 64 // no valid word is longer, and the distance is quadratic
	typed = strings.ToLower(typed[:min(len(typed), longest)])
	best := 2 * longest
	for _, word := range words {
		if d := distance(typed, strings.ToLower(word)); d < best {
			nearest, best = word, d
		}
	}
	return nearest, best <= 1+len(typed)/5
}

// Slip is Nearest, for where a wrong guess would refuse a real word: two edits at most count as near.
func Slip(typed string, words []string) (meant string, slip bool) {
	meant, near := Nearest(typed, words)
	return meant, near && distance(strings.ToLower(typed), strings.ToLower(meant)) <= 2
}

// Hint suggests the nearest word, or lists the choices if none is near and they are few.
func Hint(typed string, words []string) string {
	nearest, near := Nearest(typed, words)
	if near || len(words) > 20 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of: " + strings.Join(words, ", ")
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], d[i-2][j-2]+1)
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
