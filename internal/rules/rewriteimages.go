package rules

import (
	"slices"

	"github.com/usher/usher/internal/image"
	"github.com/usher/usher/internal/yamlform"
)

const anyRegistry = "*"

// rewrites is the verb rewriteImages.
type rewrites []rewrite

type rewrite struct{ from, to string }

func readRewriteImages(r *rule, list yamlform.Value) verb {
	r.podRule, r.containers, r.images, r.ephemeral = true, true, true, true
	r.mutates, r.feedsItself = true, true
	var all rewrites
	sources := list.Some()
	for _, v := range sources {
		w := rewrite{from: anyRegistry, to: readPrefix(v.Keys("from", "to").Get("to"))}
		if v.Get("from").Text() != anyRegistry {
			w.from = readPrefix(v.Get("from"))
		}
		if w.from != "" && slices.ContainsFunc(all, func(earlier rewrite) bool { return earlier.from == w.from }) {
			v.Fail("%s is rewritten twice: keep one entry", w.from)
		}
		all = append(all, w)
	}
	for i, w := range all {
		if w.from != "" && slices.ContainsFunc(all, func(other rewrite) bool { return other.to == w.from }) {
			sources[i].Warn("this entry can never fire, since images in %s count as rewritten already: send each source straight to its last stop", w.from)
		}
	}
	return all
}

func (all rewrites) apply(s *scope) {
	s.forEach(perContainer, func() {
		// What is not an image is for requireImages, or the kubelet, to refuse.
		if ref, err := image.Parse(s.image.Text()); err == nil {
			if name := all.rename(ref); name != ref.Name {
				ref.Name = name
				s.check(s.image.Set(ref.String()))
			}
		}
	})
}

// rename follows the longest prefix that fits. If that is a destination, the image
// has arrived, which is what makes a second pass change nothing.
func (all rewrites) rename(ref image.Reference) string {
	var best, fallback rewrite
	arrived, knownRegistry := 0, false
	for _, w := range all {
		if w.from == anyRegistry {
			fallback = rewrite{ref.Registry(), w.to}
		} else if ref.Under(w.from) && len(w.from) > len(best.from) {
			best = w
		}
		if ref.Under(w.to) {
			arrived = max(arrived, len(w.to))
		}
		knownRegistry = knownRegistry || image.Registry(w.to) == ref.Registry()
	}
	if best.from == "" && !knownRegistry {
		best = fallback
	}
	if len(best.from) <= arrived {
		return ref.Name
	}
	return best.to + ref.Name[len(best.from):]
}
