package patch

import (
	"strconv"
	"strings"
)

// Equal reports whether two values mean the same, whatever the order of their
// members and the spelling of their strings and numbers.
func (d *Document) Equal(other *Document) bool {
	switch {
	case d.Kind() != other.Kind():
		return false
	case d == nil || d.sameText(other):
		return true
	case d.kind == Number:
		return equalNumbers(d.raw(), other.raw())
	case !d.IsCollection():
		return d.Text() == other.Text()
	case d.Len() != other.Len():
		return false
	}
	for i, item := range d.Items() {
		if !item.Equal(other.child(i)) {
			return false
		}
	}
	for name, member := range d.Members() {
		if !member.Equal(other.member(name)) {
			return false
		}
	}
	return true
}

func equalNumbers(a, b string) bool {
	// A float64 would round a long whole number, and cannot hold 1e700 at all.
	if a == b || !strings.ContainsAny(a, ".eE") && !strings.ContainsAny(b, ".eE") {
		return a == b
	}
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y
}
