package symbolic

import (
	"strings"

	"github.com/google/cel-go/parser"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
)

// TooLarge is the refusal of what is over a limit.
func TooLarge() *source.Refusal {
	return source.Because("an expression is too large, once its variables and loops are written out", "split it into several, or "+source.Keep)
}

// refuse gives up, and names the part of the expression unless the refusal has a detail. It returns the value that always fails.
func (e *Evaluator) refuse(why *source.Refusal) value {
	if e.refusal != nil {
		return nil
	}
	if e.refusal = why; why.Detail == "" && e.place.tree != nil {
		written, _ := parser.Unparse(e.place.part, e.place.tree.SourceInfo()) // the reason does without it
		const longest = 120
		if letters := []rune(strings.Join(strings.Fields(written), " ")); len(letters) > longest {
			written = string(letters[:longest]) + "…"
		} else {
			written = string(letters)
		}
		e.refusal = why.About("%s", written)
	}
	return nil
}

func (e *Evaluator) unsupported() value {
	return e.refuse(source.Because("an expression computes what Usher's conditions cannot", source.Keep))
}

func (e *Evaluator) unreadable() value {
	return e.refuse(source.Because("an expression reads what Usher has no counterpart of", source.Keep))
}

// undecidable is unsupported for what must give a formula.
func (e *Evaluator) undecidable() *formula.Formula { return e.unsupported().defined() }

func (e *Evaluator) untyped(p *formula.Path) value {
	if p.Type.Open {
		return e.refuse(source.Because("a field may hold values of several types, which Usher does not tell apart", source.Hand).About("%s", p))
	}
	return e.refuse(source.Because("the type of a custom field matters, and is not known", "give its CustomResourceDefinition with --objects").About("%s", p))
}

// assume takes a field of unknown type as the shape that it is used as, unless its definition admits several.
func (e *Evaluator) assume(p *formula.Path, shape podschema.Shape) *formula.Path {
	if p.Type.Shape != podschema.Unknown {
		return p
	}
	if e.Assumed = true; p.Type.Open {
		e.untyped(p)
	}
	return p.As(shape)
}
