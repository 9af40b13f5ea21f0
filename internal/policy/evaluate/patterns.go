package evaluate

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/image"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/wildcard"
)

// maxRegexText bounds what a request can make the server compile.
const maxRegexText = 4096

func matchesRegex(o operand) (c check, unusable string) {
	if o.value.IsCollection() || o.source != nil && len(o.text.String()) > maxRegexText {
		return c, "must be text of at most 4,096 bytes"
	}
	expression := o.text.join(func(p piece) string {
		if p.from == nil {
			return p.text
		}
		return "(?:" + regexp.QuoteMeta(p.text) + ")"
	})
	if expression == ".+" || expression == ".*" {
		expression = "(?s)" + expression // any text
	}
	whole := `^(?:` + expression + `)$`
	pattern, err := regexp.Compile(whole)
	if err != nil {
		return c, "must be shorter"
	}
	acrossLines := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)" + whole) })
	c = check{
		passes:            func(value *patch.Document) bool { return value.IsScalar() && pattern.MatchString(value.Text()) },
		passesAcrossLines: func(value *patch.Document) bool { return acrossLines().MatchString(value.Text()) },
		wanted:            func() string { return "must match " + o.shown() },
	}
	c.found = func(value *patch.Document) string {
		if value.IsScalar() && c.passesAcrossLines(value) {
			return "has a line end, which a . matches only after (?s)"
		}
		return ""
	}
	return c, ""
}

// likeness is the tests like and notLike. Only constant operands come with no pass.
func (t test) likeness(p *pass, at *binding, operands []operand) check {
	var patterns []wildcard.Pattern
	var plainStar *resolved
	trusted := t.takesPatterns(p)
	for _, o := range operands {
		switch {
		case !o.value.IsScalar():
		case trusted && o.source.value.Kind() == patch.Array:
			patterns = append(patterns, wildcard.Parse(o.value.Text()))
		default:
			patterns = append(patterns, o.text.pattern())
			plainStar = cmp.Or(plainStar, o.text.sourceOfStar(p))
		}
	}
	matches := func(text string) bool {
		return slices.ContainsFunc(patterns, func(p wildcard.Pattern) bool { return p.Matches(text) })
	}
	isImage := t.field.IsImage
	like := func(value *patch.Document) bool {
		if !value.IsScalar() || matches(value.Text()) {
			return value.IsScalar()
		}
		if !isImage {
			return false
		}
		// An image has many spellings, and its full form is the one to rely on.
		ref, err := image.Parse(value.Text())
		return err == nil && matches(ref.String())
	}
	switch {
	case t.Kind == terms.Like && plainStar != nil:
		return check{passes: like, wanted: func() string { return "must be like " + listed(operands) + ", in which a star is only a star" }}
	case t.Kind == terms.Like:
		return check{passes: like, wanted: func() string { return "must be like " + listed(operands) }}
	case plainStar != nil && plainStar.value.Kind() == patch.Array: // it refuses less than it seems to, and nothing else would tell
		p.report(&binding{action: max(at.action, terms.Warn)}, fault{site: plainStar.site, message: "is used in notLike, where its star is only a star"})
	}
	return check{
		passes: func(value *patch.Document) bool { return !like(value) }, absentPasses: true,
		wanted: func() string { return "must not be like " + listed(operands) },
	}
}

// takesPatterns reports whether the test's one operand is a reference to what the requester cannot
// write: an object that the policy names in full, or the Namespace of another object.
func (t test) takesPatterns(p *pass) bool {
	if len(t.Operands) != 1 || t.Operands[0].Text.Whole() == nil {
		return false
	}
	from := t.Operands[0].Text.Whole().Field
	if l := from.Lookup; l != nil {
		return l.Public && l.IsElsewhere()
	}
	return from.Absolute.Root == fieldpath.Namespace && p.call.Namespaced()
}
