package symbolic

import (
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
)

func isText(t term) bool {
	f, isField := t.(field)
	_, isConstant := textOf(t)
	return isConstant || isField && (f.path.Type.Shape == podschema.String || f.path.Type.Shape == podschema.Quantity)
}

// textOperand gives text that Usher can put together.
func (e *Evaluator) textOperand(t term) (formula.Operand, bool) {
	switch t := t.(type) {
	case constant:
		return t.operand(), isText(t)
	case field:
		t.path = e.assume(t.path, podschema.String)
		return formula.Reference(t.path), isText(t)
	case joined:
		pieces := make([]formula.Operand, len(t.pieces))
		for i, piece := range t.pieces {
			var ok bool
			if pieces[i], ok = e.textOperand(piece); !ok {
				return formula.Operand{}, false
			}
		}
		return formula.Join(pieces...), true
	}
	return formula.Operand{}, false
}

// join is + of texts.
func (e *Evaluator) join(a, b term) value {
	var pieces []term
	for _, t := range []term{a, b} {
		if j, ok := t.(joined); ok {
			pieces = append(pieces, j.pieces...)
		} else if _, ok := e.textOperand(t); ok {
			pieces = append(pieces, t)
		} else {
			return e.unsupported()
		}
	}
	x, isConstant := textOf(a)
	switch y, alsoConstant := textOf(b); {
	case len(x)+len(y) > maxText || len(pieces) > maxChoices:
		return e.refuse(TooLarge())
	case isConstant && alsoConstant:
		return text(x + y)
	}
	return sure(joined{pieces: pieces})
}

// hasPart is startsWith, endsWith and contains, by where more text may stand.
func (e *Evaluator) hasPart(whole, part term, before, after bool) value {
	wanted, isConstant := textOf(part)
	if s, ok := textOf(whole); ok {
		return e.partOfConstant(s, part, before, after)
	}
	x, ok := e.excerptOf(whole, true)
	operand, usable := e.textOperand(part)
	switch {
	case isScalar(whole) || isScalar(part) && !isConstant:
		return nil
	case !ok || !usable || !x.isWhole() && !isConstant:
		return e.unsupported()
	case isConstant && wanted == "":
		return boolean(formula.Constant(true))
	case !x.isWhole():
		return boolean(x.fits(wanted, before, after))
	}
	pieces := []formula.Operand{operand}
	if before {
		pieces = slices.Insert(pieces, 0, formula.Anything())
	}
	if after {
		pieces = append(pieces, formula.Anything())
	}
	return boolean(formula.Like(x.path, formula.Join(pieces...)))
}

// partOfConstant lists what the part could be.
func (e *Evaluator) partOfConstant(whole string, part term, before, after bool) value {
	if s, ok := textOf(part); ok {
		return boolean(formula.Constant(before && after && strings.Contains(whole, s) || !before && strings.HasPrefix(whole, s) || !after && strings.HasSuffix(whole, s)))
	}
	const longest = 16
	letters := []rune(whole)
	if _, ok := e.textOperand(part); !ok || len(letters) > longest {
		return e.unsupported()
	}
	var all []*formula.Formula
	for start := range len(letters) + 1 {
		for end := start; end <= len(letters); end++ {
			if (before || start == 0) && (after || end == len(letters)) {
				all = append(all, e.equal(part, word(string(letters[start:end]))))
			}
		}
	}
	return boolean(formula.Or(all...))
}

func (e *Evaluator) matches(subject, pattern term) value {
	expression, ok := textOf(pattern)
	if !ok {
		return e.unsupported()
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return e.refuse(source.Invalid("%v", err))
	}
	if s, ok := textOf(subject); ok || isScalar(subject) {
		return boolean(formula.Constant(compiled.MatchString(s))).where(formula.Constant(ok))
	}
	if x, ok := e.excerptOf(subject, true); ok && x.isWhole() {
		return boolean(formula.Search(x.path, expression))
	}
	return e.unsupported()
}

func (e *Evaluator) toText(t term) value {
	switch t := t.(type) {
	case constant:
		if t.value != types.NullValue {
			return t.becomes(t.value.ConvertToType(types.StringType))
		}
	case position:
		return sure(joined{pieces: []term{t}})
	case joined, excerpt:
		return sure(t)
	case field:
		if p := e.assume(t.path, podschema.String); p.Type.Shape == podschema.Quantity {
			return sure(t)
		} else if !p.Type.IsCollection() && !p.Type.Fractional {
			return sure(field{path: p.As(podschema.String), member: t.member})
		}
	}
	return e.unsupported()
}

// converted has the functions from one text to another.
func (e *Evaluator) converted(function string, t term) value {
	if s, ok := textOf(t); ok {
		switch function {
		case "trim":
			s = strings.TrimSpace(s)
		case "jsonpatch.escapeKey":
			s = strings.NewReplacer("~", "~0", "/", "~1").Replace(s)
		default:
			s = inCase(s, function)
		}
		return t.(constant).becomes(types.String(s))
	}
	if x, ok := e.excerptOf(t, true); ok && strings.HasSuffix(function, "Ascii") {
		x.folded = function
		return sure(x)
	}
	return e.unsupported()
}

// inCase is lowerAscii or upperAscii.
func inCase(s, function string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case function == "lowerAscii" && 'A' <= r && r <= 'Z':
			return r - 'A' + 'a'
		case function == "upperAscii" && 'a' <= r && r <= 'z':
			return r - 'a' + 'A'
		}
		return r
	}, s)
}

func (e *Evaluator) replaced(args []value) value {
	texts := make([]string, len(args))
	for i, arg := range args {
		var ok bool
		if texts[i], ok = arg.onlyText(); !ok {
			return e.unsupported()
		}
	}
	if (len(texts[0])+1)*len(texts[2]) > maxText {
		return e.refuse(TooLarge())
	}
	return text(strings.ReplaceAll(texts[0], texts[1], texts[2]))
}

func (e *Evaluator) joinedBy(t, separator term) value {
	l, isList := t.(list)
	items, ok := l.items()
	if !ok || !isList {
		return e.unsupported()
	}
	all := text("")
	for i, item := range items {
		if i > 0 {
			all = pairs(all, sure(separator), e.join)
		}
		all = pairs(all, sure(item), e.join)
	}
	return all
}
