package rules

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/image"
	"github.com/usher/usher/internal/yamlform"
)

// imageRequirements is the verb requireImages.
type imageRequirements struct {
	registries, deniedTags []string
	digest                 bool
}

func readRequireImages(r *rule, v yamlform.Value) verb {
	r.podRule, r.containers, r.images, r.ephemeral = true, true, true, true
	v.Keys("registries", "denyTags", "digest")
	req := &imageRequirements{deniedTags: v.Get("denyTags").Texts(), digest: v.Get("digest").Bool()}
	for _, item := range v.Get("registries").Some() {
		req.registries = append(req.registries, readPrefix(item))
	}
	if len(req.registries)+len(req.deniedTags) == 0 && !req.digest {
		v.Fail("requireImages checks nothing: give it registries, denyTags or digest: true")
	}
	return req
}

func readPrefix(v yamlform.Value) string {
	prefix, err := image.ParsePrefix(v.Required().Text())
	if err != nil && v.IsScalar() {
		v.Fail("%v", err)
	}
	return prefix
}

func (req *imageRequirements) apply(s *scope) {
	s.forEach(perContainer, func() {
		want := func(wanted string) {
			place := placeOf(s.image)
			if s.image == nil {
				place = placeOf(s.container, "image")
			}
			s.report(place, violation{wanted: wanted})
		}
		ref, err := image.Parse(s.image.Text())
		if err != nil {
			want("must be a valid image reference")
			return
		}
		if len(req.registries) > 0 && !slices.ContainsFunc(req.registries, ref.Under) {
			want("must come from " + strings.Join(req.registries, " or "))
		}
		switch tag := ref.EffectiveTag(); {
		case !slices.Contains(req.deniedTags, tag):
		case ref.Tag == "":
			want("must have a tag or a digest, since none means " + tag)
		default:
			want("must have another tag than " + tag)
		}
		if req.digest && ref.Digest == "" {
			want("must be pinned with a digest, as in NAME@sha256:…")
		}
	})
}
