package parse

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

const (
	opening       = "${{"
	templateForms = `write ${{ PATH }} or ${{ PATH | "fallback" }}, and $${{ for a literal ${{`
	// maxReferenceNesting is how deep references may go within the names of their paths.
	maxReferenceNesting = 4
)

// text reads a string, in which each reference is one value.
func (s scope) text(v yamlform.Value) tree.Template { return s.references(v.Text(), v) }

// references reads the references in text that was written at a value.
func (s scope) references(text string, at yamlform.Value) tree.Template {
	t, err := s.template(text, at)
	if err != nil {
		at.Fail("%v: %s", err, templateForms)
		return tree.Template{{Text: text}}
	}
	return t
}

// plainText is for a key that takes no reference, though its author may think so.
func plainText(v yamlform.Value) string {
	if t, err := (scope{many: true}).template(scalarText(v), v); err == nil && !t.Constant() {
		v.Warn("literal-reference", "${{ }} stays literal text in %s: it works in a condition's test, in a written value and in deny's message", v.Key())
	}
	return v.Text()
}

func scalarText(v yamlform.Value) string {
	if !v.IsScalar() {
		return ""
	}
	return v.Text()
}

func (s scope) template(rest string, at yamlform.Value) (tree.Template, error) {
	var (
		t       tree.Template
		literal strings.Builder
	)
	for {
		before, after, found := strings.Cut(rest, opening)
		literal.WriteString(before)
		if rest = after; found && strings.HasSuffix(before, "$") {
			literal.WriteString(opening[1:])
			continue
		}
		if literal.Len() > 0 {
			t = append(t, terms.Part[tree.Reference]{Text: literal.String()})
			literal.Reset()
		}
		if !found {
			return t, checkConversions(t)
		}
		reference, after, err := s.cutReference(rest, at)
		if err != nil {
			return nil, err
		}
		t, rest = append(t, terms.Part[tree.Reference]{Reference: reference}), after
	}
}

func checkConversions(t tree.Template) error {
	for _, r := range t.References() {
		if gives := r.Gives(); t.Whole() == nil && (gives == terms.AsList || gives == terms.AsValue) {
			return fmt.Errorf("| %s gives no text, so nothing may stand beside its reference", gives)
		}
	}
	return nil
}

func (s scope) cutReference(text string, at yamlform.Value) (r *tree.Reference, rest string, err error) {
	if s.depth++; s.depth > maxReferenceNesting {
		return nil, "", fmt.Errorf("references nest more than %d deep", maxReferenceNesting)
	}
	parsed, rest, err := fieldpath.Cut(afterSpace(text), s.items...)
	if err != nil {
		return nil, "", err
	}
	if parsed.Many() && !s.many {
		return nil, "", fmt.Errorf("%s is many values, not one", parsed)
	}
	r = &tree.Reference{Path: s.withNames(parsed, at)}
	if s.many {
		openStars(r.Path, len(parsed.Steps))
	}
	rest, piped := cutWord(rest, "|")
	if piped && startsQuoted(rest) {
		r.Fallback = new(string)
		if *r.Fallback, rest, err = fieldpath.CutQuoted(rest); err != nil {
			return nil, "", err
		}
		rest, piped = cutWord(rest, "|")
	}
	for ; piped; rest, piped = cutWord(rest, "|") {
		var conversion terms.Conversion
		if conversion, rest, err = cutConversion(rest); err != nil {
			return nil, "", err
		}
		if r.Conversions = append(r.Conversions, conversion); len(r.Conversions) > maxConversions {
			return nil, "", fmt.Errorf("a reference can have %d conversions", maxConversions)
		}
	}
	if r.Gives() == terms.AsNumber && r.Fallback != nil {
		if _, err := strconv.ParseFloat(strings.TrimSpace(r.OfText(*r.Fallback)), 64); err != nil {
			return nil, "", fmt.Errorf("the fallback %q is no number", *r.Fallback)
		}
	}
	rest, closed := strings.CutPrefix(rest, "}}")
	if !closed {
		return nil, "", errors.New("}} must follow the path")
	}
	return r, rest, nil
}

func startsQuoted(text string) bool { return strings.IndexAny(text, `"'`) == 0 }

// cutWord takes a word off the start of text, with the spaces around it.
func cutWord(text, word string) (rest string, found bool) {
	rest, found = strings.CutPrefix(afterSpace(text), word)
	return afterSpace(rest), found
}

// afterSpace also passes the line ends of a YAML block, and the no-break spaces of copied text.
func afterSpace(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }
