package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/image"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// A selector is the keys that match and except have in common. All must hold.
type selector struct {
	criteria []criterion
	// level is that of the narrowest criterion.
	level level
	roles podview.ContainerType
	// byMetadata and paths are what it reads of the object.
	byMetadata bool
	paths      []path
}

type criterion struct {
	level level
	holds func(*scope) bool
	// whyNot is only called for a trace.
	whyNot func(*scope) string
}

func selectorKeys() []string {
	return []string{
		"kinds", "operations", "namespaces", "names", "users", "userGroups", "labels", "annotations",
		"where", "containers", "images", "containerTypes",
	}
}

// readSelector leaves kinds and operations to its caller: in a match, routing sees to them.
func (r *rule) readSelector(v yamlform.Value) selector {
	sel := selector{roles: podview.AnyContainer}
	sel.addPatterns(v.Get("namespaces"), perObject, func(s *scope) []string { return []string{s.call.Namespace} })
	sel.addPatterns(v.Get("names"), perObject, func(s *scope) []string {
		// A collection delete has no name in the request.
		return []string{cmp.Or(s.call.Name, s.call.Subject().Get("metadata", "name").Text())}
	})
	sel.addPatterns(v.Get("users"), perObject, func(s *scope) []string { return []string{s.call.User()} })
	sel.addPatterns(v.Get("userGroups"), perObject, func(s *scope) []string { return s.call.Groups() })
	sel.addMetadata(v.Get("labels"))
	sel.addMetadata(v.Get("annotations"))
	sel.addRoles(v.Get("containerTypes"))
	sel.addPatterns(v.Get("containers"), perContainer, func(s *scope) []string {
		if s.container == nil {
			return nil
		}
		return []string{s.container.Get("name").Text()}
	})
	sel.addPatterns(v.Get("images"), perContainer, imageForms)
	for _, item := range v.Get("where").Some() {
		c := r.readCondition(item)
		if c.immutable {
			item.Fail("immutable compares two objects, so it belongs in require")
		}
		sel.paths, sel.byMetadata = append(sel.paths, c.path), sel.byMetadata || c.readsLabels()
		sel.add(criterion{c.level, c.holdsSomewhere, c.whyNot})
	}
	return sel
}

func (sel *selector) add(c criterion) {
	sel.criteria, sel.level = append(sel.criteria, c), max(sel.level, c.level)
}

func (sel *selector) addPatterns(v yamlform.Value, depth level, subjects func(*scope) []string) {
	key, patterns := v.Key(), v.Texts()
	if len(patterns) == 0 {
		return
	}
	matchers := make([]func(string) bool, len(patterns))
	for i, pattern := range patterns {
		if matchers[i] = newWildcard(pattern).matches; key == "images" {
			matchers[i] = imageMatcher(pattern)
		}
	}
	sel.add(criterion{
		level: depth,
		holds: func(s *scope) bool {
			given := subjects(s)
			return slices.ContainsFunc(matchers, func(matches func(string) bool) bool { return slices.ContainsFunc(given, matches) })
		},
		whyNot: func(s *scope) string { return fmt.Sprintf("%s: %q is not among %q", key, subjects(s), patterns) },
	})
}

// imageMatcher keeps a star in a registry's name within that name, so that
// *.example.com/* does not match evil.io/x.example.com/app.
func imageMatcher(pattern string) func(string) bool {
	registry, rest := image.SplitPattern(pattern)
	host, repository := newWildcard(registry), newWildcard(rest)
	if registry == "" {
		return repository.matches
	}
	return func(name string) bool {
		first, others, _ := strings.Cut(name, "/")
		return host.matches(first) && repository.matches(others)
	}
}

// imageForms lets a pattern name a repository, a tag or a digest.
func imageForms(s *scope) []string {
	ref, err := image.Parse(s.image.Text())
	if err != nil {
		return nil
	}
	return []string{ref.String(), ref.Name, ref.Name + ":" + ref.EffectiveTag(), ref.Name + "@" + ref.Digest}
}

func (sel *selector) addMetadata(v yamlform.Value) {
	field := v.Key()
	for key, entry := range v.Entries() {
		wanted := entry.Text()
		sel.byMetadata = true
		sel.add(criterion{
			holds: func(s *scope) bool {
				value := s.metadata().Get(field, key)
				return value.Kind() > patch.Null && (wanted == "*" || value.Text() == wanted)
			},
			whyNot: func(s *scope) string {
				return fmt.Sprintf("%s: %s is %s, not %q", field, key, s.show(s.metadata().Get(field, key)), wanted)
			},
		})
	}
}

func (sel *selector) addRoles(v yamlform.Value) {
	if !v.Exists() {
		return
	}
	var roles podview.ContainerType
	for _, item := range v.Some() {
		roles |= 1 << item.Choice(0, "init", "sidecar", "regular", "ephemeral")
	}
	sel.roles = roles
	sel.add(criterion{
		level:  perContainer,
		holds:  func(s *scope) bool { return roles.Has(s.role) },
		whyNot: func(*scope) string { return "containerTypes: the container is of another type" },
	})
}

// failing returns the first criterion of this level that does not hold, or nil.
func (sel *selector) failing(s *scope, depth level) *criterion {
	for i := range sel.criteria {
		if c := &sel.criteria[i]; c.level == depth && !c.holds(s) {
			return c
		}
	}
	return nil
}

// blindOn names something that the selector reads and the target's requests lack.
func (sel *selector) blindOn(t target.Target) string {
	if sel.byMetadata && t.HasOwnKind() {
		return "labels or annotations"
	}
	for _, p := range sel.paths {
		if !p.visibleOn(t) {
			return p.String()
		}
	}
	return ""
}

// A wildcard is the text between a pattern's stars.
type wildcard []string

func newWildcard(pattern string) wildcard { return strings.Split(pattern, "*") }

func (w wildcard) matches(text string) bool {
	if len(w) == 1 {
		return text == w[0]
	}
	text, ok := strings.CutPrefix(text, w[0])
	for i := 1; ok && i < len(w)-1; i++ {
		_, text, ok = strings.Cut(text, w[i])
	}
	return ok && strings.HasSuffix(text, w[len(w)-1])
}
