// Package quantity reads numbers and Kubernetes quantities from documents.
package quantity

import (
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/text/patch"
)

// Quantities are compared as big integers, so 1e999999999 would take minutes.
const (
	maxLength   = 64
	maxExponent = 308
)

// Amount is a quantity with the spelling that its author gave it.
type Amount struct {
	Value resource.Quantity
	Text  string
}

// Of reads a JSON number, or a string such as "1.5Gi".
func Of(value *patch.Document) (Amount, bool) {
	if kind := value.Kind(); kind != patch.Number && kind != patch.String {
		return Amount{}, false
	}
	return Parse(value.Text())
}

// IsZero reports whether a value is a quantity, and is 0.
func IsZero(value *patch.Document) bool {
	if text := value.Text(); text == "" || '1' <= text[0] && text[0] <= '9' {
		return false // even the smallest amount is rounded up
	}
	amount, ok := Of(value)
	return ok && amount.Value.IsZero()
}

// Parse reads text such as "1.5Gi".
func Parse(text string) (Amount, bool) {
	if len(text) > maxLength {
		return Amount{}, false
	}
	hasDigit := false
	for i := range len(text) {
		switch c := text[i]; {
		case '0' <= c && c <= '9':
			hasDigit = true
		case c == 'e' || c == 'E':
			// What is not a number, such as the i of Ei, reads as 0.
			if exponent, _ := strconv.Atoi(text[i+1:]); exponent > maxExponent || exponent < -maxExponent {
				return Amount{}, false
			}
		}
	}
	if !hasDigit {
		return Amount{}, false
	}
	value, err := resource.ParseQuantity(text)
	return Amount{value, text}, err == nil
}

// Cmp is negative, zero or positive as a is less than, equal to or more than b.
func (a Amount) Cmp(b Amount) int { return a.Value.Cmp(b.Value) }

// Float is the nearest float64.
func (a Amount) Float() float64 { return a.Value.AsApproximateFloat64() }

// Exceeds is false unless both are quantities.
func Exceeds(a, b *patch.Document) bool {
	if a == nil || b == nil || a.Equal(b) {
		return false
	}
	x, okX := Of(a)
	y, okY := Of(b)
	return okX && okY && x.Cmp(y) > 0
}
