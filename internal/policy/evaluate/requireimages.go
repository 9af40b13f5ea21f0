package evaluate

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/image"
	"github.com/usher/usher/internal/policy/plan"
)

func (p *pass) requireImages(req *plan.ImageDemands) {
	for at := range p.bindings(plan.PerContainer) {
		want := func(demand, wanted string) {
			where := siteOf(at.image)
			if at.image == nil {
				where = siteOf(at.container, "image")
			}
			p.report(at, fault{site: where, demand: demand, wanted: wanted})
		}
		ref, err := image.Parse(at.image.Text())
		if err != nil {
			want("syntax", "must be a valid image reference")
			continue
		}
		if len(req.Registries) > 0 && !slices.ContainsFunc(req.Registries, ref.Under) {
			want("registry", "must come from "+strings.Join(req.Registries, " or "))
		}
		switch tag := ref.EffectiveTag(); {
		case !slices.Contains(req.DenyTags, tag):
		case ref.Tag == "":
			want("tag", "must have a tag or a digest, since none means "+tag)
		default:
			want("tag", "must have another tag than "+tag)
		}
		if req.Digest && ref.Digest == "" {
			want("digest", "must be pinned with a digest, as in NAME@sha256:…")
		}
	}
}
