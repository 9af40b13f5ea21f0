package gatekeeper

import (
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
)

// These templates read an image as plain text, and requireImages reads its full form. So they become conditions.

func allowedRepos(k *constraint) []model.Rule {
	return one(requiring(ifGiven(k.Get("repos"), k.fromRepos()), "Pod"))
}

func disallowedRepos(k *constraint) []model.Rule {
	return one(requiring(model.Not(k.fromRepos()), "Pod"))
}

func (k *constraint) fromRepos() model.Condition {
	return model.Like(model.Container("image"), slice.Map(model.Texts(k.Get("repos").Texts()...), model.Prefix)...)
}

func allowedImages(k *constraint) []model.Rule {
	images := k.Get("allowedImages")
	return one(requiring(ifGiven(images, model.Like(model.Container("image"), prefixesOrNames(images)...)), "Pod"))
}

func disallowedTags(k *constraint) []model.Rule {
	image := model.Container("image")
	tags := slice.Map(k.Get("tags").Texts(), func(tag string) model.Value { return model.Suffix(model.Text(":" + tag)) })
	r := k.onContainers(model.Regex(image, model.Text(`.*:[^/]*`)), model.Not(model.Like(image, tags...)))
	r.Advice = "give the image a tag that is allowed"
	return one(r)
}

func imageDigests(k *constraint) []model.Rule {
	r := k.onContainers(model.Regex(model.Container("image"), model.Text(`.*@[a-z0-9]+([-+._][a-z0-9]+)*:[-=\w].*`)))
	r.Advice = "pin the image by its digest"
	return one(r)
}
