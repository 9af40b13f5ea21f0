package evaluate

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/image"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
)

type rewrites []terms.Rewrite

func (all rewrites) apply(p *pass) {
	for at := range p.bindings(plan.PerContainer) {
		// What is not an image is for requireImages, or the kubelet, to refuse.
		ref, err := image.Parse(at.image.Text())
		if err != nil {
			continue
		}
		if name, rest := all.rename(ref); name != ref.Name {
			ref.Name = name
			p.check(at.image.Set(all.orStored(p, at, ref, rest)))
		}
	}
}

// orStored is the image to write. In a Job it is the stored one if only the destination differs, since
// the rule may have had another when the Job was made. Rest is the image's name after the destination.
func (all rewrites) orStored(p *pass, at *binding, wanted image.Reference, rest string) string {
	if kind := p.call.Kind; kind.Group != "batch" || kind.Kind != "Job" || p.call.OldObject == nil {
		return wanted.String()
	}
	text := podview.ByName(podview.In(p.call.OldObject, p.call.Request))[at.container.Get("name").Text()].Get("image").Text()
	stored, err := image.Parse(text)
	current := slices.ContainsFunc(all, func(w terms.Rewrite) bool { return stored.Under(w.To) })
	if err == nil && !current && rest != "" && strings.HasSuffix(stored.Name, rest) && stored.Tag == wanted.Tag && stored.Digest == wanted.Digest {
		return text
	}
	return wanted.String()
}

// rename follows the longest prefix that fits. If that is a destination, the image
// has arrived, which is what makes a second pass change nothing.
func (all rewrites) rename(ref image.Reference) (name, rest string) {
	var best, fallback terms.Rewrite
	arrived, knownRegistry := 0, false
	for _, w := range all {
		if w.From == terms.AnyRegistry {
			fallback = w
			fallback.From = ref.Registry()
		} else if ref.Under(w.From) && len(w.From) > len(best.From) {
			best = w
		}
		if ref.Under(w.To) {
			arrived = max(arrived, len(w.To))
		}
		knownRegistry = knownRegistry || image.Registry(w.To) == ref.Registry()
	}
	if best.From == "" && !knownRegistry {
		best = fallback
	}
	if len(best.From) <= arrived {
		return ref.Name, ""
	}
	rest = ref.Name[len(best.From):]
	return best.Spelled + rest, rest
}
