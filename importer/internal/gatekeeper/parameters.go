package gatekeeper

import (
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// requiring is a rule about these kinds or, with none, about any.
func requiring(c model.Condition, kinds ...string) model.Rule {
	return model.Rule{Match: model.Selector{Kinds: builtins(kinds...)}, Verb: model.Require{Condition: c}}
}

func one(r model.Rule) []model.Rule { return []model.Rule{r} }

// onCreate is for the templates that let every update pass.
func onCreate(r model.Rule) []model.Rule {
	r.Match.Operations = target.Create
	return one(r)
}

// onContainers is a rule about Pods that spares the containers with one of the exemptImages.
func (k *constraint) onContainers(all ...model.Condition) model.Rule {
	r := requiring(model.All(all...), "Pod")
	r.Except = []model.Exception{{Selector: model.Selector{Where: k.exempt()}}}
	return r
}

func (k *constraint) exempt() model.Condition {
	return model.Like(model.Container("image"), prefixesOrNames(k.Get("exemptImages"))...)
}

// ifGiven is for a template whose message needs a parameter. Without that there is no message, and so no violation.
func ifGiven(parameter *source.Node, c model.Condition) model.Condition {
	return model.Implies(model.Truth(parameter.Exists()), c)
}

// prefixesOrNames reads a list in which only a star at the end is any text.
func prefixesOrNames(list *source.Node) []model.Value {
	return slice.Map(list.Texts(), func(text string) model.Value {
		if start, open := strings.CutSuffix(text, "*"); open {
			return model.Prefix(model.Text(start))
		}
		return model.Text(text)
	})
}

// inRanges holds if low and high are within one of the ranges. A range that lacks an end holds nothing.
func inRanges(ranges *source.Node, minKey, maxKey string, low, high model.Path) model.Condition {
	return model.Any(slice.Map(ranges.Items(), func(r *source.Node) model.Condition {
		least, most := r.Get(minKey), r.Get(maxKey)
		return model.All(model.Min(low, model.Int(least.Int())), model.Max(high, model.Int(most.Int())), model.Truth(least.Exists() && most.Exists()))
	})...)
}

// orElse is for a setting that falls back on another: passes judges the field, and otherwise what stands in for it.
// Unless passes is always true, it must fail for an absent field.
func orElse(field model.Path, passes, otherwise model.Condition) model.Condition {
	if passes.IsTrue() {
		passes = model.Present(field)
	}
	return model.Any(passes, model.All(model.Absent(field), otherwise))
}

func notTrue(p model.Path) model.Condition { return model.NoneOf(p, model.Bool(true)) }

func is(p model.Path, text string) model.Condition { return model.Equals(p, model.Text(text)) }

func among(p model.Path, texts []string) model.Condition {
	return model.OneOf(p, model.Texts(texts...)...)
}
