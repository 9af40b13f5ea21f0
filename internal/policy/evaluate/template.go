package evaluate

import (
	"strings"

	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/wildcard"
)

// An expansion is a template's text. It keeps apart what came from a request, which is
// never read as a template, a pattern or a regular expression.
type expansion []piece

type piece struct {
	text string
	// from is set for the value of a reference.
	from *resolved
}

// expand returns the fault of the first value that is missing or is not text.
func (p *pass) expand(t plan.Template, at *binding) (expansion, *fault) {
	pieces, size := make(expansion, len(t)), 0
	for i, part := range t {
		if pieces[i].text = part.Text; part.Reference == nil {
			continue
		}
		from := p.resolve(part.Reference, at)
		pieces[i] = piece{from.value.Text(), &from}
		switch size += len(pieces[i].text); {
		case from.fault != nil:
		case from.value.IsCollection():
			from.refuse("must be text, a number or a boolean, since the rule uses it as text")
		case size > maxWritten:
			from.refuse("must be shorter, since the rule would make more than 3 MiB of text from it")
		}
		if from.fault != nil {
			return nil, from.fault
		}
	}
	return pieces, nil
}

func (e expansion) String() string { return e.join(func(p piece) string { return p.text }) }

func (e expansion) join(spell func(piece) string) string {
	if len(e) == 1 {
		return spell(e[0])
	}
	var text strings.Builder
	for _, piece := range e {
		text.WriteString(spell(piece))
	}
	return text.String()
}

// shown is the text for a message: without hidden values, and with long ones cut short.
func (e expansion) shown(p *pass) string {
	return e.join(func(piece piece) string {
		switch from := piece.from; {
		case from == nil:
			return piece.text
		case p.hides(from.origin, from.At) && !from.origin.Is("metadata", "name") && !from.origin.Is("metadata", "namespace"):
			return hidden
		}
		return shorten(piece.text)
	})
}

func (e expansion) pattern() wildcard.Pattern {
	pattern := wildcard.Literal("")
	for _, piece := range e {
		if piece.from == nil {
			pattern = pattern.Then(wildcard.Parse(piece.text))
		} else {
			pattern = pattern.Then(wildcard.Literal(piece.text))
		}
	}
	return pattern
}

// sourceOfStar returns the first reference whose text has a star, and may be shown.
func (e expansion) sourceOfStar(p *pass) *resolved {
	for _, piece := range e {
		if piece.from != nil && strings.Contains(piece.text, "*") && !p.hides(piece.from.origin, piece.from.At) {
			return piece.from
		}
	}
	return nil
}

// source is the first value that came from a request, which is the one to blame for bad text.
func (e expansion) source() *resolved {
	var first *resolved
	for _, piece := range e {
		if piece.from != nil && (first == nil || first.Value() == nil) {
			first = piece.from
		}
	}
	return first
}
