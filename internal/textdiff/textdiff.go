// Package textdiff shows how two texts differ, line by line, for people to read.
package textdiff

import (
	"slices"
	"strings"
)

// contextLines is how many unchanged lines are shown on each side of a change.
const contextLines = 3

// maxCells bounds the comparison table. Past it, the stretch between the first
// and the last difference is shown as replaced: still right, only longer.
const maxCells = 4 << 20

// Diff returns "" when the texts are equal. Otherwise each line of the result
// starts with "- " (only in before), "+ " (only in after) or two spaces, and
// "  ..." stands for unchanged lines that are left out.
func Diff(before, after string) string {
	if before == after {
		return ""
	}
	lines := align(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after)))
	var out strings.Builder
	skipping := false
	for i, l := range lines {
		nearby := lines[max(i-contextLines, 0):min(i+contextLines+1, len(lines))]
		shown := slices.ContainsFunc(nearby, func(l line) bool { return l.mark != same })
		switch {
		case shown:
			out.WriteString(l.mark + l.text)
			if !strings.HasSuffix(l.text, "\n") {
				out.WriteString(" (no newline at the end)\n")
			}
		case !skipping:
			out.WriteString("  ...\n")
		}
		skipping = !shown
	}
	return out.String()
}

const (
	same    = "  "
	removed = "- "
	added   = "+ "
)

type line struct{ mark, text string }

func marked(lines []line, mark string, texts ...string) []line {
	for _, text := range texts {
		lines = append(lines, line{mark, text})
	}
	return lines
}

// align merges a and b around their longest common subsequence.
func align(a, b []string) []line {
	var lines []line
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		lines, a, b = marked(lines, same, a[0]), a[1:], b[1:]
	}
	n, m := len(a), len(b)
	for n > 0 && m > 0 && a[n-1] == b[m-1] {
		n, m = n-1, m-1
	}
	i, j := 0, 0
	if n*m <= maxCells {
		common := commonLengths(a[:n], b[:m])
		for i < n && j < m {
			switch {
			case a[i] == b[j]:
				lines, i, j = marked(lines, same, a[i]), i+1, j+1
			case common[i+1][j] >= common[i][j+1]:
				lines, i = marked(lines, removed, a[i]), i+1
			default:
				lines, j = marked(lines, added, b[j]), j+1
			}
		}
	}
	lines = marked(lines, removed, a[i:n]...)
	lines = marked(lines, added, b[j:m]...)
	return marked(lines, same, a[n:]...)
}

// commonLengths gives, at [i][j], how many lines a[i:] and b[j:] share in order.
func commonLengths(a, b []string) [][]int32 {
	table := make([][]int32, len(a)+1)
	table[len(a)] = make([]int32, len(b)+1)
	for i := len(a) - 1; i >= 0; i-- {
		table[i] = make([]int32, len(b)+1)
		for j := len(b) - 1; j >= 0; j-- {
			if a[i] == b[j] {
				table[i][j] = table[i+1][j+1] + 1
			} else {
				table[i][j] = max(table[i+1][j], table[i][j+1])
			}
		}
	}
	return table
}
