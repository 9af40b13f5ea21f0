package evaluate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/image"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/wildcard"
)

// A selector is criteria that must all hold.
type selector struct {
	criteria []criterion
	// level is that of the narrowest criterion.
	level plan.Level
}

type criterion struct {
	level plan.Level
	holds func(*pass, *binding) bool
	// whyNot is only called for a trace.
	whyNot func(*pass, *binding) string
}

// failing returns the first criterion of this level that does not hold, or nil.
func (s *selector) failing(p *pass, at *binding, level plan.Level) *criterion {
	for i := range s.criteria {
		if c := &s.criteria[i]; c.level == level && !c.holds(p, at) {
			return c
		}
	}
	return nil
}

func (s *selector) add(c criterion) {
	s.criteria, s.level = append(s.criteria, c), max(s.level, c.level)
}

func (r *Rule) selector(from *plan.Selector) (s selector) {
	s.addPatterns("namespaces", from.Namespaces, plan.PerObject, textMatcher, func(p *pass, _ *binding) []string { return []string{p.call.Namespace} })
	s.addNames(from.Names)
	s.addPatterns("users", from.Users, plan.PerObject, textMatcher, func(p *pass, _ *binding) []string { return []string{p.call.User()} })
	s.addPatterns("userGroups", from.UserGroups, plan.PerObject, textMatcher, func(p *pass, _ *binding) []string { return p.call.Groups() })
	for _, label := range from.Labels {
		s.add(r.labelCriterion(label))
	}
	if types := from.ContainerTypes; types != 0 {
		s.add(criterion{
			level:  plan.PerContainer,
			holds:  func(_ *pass, at *binding) bool { return types.Has(at.role) },
			whyNot: func(*pass, *binding) string { return "containerTypes: the container is of another type" },
		})
	}
	s.addPatterns("containers", from.Containers, plan.PerContainer, textMatcher, containerName)
	s.addPatterns("images", from.Images, plan.PerContainer, imageMatcher, imageForms)
	for _, where := range from.Where {
		s.add(criterion{
			level:  where.Level,
			holds:  func(p *pass, at *binding) bool { return p.judge(where, at, nil) == yes },
			whyNot: func(p *pass, at *binding) string { return "where: " + p.whyNot(where, at) },
		})
	}
	return s
}

// objectName falls back on the object, which a mutation may have named.
func (p *pass) objectName() string {
	return cmp.Or(p.rule.Way.ObjectName(p.call.Name), p.call.Subject().Get("metadata", "name").Text())
}

// nameStart is how a name will start that the API server has yet to generate: the object's
// or, for a workload under a rule that also judges Pods, those of its Pods. Once there is a name, anyone can write any generateName.
func (p *pass) nameStart() string {
	const longest = 58
	start := p.objectName()
	switch {
	case start == "":
		start = p.call.Subject().Get("metadata", "generateName").Text()
	case p.rule.CoversNewPods && podview.IsWorkload(p.call.Request):
		start += "-"
	default:
		return ""
	}
	return start[:min(len(start), longest)]
}

// addNames lets a pattern that ends in a star match by the start of a name.
func (s *selector) addNames(names []string) {
	var open []matcher
	for _, pattern := range names {
		if strings.HasSuffix(pattern, "*") {
			open = append(open, textMatcher(pattern))
		}
	}
	s.addPatterns("names", names, plan.PerObject, textMatcher, func(p *pass, _ *binding) []string { return []string{p.objectName()} })
	if open == nil {
		return
	}
	c := &s.criteria[len(s.criteria)-1]
	byName := c.holds
	c.holds = func(p *pass, at *binding) bool {
		start := p.nameStart()
		return byName(p, at) || slices.ContainsFunc(open, func(matches matcher) bool { return matches(start) })
	}
}

func containerName(_ *pass, at *binding) []string {
	if at.container == nil {
		return nil
	}
	return []string{at.container.Get("name").Text()}
}

type matcher func(string) bool

func (s *selector) addPatterns(key string, patterns []string, level plan.Level, compile func(string) matcher, subjects func(*pass, *binding) []string) {
	if len(patterns) == 0 {
		return
	}
	matchers := make([]matcher, len(patterns))
	for i, pattern := range patterns {
		matchers[i] = compile(pattern)
	}
	s.add(criterion{
		level: level,
		holds: func(p *pass, at *binding) bool {
			given := subjects(p, at)
			return slices.ContainsFunc(matchers, func(matches matcher) bool { return slices.ContainsFunc(given, matches) })
		},
		whyNot: func(p *pass, at *binding) string {
			return fmt.Sprintf("%s: %q is not among %q", key, subjects(p, at), patterns)
		},
	})
}

func textMatcher(pattern string) matcher { return wildcard.Parse(pattern).Matches }

// imageMatcher keeps a star in a registry's name within that name, so that
// *.example.com/* does not match evil.io/x.example.com/app.
func imageMatcher(pattern string) matcher {
	registry, rest := image.SplitPattern(pattern)
	host, repository := wildcard.Parse(registry), wildcard.Parse(rest)
	if registry == "" {
		return repository.Matches
	}
	return func(name string) bool {
		first, others, _ := strings.Cut(name, "/")
		return host.Matches(first) && repository.Matches(others)
	}
}

// imageForms lets a pattern name a repository, a tag or a digest.
func imageForms(_ *pass, at *binding) []string {
	ref, err := image.Parse(at.image.Text())
	if err != nil {
		return nil
	}
	return []string{ref.String(), ref.Name, ref.Name + ":" + ref.EffectiveTag(), ref.Name + "@" + ref.Digest}
}

// labelCriterion reads a pod rule's labels from the pod, so that a workload and its Pods agree.
func (r *Rule) labelCriterion(pair plan.Label) criterion {
	to, wanted := fieldpath.Path{Steps: fieldpath.Members("metadata", pair.Map, pair.Key)}, wildcard.Parse(pair.Value)
	if r.AboutPods {
		to.Root = fieldpath.Pod
	}
	if pair.Map == "annotations" && pair.Value != "*" {
		wanted = wildcard.Literal(pair.Value) // stars are common in annotations
	}
	if strings.Contains(pair.Key, "*") {
		to.Steps[2].Kind, to.Steps[2].Pattern = fieldpath.Matching, new(wildcard.Parse(pair.Key))
	}
	find := func(p *pass) (last *patch.Document, matched bool) {
		fieldpath.Walk(p.rootOf(to), to.Steps, func(place fieldpath.Place) bool {
			last = place.Value()
			matched = last != nil && wanted.Matches(last.Text())
			return !matched
		})
		return last, matched
	}
	return criterion{
		holds: func(p *pass, _ *binding) bool {
			_, matched := find(p)
			return matched
		},
		whyNot: func(p *pass, _ *binding) string {
			found, _ := find(p)
			return fmt.Sprintf("%s: %s is %s, not %q", pair.Map, pair.Key, p.show(nil, found), pair.Value)
		},
	}
}
