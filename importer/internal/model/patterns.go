package model

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/terms"
)

// Glob is a pattern in which * is any text.
func Glob(pattern string) Value { return withWildcards(pattern, "*") }

// Wildcard is a pattern in which * is any text, and ? any one character.
func Wildcard(pattern string) Value { return withWildcards(pattern, "*?") }

func withWildcards(pattern, wildcards string) Value {
	var parts []part
	for {
		i := strings.IndexAny(pattern, wildcards)
		if i < 0 {
			return Concat(Value{parts: append(parts, part{text: pattern})})
		}
		parts, pattern = append(parts, part{text: pattern[:i]}, part{wildcard: rune(pattern[i])}), pattern[i+1:]
	}
}

// Prefix is the pattern of the texts that start with this.
func Prefix(start Value) Value { return Concat(start, Glob("*")) }

// Suffix is the pattern of the texts that end in this.
func Suffix(end Value) Value { return Concat(Glob("*"), end) }

// Like holds if the field, as it is written, fits one of the patterns. It becomes a regex where like would say
// something else: for a literal star, a ?, or an image that could fit by its full form alone.
func Like(p Path, patterns ...Value) Condition {
	if !slices.ContainsFunc(patterns, Value.needsLike) {
		return OneOf(p, patterns...)
	}
	var plain, others []Value
	for _, pattern := range slice.Distinct(patterns, Value.key) {
		if pattern.suitsLike(p) {
			plain = append(plain, pattern)
		} else {
			others = append(others, pattern)
		}
	}
	var alternatives []Condition
	if len(others) > 0 && !slices.ContainsFunc(plain, Value.mayBeList) {
		plain, others = nil, slice.Distinct(patterns, Value.key) // one test reads better than two
	}
	if len(plain) > 0 {
		alternatives = append(alternatives, tested(p, terms.Like, plain...))
	}
	if len(others) > 0 {
		alternatives = append(alternatives, Regex(p, asRegex(p, others)))
	}
	return Any(alternatives...)
}

// needsLike reports a pattern for which equals is not the same. That could take a quantity in another spelling.
func (v Value) needsLike() bool {
	text, literal := v.Literal()
	_, isAmount := quantity.Parse(text)
	return !literal || isAmount
}

func (v Value) suitsLike(p Path) bool {
	if slices.ContainsFunc(v.parts, func(p part) bool { return p.wildcard == '?' || strings.Contains(p.text, "*") }) {
		return false
	}
	if !p.isImage() || v.mayBeList() {
		return true
	}
	// The full form differs only before the repository's own name, and gains no tag or digest.
	return len(v.parts) > 0 && v.parts[0].wildcard == '*' && (len(v.parts) == 1 || strings.IndexAny(v.parts[1].text, ":@") == 0) &&
		!slices.ContainsFunc(v.parts, func(p part) bool { return strings.Contains(p.text, "/") })
}

func asRegex(p Path, patterns []Value) Value {
	var pieces []Value
	hasDot := false
	for i, pattern := range patterns {
		if i > 0 {
			pieces = append(pieces, Text("|"))
		}
		for _, piece := range pattern.parts {
			switch {
			case piece.wildcard == '*':
				piece, hasDot = part{text: ".*"}, true
			case piece.wildcard == '?':
				piece, hasDot = part{text: "."}, true
			case piece.parameter != nil: // it is filled in as syntax
				piece.text, _ = piece.parameter.value.Literal()
				piece.parameter = nil
				fallthrough
			default:
				piece.text = regexp.QuoteMeta(piece.text)
			}
			pieces = append(pieces, Value{parts: []part{piece}})
		}
	}
	expression := Concat(pieces...)
	switch text, _ := expression.Literal(); {
	case len(expression.parts) == 1 && (text == "..*" || text == ".*."):
		return Text(".+") // which alone is any text
	case hasDot && !p.isOneLine():
		return Concat(Text("(?s)"), expression)
	}
	return expression
}

// Regex is Usher's test, which is for the whole value. The expression's text is syntax, and its references are literal.
// It must start with (?s) or (?-s) to settle whether a dot takes a line end.
func Regex(p Path, expression Value) Condition { return tested(p, terms.Regex, expression) }

// Search holds where Go's regexp.MatchString does, which looks for a match anywhere in the text.
func Search(p Path, expression string) (Condition, error) {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return Condition{}, err
	}
	if strings.Contains(expression, `\Q`) { // it may run to the end, and would swallow what is added
		expression = parsed.String()
	}
	flag, anything := "(?s)", ".*"
	switch {
	case p.isOneLine():
		flag = ""
	case hasPlainDot(parsed):
		flag, anything = "(?-s)", "(?s:.*)"
	}
	// The parser also makes a sequence of ^a|^b, so look for a bar as well.
	sequence := parsed.Op == syntax.OpConcat && !hasOuterBar(expression)
	before, after := anything, anything
	if rest, cut := strings.CutPrefix(expression, "^"); cut && sequence && parsed.Sub[0].Op == syntax.OpBeginText {
		expression, before = rest, ""
	}
	if rest, cut := strings.CutSuffix(expression, "$"); cut && sequence && parsed.Sub[len(parsed.Sub)-1].Op == syntax.OpEndText {
		expression, after = rest, ""
	}
	if after == ".*" && sequence && strings.HasSuffix(expression, after) && parsed.Sub[len(parsed.Sub)-1].Op == syntax.OpStar && hasPlainDot(parsed.Sub[len(parsed.Sub)-1]) {
		after = ""
	}
	if before+after != "" && (hasOuterBar(expression) || strings.Contains(expression, "(?")) {
		expression = "(?:" + expression + ")"
	}
	if before+after == "" && flag == "(?s)" {
		flag = ""
	}
	return Regex(p, Text(flag+before+expression+after)), nil
}

func hasPlainDot(re *syntax.Regexp) bool {
	return re.Op == syntax.OpAnyCharNotNL || slices.ContainsFunc(re.Sub, hasPlainDot)
}

// hasOuterBar asks the parser: groups at both ends keep it from taking anything out of alternatives.
func hasOuterBar(expression string) bool {
	parsed, err := syntax.Parse("()"+expression+"()", syntax.Perl)
	last := func() *syntax.Regexp { return parsed.Sub[len(parsed.Sub)-1] }
	return err != nil || parsed.Op != syntax.OpConcat || last().Op != syntax.OpCapture
}
