package parse

import (
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// verbs maps each verb's key to its reader.
func verbs() map[string]func(yamlform.Value) tree.Verb {
	return map[string]func(yamlform.Value) tree.Verb{
		"inject":           injectVerb,
		"defaultResources": defaultResourcesVerb,
		"rewriteImages":    rewriteImagesVerb,
		"default":          defaultVerb,
		"set":              setVerb,
		"append":           appendVerb,
		"remove":           removeVerb,
		"requireResources": requireResourcesVerb,
		"requireImages":    requireImagesVerb,
		"podSecurity":      podSecurityVerb,
		"require":          requireVerb,
		"deny":             denyVerb,
	}
}

// rule returns nil for a rule with a mistake in it.
func (d document) rule(v yamlform.Value) *tree.Rule {
	failures := v.Failures()
	name := v.Get("name").Required().Text()
	if name != "" {
		v = v.About("rule " + name)
	}
	v = v.Accepting(v.Get("accept").OrAbsent())
	if v.Get("name").IsScalar() && !d.ruleName.MatchString(name) {
		v.Get("name").Fail("a name is %s", hooklimit.RouteNameRule)
	}
	readers := verbs()
	keys := slices.Sorted(maps.Keys(readers))
	named := v.Failures()
	v.Keys(append(keys, "name", "match", "except", "each", "lookup", "action", "advice", "accept")...)
	misspelled := v.Failures() > named

	r := &tree.Rule{
		At: v.Position(), Name: name, Action: action(v.Get("action"), d.action), Advice: plainText(v.Get("advice")),
		Match: d.selector(v.Get("match").OrAbsent().Keys(selectorKeys()...)), Except: d.exceptions(v.Get("except")),
		Each: each(v.Get("each")), Lookups: d.lookups(v.Get("lookup")), Idle: matchesNothing(v.Get("match").OrAbsent()),
	}
	switch written := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !v.Get(key).Exists() }); {
	case len(written) == 1:
		r.Verb = readers[written[0]](v.Get(written[0]))
	case len(written) > 1:
		v.Fail("it has the verbs %s: give each a rule of its own", strings.Join(written, " and "))
	case !misspelled:
		v.Fail("it has no verb: add one of %s", strings.Join(keys, ", "))
	}
	if v.Failures() > failures {
		return nil
	}
	return r
}

func each(v yamlform.Value) *tree.Path {
	if !v.Exists() {
		return nil
	}
	return scope{}.itemsPath(v)
}

func requireVerb(list yamlform.Value) tree.Verb {
	return &tree.Require{Conditions: scope{}.conditions(list)}
}

func denyVerb(v yamlform.Value) tree.Verb {
	if text := v.Text(); v.IsScalar() && (strings.TrimSpace(text) == "" || text == "true" || text == "false") {
		v.Fail("deny takes the message for the requester, such as deny: use a ClusterIP Service")
	}
	return &tree.Deny{Message: scope{}.text(v)}
}
