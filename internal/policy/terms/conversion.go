package terms

import (
	"regexp"
	"slices"
	"strings"
)

// ConversionKind is the word after a | in a reference.
type ConversionKind string

// The conversions. Lower and Replace make text of text.
const (
	AsList   ConversionKind = "list"
	AsNumber ConversionKind = "number"
	AsValue  ConversionKind = "value"
	Lower    ConversionKind = "lower"
	Replace  ConversionKind = "replace"
)

// A Conversion is one step from a field's value to a reference's.
type Conversion struct {
	Kind ConversionKind
	// Pattern and Text are those of Replace.
	Pattern *regexp.Regexp
	Text    string
}

// OfText returns what Lower or Replace makes of text. The others leave it as it is.
func (c Conversion) OfText(text string) string {
	switch c.Kind {
	case Lower:
		return strings.ToLower(text)
	case Replace:
		return c.Pattern.ReplaceAllString(text, c.Text)
	}
	return text
}

// Conversions follow one another. Those after AsList are for each of its items.
type Conversions []Conversion

// Gives is the conversion that decides the type of the result. It is empty for text.
func (all Conversions) Gives() ConversionKind {
	switch {
	case slices.ContainsFunc(all, func(c Conversion) bool { return c.Kind == AsList }):
		return AsList
	case len(all) == 0, all[len(all)-1].Kind == Lower, all[len(all)-1].Kind == Replace:
		return ""
	}
	return all[len(all)-1].Kind
}

// OfText applies those that make text of text.
func (all Conversions) OfText(text string) string {
	for _, c := range all {
		text = c.OfText(text)
	}
	return text
}
