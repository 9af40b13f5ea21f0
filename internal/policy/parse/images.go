package parse

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/image"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

func requireImagesVerb(v yamlform.Value) tree.Verb {
	v.Keys("registries", "denyTags", "digest")
	verb := &tree.RequireImages{}
	if registries := v.Get("registries"); registries.Emptied() {
		registries.Fail("registries is empty, which would refuse every image: give it an item")
	}
	verb.Registries, verb.DenyTags, verb.Digest = list(v.Get("registries"), prefix).Items, list(v.Get("denyTags"), deniedTag).Items, v.Get("digest").Bool()
	if !v.Get("registries").Exists() && !v.Get("denyTags").Exists() && !verb.Digest {
		v.Fail("requireImages checks nothing: give it registries, denyTags or digest: true")
	}
	return verb
}

func deniedTag(v yamlform.Value) string {
	if strings.Contains(v.Text(), "*") {
		v.Warn("literal-star", `denyTags takes a star for a star, so it refuses no such tag: use require, with notLike: ["*:%s"] on $container.image`, v.Text())
	}
	return plainText(v)
}

func rewriteImagesVerb(list yamlform.Value) tree.Verb {
	verb := &tree.RewriteImages{}
	var spellings []string
	var entries []yamlform.Value
	for _, v := range list.Some() {
		from, to := v.Keys("from", "to").Get("from"), v.Get("to")
		w := terms.Rewrite{From: terms.AnyRegistry, To: prefix(to), Spelled: image.AsWritten(to.Text())}
		if from.Text() != terms.AnyRegistry {
			w.From = prefix(from)
		}
		switch spelling := image.AsWritten(from.Text()); {
		case w.From == "":
		case slices.Contains(spellings, spelling):
			v.Fail("%s is rewritten twice: keep one entry", w.From)
		case slices.ContainsFunc(verb.Rewrites, func(earlier terms.Rewrite) bool { return earlier.From == w.From }):
			v.Warn("no-effect", "this entry can never fire, since %s is another spelling of %s: keep one", spelling, w.From)
		default:
			verb.Rewrites, spellings, entries = append(verb.Rewrites, w), append(spellings, spelling), append(entries, v)
		}
	}
	for i, w := range verb.Rewrites {
		if slices.ContainsFunc(verb.Rewrites, func(other terms.Rewrite) bool { return other.To == w.From }) {
			entries[i].Warn("no-effect", "this entry can never fire, since images in %s count as rewritten already: send each source straight to its last stop", w.From)
		}
	}
	return verb
}

func prefix(v yamlform.Value) string {
	prefix, err := image.ParsePrefix(v.Required().Text())
	if err != nil && v.IsScalar() {
		v.Fail("%v", err)
	}
	return prefix
}
