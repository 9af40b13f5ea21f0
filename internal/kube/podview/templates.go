package podview

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// MaxTemplates is the most that one object may have. Each costs a review a predicted Pod, however short its text is.
const MaxTemplates = 256

// Declare tells a request where its kind has its templates, if anywhere. If there can be several, it is then about none of them.
func Declare(req *review.Request, templates *target.Templates) {
	if req.Templates, req.Template = templates, nil; templates != nil && !HasSeveral(req) {
		req.Template = (*templates)[0].Steps
	}
}

// HasSeveral reports whether an object of the request's kind can have more than one template.
func HasSeveral(req *review.Request) bool {
	return req.Templates != nil && (len(*req.Templates) > 1 || (*req.Templates)[0].Many())
}

// Each yields a request for each template of a workload. That is the request itself, unless its kind can have several.
func Each(req *review.Request) iter.Seq[*review.Request] {
	return func(yield func(*review.Request) bool) {
		if HasSeveral(req) {
			eachOfSeveral(req, yield)
		} else if IsWorkload(req) {
			yield(req)
		}
	}
}

// Templates lists the first [MaxTemplates] of [Each], and reports whether there are more.
func Templates(req *review.Request) (all []*review.Request, more bool) {
	for one := range Each(req) {
		if len(all) == MaxTemplates {
			return all, true
		}
		all = append(all, one)
	}
	return all, false
}

func eachOfSeveral(req *review.Request, yield func(*review.Request) bool) {
	visit := func(steps []fieldpath.Step) bool {
		one := *req
		one.Template = steps
		return yield(&one)
	}
	for _, path := range *req.Templates {
		in := req.Subject()
		if !path.Many() && find(req.OldObject, path.Steps).Value() != nil {
			in = req.OldObject // it counts even if the update takes it out
		}
		if !expand(in, nil, path.Steps, visit) {
			return
		}
	}
}

// expand visits the way to each value that the steps lead to, or that is in their way with the wrong shape.
func expand(from *patch.Document, taken, steps []fieldpath.Step, visit func([]fieldpath.Step) bool) bool {
	place := find(from, steps)
	if place.Value() != nil || place.Obstacle() != patch.Absent {
		return visit(slices.Concat(taken, steps))
	}
	if len(place.Rest) == 0 || place.Rest[0].Kind == fieldpath.Member {
		return true
	}
	taken = slices.Concat(taken, steps[:len(steps)-len(place.Rest)+1])
	picked, key := &taken[len(taken)-1], namingKey(place.At)
	for i, item := range place.At.Items() {
		if *picked = (fieldpath.Step{Kind: fieldpath.Index, Index: i}); key != "" {
			picked.Kind, picked.Name, picked.Value = fieldpath.Select, key, item.Get(key).Text()
		}
		if !expand(item, taken, place.Rest[1:], visit) {
			return false
		}
	}
	for name, member := range place.At.Members() {
		if *picked = (fieldpath.Step{Name: name}); place.Rest[0].Pattern.Matches(name) && !expand(member, taken, place.Rest[1:], visit) {
			return false
		}
	}
	return true
}

// namingKey returns the member that tells all of a list's items apart, if one does. An item is then
// known again when it has moved. Otherwise all go by their positions, so that no two stand for one stored item.
func namingKey(list *patch.Document) string {
	for _, key := range [...]string{"name", "groupName"} {
		names := map[string]bool{}
		for _, item := range list.Items() {
			if name := item.Get(key); name.Kind() == patch.String {
				names[name.Text()] = true
			}
		}
		if len(names) == list.Len() {
			return key
		}
	}
	return ""
}

// find follows steps until one finds nothing or would pick many.
func find(from *patch.Document, steps []fieldpath.Step) fieldpath.Place {
	for i, step := range steps {
		next := follow(from, step)
		if next == nil {
			return fieldpath.Place{At: from, Rest: steps[i:]}
		}
		from = next
	}
	return fieldpath.Place{At: from}
}

func follow(from *patch.Document, step fieldpath.Step) *patch.Document {
	switch item := from.Index(step.Index); {
	case step.Kind == fieldpath.Member:
		return from.Get(step.Name)
	case step.Kind == fieldpath.Index, step.Kind == fieldpath.Select && item != nil && item.Get(step.Name).Text() == step.Value:
		return item // most items are where they were found
	case step.Kind == fieldpath.Select:
		for _, item := range from.Items() {
			if item.Get(step.Name).Text() == step.Value {
				return item
			}
		}
	}
	return nil
}

// SameTemplate reports whether two requests for one object are about the same template.
func SameTemplate(a, b *review.Request) bool {
	return slices.EqualFunc(a.Template, b.Template, func(a, b fieldpath.Step) bool {
		return a.Kind == b.Kind && a.Name == b.Name && a.Value == b.Value && (a.Kind != fieldpath.Index || a.Index == b.Index)
	})
}

// FieldIn turns a field of the request's pod, which may be empty, into one of its object.
func FieldIn(req *review.Request, field string) string {
	steps := slices.Clone(PathIn(req))
	for i, step := range steps { // a requester's key is repeated in every finding
		steps[i].Name, steps[i].Value = fmt.Sprintf("%.317s", step.Name), fmt.Sprintf("%.317s", step.Value)
	}
	if len(steps) > 0 && field != "" && !strings.HasPrefix(field, "[") {
		field = "." + field
	}
	return fieldpath.Path{Steps: steps}.String() + field
}

// Beside returns a member of the object that holds the request's template.
func Beside(object *patch.Document, req *review.Request, name string) *patch.Document {
	return find(object, req.Template[:len(req.Template)-1]).Value().Get(name)
}
