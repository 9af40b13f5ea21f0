package symbolic

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/internal/kube/podschema"
)

// An excerpt is a part of a field's text, which a test of the whole text can find again.
type excerpt struct {
	sealed
	path *formula.Path
	// before and after are regular expressions for the rest. There is only one way to match them, since the part has none of the separators.
	before, after, separators string
	// exists holds if the text has such a part.
	exists []*formula.Formula
	// folded names the function that has changed its case, if any.
	folded string
}

// parts are the result of split.
type parts struct {
	sealed
	of        excerpt
	separator string
}

// maxRepeat is RE2's bound on a count.
const maxRepeat = 1000

func (e *Evaluator) excerptOf(t term, usedAsText bool) (excerpt, bool) {
	if f, ok := t.(field); ok {
		if usedAsText {
			f.path = e.assume(f.path, podschema.String)
		}
		return excerpt{path: f.path}, isText(f)
	}
	x, ok := t.(excerpt)
	return x, ok
}

func (x excerpt) isWhole() bool { return x.separators == "" && x.folded == "" }

// letter matches any one character of the part.
func (x excerpt) letter() string {
	if x.separators == "" {
		return "."
	}
	return "[^" + strings.ReplaceAll(regexp.QuoteMeta(x.separators), "-", `\-`) + "]"
}

func (x excerpt) matching(inner string) *formula.Formula {
	return formula.Regex(x.path, "(?s)"+x.before+inner+x.after, x.exists...)
}

// fits holds if the part is the text, perhaps with more before or after it.
func (x excerpt) fits(s string, before, after bool) *formula.Formula {
	if strings.ContainsAny(s, x.separators) || inCase(s, x.folded) != s {
		return formula.Constant(false)
	}
	inner := regexp.QuoteMeta(s)
	if x.folded != "" {
		// The flag i would also take the Kelvin sign for a k.
		inner = regexp.MustCompile("[a-zA-Z]").ReplaceAllStringFunc(inner, func(letter string) string {
			return "[" + strings.ToLower(letter) + strings.ToUpper(letter) + "]"
		})
	}
	if before {
		inner = x.letter() + "*" + inner
	}
	if after {
		inner += x.letter() + "*"
	}
	return x.matching(inner)
}

func (e *Evaluator) longAs(x excerpt, least int) *formula.Formula {
	switch {
	case least < 1:
		return formula.Constant(true)
	case least > maxRepeat:
		return e.undecidable()
	case x.separators == "":
		return formula.LongAs(x.path, least)
	}
	return x.matching(fmt.Sprintf("%s{%d,}", x.letter(), least))
}

func (e *Evaluator) split(t, by term) value {
	separator, ok := textOf(by)
	if s, isConstant := textOf(t); isConstant && ok {
		l := list{parameter: t.(constant).parameter}
		for part := range strings.SplitSeq(s, separator) {
			l.segments = append(l.segments, single(text(part)))
		}
		return sure(l)
	}
	x, isText := e.excerptOf(t, true)
	if !ok || !isText || separator == "" || strings.ContainsAny(separator, x.separators) || strings.ContainsFunc(separator, unicode.IsLetter) {
		return e.unsupported()
	}
	return sure(parts{of: x, separator: separator})
}

// one returns an excerpt for some part, with the expressions for a part before it and for all that may follow it.
func (e *Evaluator) one(p parts) (x excerpt, earlier, rest string) {
	if len(p.separator) != 1 {
		e.unsupported()
	}
	x, mark := p.of, regexp.QuoteMeta(p.separator)
	x.separators += p.separator
	return x, "(?:" + x.letter() + "*" + mark + ")", "(?:" + mark + p.of.letter() + "*)?"
}

func (e *Evaluator) hasParts(p parts, least int) *formula.Formula {
	if least <= 1 {
		return formula.Constant(true)
	}
	_, earlier, _ := e.one(p)
	switch {
	case least > maxRepeat:
		return e.undecidable()
	case least == 2 && p.of.separators == "":
		return formula.Like(p.of.path, formula.Join(formula.Anything(), formula.Text(p.separator), formula.Anything()))
	}
	return p.of.matching(times(earlier, least-1) + p.of.letter() + "*")
}

func times(group string, n int) string {
	if n <= 1 {
		return strings.Repeat(strings.TrimSuffix(strings.TrimPrefix(group, "(?:"), ")"), n)
	}
	return fmt.Sprintf("%s{%d}", group, n)
}

// partAt takes a constant index, or the size less one.
func (e *Evaluator) partAt(p parts, key term) value {
	x, earlier, rest := e.one(p)
	if i, ok := intOf(key); ok && i >= 0 && i < maxRepeat {
		x.before, x.after = x.before+times(earlier, int(i)), rest+x.after
		exists := e.hasParts(p, int(i)+1)
		x.exists = append(slices.Clip(x.exists), exists)
		return only(exists, x)
	}
	if s, ok := key.(size); ok && s.more == -1 {
		if of, ok := s.of[0].term.(parts); ok && of.isSame(p) {
			x.before += earlier + "*"
			return sure(x)
		}
	}
	return e.unsupported()
}

func (p parts) isSame(other parts) bool {
	a, b := p.of, other.of
	return a.path.Key() == b.path.Key() && a.before == b.before && a.after == b.after && a.separators == b.separators && p.separator == other.separator
}

// amongParts needs a separator that cannot overlap itself. A part is then any text between two that has none.
func (e *Evaluator) amongParts(x term, p parts) value {
	sought, ok := e.textOperand(x)
	if !ok || !p.of.isWhole() || strings.Contains(p.separator[1:], p.separator[:1]) {
		return e.unsupported()
	}
	unbroken := formula.Constant(true)
	if !same(x, field{path: e.Namespace()}) || strings.ContainsAny(p.separator, "-0123456789") {
		unbroken = e.truth(e.hasPart(x, word(p.separator), true, true)).False
	}
	mark, anything := formula.Text(p.separator), formula.Anything()
	return boolean(formula.And(unbroken, formula.Or(
		formula.Like(p.of.path, sought), formula.Like(p.of.path, formula.Join(sought, mark, anything)),
		formula.Like(p.of.path, formula.Join(anything, mark, sought)), formula.Like(p.of.path, formula.Join(anything, mark, sought, mark, anything)),
	)))
}
