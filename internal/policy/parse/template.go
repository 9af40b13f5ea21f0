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
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/yamlform"
)

const (
	opening       = "${{"
	templateForms = `write ${{ PATH }} or ${{ PATH | "fallback" }}, and $${{ for a literal ${{`
	// maxReferenceNesting is how deep references may go within the names of their paths.
	maxReferenceNesting = 4
)

// leeway is what a template's references may do.
type leeway struct {
	// many lets a path lead to many values.
	many  bool
	depth int
}

func oneValue() leeway   { return leeway{} }
func manyValues() leeway { return leeway{many: true} }

// oneText reads a string, in which each reference is one value.
func oneText(v yamlform.Value) tree.Template { return references(v.Text(), v, oneValue()) }

// references reads the references in text that was written at a value.
func references(text string, at yamlform.Value, allowed leeway) tree.Template {
	t, err := template(text, at, allowed)
	if err != nil {
		at.Fail("%v: %s", err, templateForms)
		return tree.Template{{Text: text}}
	}
	return t
}

// plainText is for a key that takes no reference, though its author may think so.
func plainText(v yamlform.Value) string {
	if t, err := template(scalarText(v), v, manyValues()); err == nil && !t.Constant() {
		v.Warn("${{ }} stays literal text in %s: it works in a condition's test, in a written value and in deny's message", v.Key())
	}
	return v.Text()
}

func scalarText(v yamlform.Value) string {
	if !v.IsScalar() {
		return ""
	}
	return v.Text()
}

func template(rest string, at yamlform.Value, allowed leeway) (tree.Template, error) {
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
		reference, after, err := cutReference(rest, at, allowed)
		if err != nil {
			return nil, err
		}
		t, rest = append(t, terms.Part[tree.Reference]{Reference: reference}), after
	}
}

func checkConversions(t tree.Template) error {
	for _, r := range t.References() {
		if t.Whole() == nil && (r.Conversion == terms.AsList || r.Conversion == terms.AsValue) {
			return fmt.Errorf("| %s gives no text, so nothing may stand beside its reference", r.Conversion)
		}
	}
	return nil
}

func cutReference(text string, at yamlform.Value, allowed leeway) (r *tree.Reference, rest string, err error) {
	if allowed.depth == maxReferenceNesting {
		return nil, "", fmt.Errorf("references nest more than %d deep", maxReferenceNesting)
	}
	parsed, rest, err := fieldpath.Cut(afterSpace(text))
	if err != nil {
		return nil, "", err
	}
	if parsed.Many() && !allowed.many {
		return nil, "", fmt.Errorf("%s is many values, not one", parsed)
	}
	r = &tree.Reference{Path: withNames(parsed, at, allowed.depth+1)}
	if allowed.many {
		openStars(r.Path, len(parsed.Steps))
	}
	rest, piped := cutWord(rest, "|")
	if piped && strings.IndexAny(rest, `"'`) == 0 {
		r.Fallback = new(string)
		if *r.Fallback, rest, err = fieldpath.CutQuoted(rest); err != nil {
			return nil, "", err
		}
		rest, piped = cutWord(rest, "|")
	}
	if piped {
		if r.Conversion, rest, err = cutConversion(rest); err != nil {
			return nil, "", err
		}
	}
	if r.Conversion == terms.AsNumber && r.Fallback != nil {
		if _, err := strconv.ParseFloat(strings.TrimSpace(*r.Fallback), 64); err != nil {
			return nil, "", fmt.Errorf("the fallback %q is no number", *r.Fallback)
		}
	}
	rest, closed := strings.CutPrefix(afterSpace(rest), "}}")
	switch {
	case closed:
		return r, rest, nil
	case piped && strings.HasPrefix(rest, "|"):
		return nil, "", errors.New("a reference ends in one conversion, and a fallback comes before it")
	}
	return nil, "", errors.New("}} must follow the path")
}

func cutConversion(text string) (terms.Conversion, string, error) {
	rest := strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyz")
	switch word := terms.Conversion(text[:len(text)-len(rest)]); word {
	case terms.AsList, terms.AsNumber, terms.AsValue:
		return word, rest, nil
	default:
		known := []string{string(terms.AsList), string(terms.AsNumber), string(terms.AsValue)}
		return "", "", fmt.Errorf("after | comes a fallback in quotes, or a conversion: %s", spelling.Hint(string(word), known))
	}
}

// cutWord takes a word off the start of text, with the spaces around it.
func cutWord(text, word string) (rest string, found bool) {
	rest, found = strings.CutPrefix(afterSpace(text), word)
	return afterSpace(rest), found
}

// afterSpace also passes the line ends of a YAML block, and the no-break spaces of copied text.
func afterSpace(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }
