package patch

import (
	"slices"
	"sort"
)

type move struct{ from, to int }

// movesTo returns the fewest moves that put a sorted list of distinct numbers into
// the given order, in O(n log n).
//
// The longest increasing run stays where it is. Every other item has two slots on
// one line, where it is and where it is going, and its index at any moment is the
// number of filled slots before its own.
func movesTo(order []int) []move {
	stays := longestIncreasing(order)
	size := slices.Max(order) + 1
	followers := make([][]int, size+1) // by the staying item that they go behind, plus one
	anchor := 0
	for i, item := range order {
		if stays[i] {
			anchor = item + 1
		} else {
			followers[anchor] = append(followers[anchor], item)
		}
	}
	oldSlot, newSlot, slots := make([]int, size), make([]int, size), 0
	for anchor, items := range followers {
		if anchor > 0 {
			oldSlot[anchor-1] = slots
			slots++
		}
		for _, item := range items {
			newSlot[item] = slots
			slots++
		}
	}
	filled := make(counter, slots+1)
	for _, item := range order {
		filled.add(oldSlot[item], 1)
	}
	var moves []move
	for i, item := range order {
		if stays[i] {
			continue
		}
		from := filled.before(oldSlot[item])
		filled.add(oldSlot[item], -1)
		moves = append(moves, move{from, filled.before(newSlot[item])})
		filled.add(newSlot[item], 1)
	}
	return moves
}

// longestIncreasing marks the members of a longest increasing subsequence.
func longestIncreasing(numbers []int) []bool {
	var tails []int // for each length, where the run with the lowest end ends
	previous := make([]int, len(numbers))
	for i, n := range numbers {
		length := sort.Search(len(tails), func(j int) bool { return numbers[tails[j]] >= n })
		previous[i] = -1
		if length > 0 {
			previous[i] = tails[length-1]
		}
		if length == len(tails) {
			tails = append(tails, i)
		}
		tails[length] = i
	}
	marked := make([]bool, len(numbers))
	for i := tails[len(tails)-1]; i >= 0; i = previous[i] {
		marked[i] = true
	}
	return marked
}

// counter is a Fenwick tree.
type counter []int

func (c counter) add(slot, n int) {
	for i := slot + 1; i < len(c); i += i & -i {
		c[i] += n
	}
}

func (c counter) before(slot int) (sum int) {
	for i := slot; i > 0; i -= i & -i {
		sum += c[i]
	}
	return sum
}
