package parse

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// exceptions reads the except of a rule or of a policy.
func (d document) exceptions(items yamlform.Value) []tree.Exception {
	var all []tree.Exception
	for _, v := range items.OrAbsent().Items() {
		failures := v.Failures()
		if e := d.exception(v); v.Failures() == failures && !matchesNothing(v) {
			all = append(all, e)
		}
	}
	return all
}

func (d document) exception(v yamlform.Value, moreKeys ...string) tree.Exception {
	v.Keys(slices.Concat(selectorKeys(), []string{"until", "reason", "action", "controls"}, moreKeys)...)
	e := tree.Exception{Selector: d.selector(v), Action: action(v.Get("action"), terms.Exempt), Reason: v.Get("reason").Text()}
	e.Controls = list(v.Get("controls"), controlID)
	if e.Action == terms.Enforce {
		v.Get("action").Fail("an exception can soften a rule to warn or audit; with no action it exempts")
	}
	if until := v.Get("until"); until.Exists() {
		var err error
		if e.LastDay, err = time.Parse(time.DateOnly, until.Text()); err != nil {
			until.Fail("until is the exception's last day, written as YYYY-MM-DD")
		}
		e.LastDayAt = until.Position()
	}
	return e
}

// teamExceptions reads a document of the kind Exceptions.
func (p *Parser) teamExceptions(v yamlform.Value) *tree.Exceptions {
	v.Keys("apiVersion", "kind", "namespaces", "except", "accept")
	file := &tree.Exceptions{Namespaces: list(v.Get("namespaces").Required(), namespaceName).Items}
	slices.Sort(file.Namespaces)
	file.Namespaces = slices.Compact(file.Namespaces)

	items := v.Get("except").Required()
	if items.Exists() && !items.OrAbsent().Exists() {
		items.Warn("empty-document", "except has nothing after it, so this document does nothing: indent the exceptions under it, or write except: []")
	}
	for _, item := range items.OrAbsent().Items() {
		failures := v.Failures()
		e := tree.TeamException{Exception: document{Parser: p}.exception(item, "rules"), Rules: list(item.Get("rules").Required(), ruleReference)}
		if v.Failures() == failures && !v.Get("namespaces").Emptied() && !matchesNothing(item) {
			file.Except = append(file.Except, e)
		}
	}
	return file
}

func namespaceName(v yamlform.Value) string {
	name := v.Text()
	if v.IsScalar() && len(validation.IsDNS1123Label(name)) > 0 {
		v.Fail("%q is not a namespace's name: list each namespace in full, since a pattern could reach another team's", name)
	}
	return name
}

func ruleReference(v yamlform.Value) string {
	if strings.Contains(v.Text(), "*") {
		v.Fail("rules takes no pattern, since that would lift rules that are added later: name each, as RULE or POLICY/RULE")
	}
	return v.Text()
}
