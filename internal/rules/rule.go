// Package rules turns a policy's rules into routes. Each verb has a file, and the
// rest is what every rule gets: selection, exceptions, actions and side doors.
package rules

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/internal/yamlform"
)

// A verb is what a rule does to the requests that it selects.
type verb interface {
	apply(*scope)
}

// verbs maps each verb's key to its reader, which also fills in the rule's traits.
func verbs() map[string]func(*rule, yamlform.Value) verb {
	return map[string]func(*rule, yamlform.Value) verb{
		"inject":           readInject,
		"defaultResources": readDefaultResources,
		"rewriteImages":    readRewriteImages,
		"default":          readDefault,
		"set":              readSet,
		"append":           readAppend,
		"remove":           readRemove,
		"requireResources": readRequireResources,
		"requireImages":    readRequireImages,
		"require":          readRequire,
		"deny":             readDeny,
	}
}

// level is how often a part of a rule runs.
type level uint8

const (
	perObject level = iota
	perContainer
	perItem
)

// traits are what the rest of a rule needs to know of its verb and paths.
type traits struct {
	mutates bool
	// podRule is set by a verb about containers, and by a path from $pod or $container.
	podRule bool
	// containers says that the rule goes through the containers one by one.
	containers bool
	// images says that it goes through the images that volumes mount, too.
	images bool
	// feedsItself says that one pass may write what the next would read.
	feedsItself bool
	// specOnly says that it writes nothing that an existing Pod could take.
	specOnly bool
	// The rule has something to say on resources, on new ephemeral containers, on spec.replicas.
	resources, ephemeral, replicas bool
}

type rule struct {
	traits
	name, advice string
	action       dispatch.Action
	match        selector
	exceptions   []exception
	each         *path
	verb         verb
	// immutable are the paths of require's immutable conditions.
	immutable []path

	// kinds are the targets that were asked for; doors, those that come with them.
	kinds, doors []target.Target

	// The rest is only for reading the rule.
	policy *Policy
	source yamlform.Value
	writes []path
}

// Policy is what the rules of one policy document share.
type Policy struct {
	// Parser reads targets. It may be shared between policies.
	Parser *target.Parser
	// Source is the document, from which Compile reads rules, action, except and plurals.
	Source yamlform.Value
	// SelectsNamespaces says that the policy has a namespaceSelector.
	SelectsNamespaces bool

	namePattern *regexp.Regexp
	verbs       map[string]func(*rule, yamlform.Value) verb
	action      dispatch.Action
	plurals     map[string]string
	exceptions  []exception
}

// Compile reads the policy's rules, and reports mistakes through its Source.
// Taken holds the names that other documents of the same policy have used, and
// where; Compile adds its own.
func (p *Policy) Compile(taken map[string]string) []dispatch.Route {
	p.namePattern, p.verbs = regexp.MustCompile(dispatch.RouteNamePattern), verbs()
	p.action = readAction(p.Source.Get("action"), dispatch.Deny)
	p.plurals = p.readPlurals(p.Source.Get("plurals"))
	p.exceptions = (&rule{policy: p}).readExceptions(p.Source.Get("except"))

	var all []*rule
	for _, source := range p.Source.Get("rules").Required().OrAbsent().Items() {
		failures := source.Failures()
		r := p.readRule(source)
		if earlier, ok := taken[r.name]; ok && r.name != "" {
			r.source.Fail("the rule at %s has the same name: rename one", earlier)
		}
		taken[r.name] = source.Position()
		if source.Failures() == failures {
			r.lint()
			all = append(all, r)
		}
	}
	lintVersions(all)
	lintExplicit(all)

	routes := make([]dispatch.Route, len(all))
	for i, r := range all {
		routes[i] = dispatch.Route{Name: r.name, Phase: dispatch.Validate, Targets: slices.Concat(r.kinds, r.doors), Handle: r.validate}
		if r.mutates {
			routes[i].Phase, routes[i].Repeatable, routes[i].Handle = dispatch.Mutate, true, r.mutate
			routes[i].FeedsItself = r.feedsItself || len(r.writes) > 1 || r.match.level > perObject
		}
		r.policy, r.source, r.writes = nil, yamlform.Value{}, nil // let the YAML tree go
	}
	return routes
}

func (p *Policy) readRule(source yamlform.Value) *rule {
	r := &rule{policy: p, name: source.Get("name").Required().Text()}
	if r.name != "" {
		source = source.About("rule " + dispatch.Printable(r.name))
	}
	if source.Get("name").IsScalar() && !p.namePattern.MatchString(r.name) {
		source.Get("name").Fail("a name is %s", dispatch.RouteNameRule)
	}
	names := slices.Sorted(maps.Keys(p.verbs))
	failures := source.Failures()
	r.source = source.Keys(append(names, "name", "match", "except", "each", "action", "advice")...)
	misspelled := source.Failures() > failures
	r.action = readAction(source.Get("action"), p.action)
	r.advice = source.Get("advice").Text()

	match := source.Get("match").OrAbsent().Keys(selectorKeys()...)
	r.kinds = p.readKinds(match.Get("kinds"))
	operations := readOperations(match.Get("operations"))
	if each := source.Get("each"); each.Exists() {
		r.each = r.readEach(each)
	}
	r.match = r.readSelector(match)
	if match.Get("containers").Exists() || match.Get("images").Exists() || match.Get("containerTypes").Exists() {
		r.podRule, r.containers, r.ephemeral = true, true, true
	}
	r.exceptions = append(r.readExceptions(source.Get("except")), p.exceptions...)

	written := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !source.Get(name).Exists() })
	switch {
	case len(written) == 1:
		r.verb = p.verbs[written[0]](r, source.Get(written[0]))
		if source.Failures() == failures { // a path that did not parse may have been a pod's
			r.settleTargets(match, operations)
		}
	case len(written) > 1:
		source.Fail("it has the verbs %s: give each a rule of its own", strings.Join(written, " and "))
	case !misspelled:
		source.Fail("it has no verb: add one of %s", strings.Join(names, ", "))
	}
	return r
}

func (r *rule) readEach(v yamlform.Value) *path {
	each := r.readPath(v)
	if !each.endsInItems() {
		each.Steps, each.schema = append(each.Steps, fieldpath.Step{Kind: fieldpath.Every}), each.schema.Item()
	}
	return &each
}

func readAction(v yamlform.Value, fallback dispatch.Action) dispatch.Action {
	return dispatch.Action(v.Choice(int(fallback), "enforce", "warn", "audit"))
}
