package podschema

import (
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/text/patch"
)

// Same reports whether the API server would store two values of this type alike. It
// drops most zero values and respells quantities, so what a rule wrote comes back changed.
func (t Type) Same(a, b *patch.Document) bool { return t.Within(a, b) && t.Within(b, a) }

// Within is Same, but whole may have more members, such as defaults.
func (t Type) Within(part, whole *patch.Document) bool {
	switch {
	case part.Equal(whole):
		return true
	case !whole.HasValue():
		return !part.HasValue() || t.dropsZero && isEmpty(part)
	case !part.HasValue():
		return t.dropsZero && isEmpty(whole)
	case t.Shape() == Quantity:
		return sameAmount(part, whole)
	case !part.IsCollection(), part.Kind() != whole.Kind(), part.Kind() == patch.Array && part.Len() != whole.Len():
		return false
	}
	for i, item := range part.Items() {
		if !t.Item().Within(item, whole.Index(i)) {
			return false
		}
	}
	for name, value := range part.Members() {
		if member, _ := t.Member(name); !member.Within(value, whole.Get(name)) {
			return false
		}
	}
	return true
}

func sameAmount(a, b *patch.Document) bool {
	x, okX := quantity.Of(a)
	y, okY := quantity.Of(b)
	return okX && okY && x.Cmp(y) == 0
}

func isEmpty(value *patch.Document) bool {
	return value.IsCollection() && value.Len() == 0 || IsZero(value)
}

// IsZero reports whether a value is 0, "" or false.
func IsZero(value *patch.Document) bool {
	switch value.Kind() {
	case patch.Number:
		return quantity.IsZero(value)
	case patch.Bool:
		return value.Text() == "false"
	}
	return value.Kind() == patch.String && value.Text() == ""
}
