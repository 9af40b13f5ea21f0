package kyverno

import (
	"cmp"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
)

// A body converts what a rule does, for one kind and operation. Its parts select by where alone, and a part's name is added to the rule's.
type body func(expr.Scope, *expr.Request) []model.Rule

// preconditionsPart names the check that the variables of a validation's preconditions have values.
const preconditionsPart = "preconditions"

// A frame is the audiences for which a rule comes to the same.
type frame struct {
	key       string
	match     model.Selector
	parts     []model.Rule
	audiences []audience
}

// audiences lists what the rule is registered for. Without operations, a check is for all, DELETE included.
func (r *rule) audiences(mutates bool) (all []audience) {
	var kinds []target.Target
	for _, f := range r.match.filters {
		for i, node := range f.node.Get("resources", "kinds").Items() {
			kinds = append(kinds, r.resolve(f.kinds[i], node, r.namespace != "" || len(f.namespaces) > 0 && !slices.Contains(f.namespaces, "*"))...)
		}
		if !f.hasKinds && !r.match.all {
			f.node.Refuse(source.Because("a filter of a match names no kinds, so it gets whatever other policies ask for", "give it kinds, and import it again"))
		}
	}
	if len(kinds) == 0 {
		r.node.Refuse(source.Invalid("%s.match names no kinds", r.node.Path()))
	}
	generated := r.generated()
	add := func(kind target.Target, copied bool) {
		for operation := target.Create; operation <= target.Connect; operation <<= 1 {
			a := audience{kind, operation, copied || generated && kind.Is("", "Pod") && kind.Subresource == "", copied}
			if kind.Possible().Has(operation) && (!mutates || operation <= target.Update) && !slices.Contains(all, a) {
				all = append(all, a)
			}
		}
	}
	for _, kind := range kinds {
		add(kind, false)
	}
	// A rule for a subresource of Pods gets copies too, but such a policy is seldom meant for controllers.
	if generated && !slices.ContainsFunc(all, func(a audience) bool { return a.asPod }) {
		r.node.Refuse(source.Because("Kyverno copies a rule for a subresource of Pods to their controllers", "set the annotation autogen-controllers to none, and import it again"))
	}
	for _, kind := range r.controllers {
		if generated {
			add(kind, true)
		}
	}
	return all
}

// matches is what the rule's match, and its policy's namespace, take of an audience that is not excluded as a whole.
func (r *rule) matches(a audience) model.Selector {
	if slices.ContainsFunc(r.picks(r.exclude, a, r.pick), func(s model.Selector) bool { return s.Key() == model.Selector{}.Key() }) {
		return nobody()
	}
	match := union(r.picks(r.match, a, r.pick))
	if r.namespace == "" {
		return match
	}
	if a.kind.Is("", "Namespace") {
		return nobody()
	}
	return intersect(r.inNamespaces([]string{r.namespace}, a.kind), match)
}

func (r *rule) request(a audience, mutates bool) *expr.Request {
	return expr.Request{
		Input: r.in, AsPod: a.asPod, Namespace: r.namespace, IgnoresErrors: r.scope.FailurePolicy == registration.Ignore, Mutating: mutates,
	}.For(a.kind, a.operation)
}

// frames converts the body as seldom as it can, and puts together the audiences with the same result.
func (r *rule) frames(mutates bool, convert body) (frames []*frame) {
	type result struct {
		request *expr.Request
		parts   []model.Rule
		key     string
	}
	var results []result
	for _, a := range r.audiences(mutates) {
		match := r.matches(a)
		if match.Where.IsFalse() || r.node.Refused() {
			continue
		}
		request := r.request(a, mutates)
		i := slices.IndexFunc(results, func(known result) bool { return known.request.Serves(request) })
		if i < 0 {
			scope := expr.NewScope(r.node, request).WithContext(r.node.Get("context"))
			own := result{request: request, parts: slices.DeleteFunc(convert(scope, request), model.Rule.IsIdle)}
			for j := range own.parts {
				own.parts[j].Lookups = scope.Lookups()
				own.key += own.parts[j].Narrowed().Key()
			}
			i, results = len(results), append(results, own)
		}
		if len(results[i].parts) == 0 {
			continue
		}
		key := match.Key() + results[i].key
		j := slices.IndexFunc(frames, func(f *frame) bool { return f.key == key && f.audiences[0].asPod == a.asPod })
		if j < 0 {
			j, frames = len(frames), append(frames, &frame{key: key, match: match, parts: results[i].parts})
		}
		frames[j].audiences = append(frames[j].audiences, a)
	}
	if len(results) == 0 {
		r.node.Refuse(source.Invalid("%s.match can never hold", r.node.Path()))
	}
	return frames
}

// assemble gives each part of each frame its match and its exceptions.
func (r *rule) assemble(frames []*frame, softened func(audience) []model.Exception) (rules []model.Rule) {
	for i, f := range frames {
		exceptions := spared(f.audiences, func(a audience) (all []model.Exception) {
			for _, s := range r.picks(r.exclude, a, r.pick) {
				all = append(all, model.Exception{Selector: s})
			}
			return slices.Concat(all, r.excepted(a), softened(a))
		})
		for _, part := range f.parts {
			types, early := part.Match.ContainerTypes, part.Name == preconditionsPart
			part.Name = strings.Join(slices.DeleteFunc([]string{r.name, distinction(frames, i), part.Name}, func(s string) bool { return s == "" }), "-")
			part.Scope, part.Match, part.Except = r.scope, intersect(f.match, part.Match), slices.Concat(exceptions, part.Except)
			if early { // Kyverno looks at PolicyExceptions only after the preconditions
				part.Except = slices.DeleteFunc(part.Except, func(e model.Exception) bool { return e.Reason != "" })
			}
			part.Match.ContainerTypes, part.Lookups = types, slices.Concat(r.bindings, part.Lookups)
			part.Match.Kinds, part.Match.Operations = targets(f.audiences)
			if part.IsForPods() && slices.ContainsFunc(part.Match.Kinds, func(t target.Target) bool { return !t.Is("", "Pod") }) {
				part.Match = withOwnLabels(part.Match)
				for j := range part.Except {
					part.Except[j].Selector = withOwnLabels(part.Except[j].Selector)
				}
			}
			rules = append(rules, part.Narrowed())
		}
	}
	return rules
}

// distinction tells a frame from the first, by its operation or else by its kind.
func distinction(frames []*frame, i int) string {
	first, own := frames[0].audiences[0], frames[i].audiences[0]
	switch {
	case i == 0:
		return ""
	case own.kind == first.kind:
		return strings.ToLower(own.operation.String())
	}
	return strings.ToLower(cmp.Or(own.kind.Subresource, own.kind.Kind))
}

// spared gives each exception the kinds and the operations of the audiences that it is for, unless those are all.
func spared(audiences []audience, of func(audience) []model.Exception) (all []model.Exception) {
	var keys []string
	holdsFor := map[string][]audience{}
	for _, a := range audiences {
		for _, e := range of(a) {
			key := e.Key() + string(e.Action) + e.Reason + strings.Join(e.Controls, ",")
			if holdsFor[key] == nil {
				keys, all = append(keys, key), append(all, e)
			}
			if !slices.Contains(holdsFor[key], a) {
				holdsFor[key] = append(holdsFor[key], a)
			}
		}
	}
	for i, key := range keys {
		own := holdsFor[key]
		var operations target.Operations
		for _, a := range own {
			operations |= a.operation
		}
		switch {
		case len(own) == len(audiences):
		case !slices.ContainsFunc(audiences, func(a audience) bool { return operations.Has(a.operation) != slices.Contains(own, a) }):
			all[i].Operations = operations
		default:
			all[i].Kinds = kindsOf(own)
			for _, kind := range kindsOf(audiences) {
				if k := slices.Index(all[i].Kinds, kind); k >= 0 {
					all[i].Kinds[k].Operations = 0
				}
			}
		}
	}
	return all
}

// kindsOf gives each kind its operations.
func kindsOf(audiences []audience) (kinds []target.Target) {
	for _, a := range audiences {
		i := slices.IndexFunc(kinds, func(t target.Target) bool { return t.String() == a.kind.String() })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, a.kind)
		}
		kinds[i].Operations |= a.operation
	}
	return kinds
}

// targets names the operations once if all kinds share them, and not at all if they are the default.
func targets(audiences []audience) (kinds []target.Target, operations target.Operations) {
	kinds = kindsOf(audiences)
	first := kinds[0].Operations
	shared := !slices.ContainsFunc(kinds, func(t target.Target) bool { return t.Operations != first })
	for i, t := range kinds {
		switch kinds[i].Operations = 0; {
		case kinds[i].OrDefault().Operations == t.Operations:
		case shared:
			operations = first
		default:
			kinds[i].Operations = t.Operations
		}
	}
	return kinds, operations
}

// withoutKinds leaves out the kinds of a check of pods that is for all of them.
func withoutKinds(r model.Rule) model.Rule {
	all := len(r.Match.Kinds) == len(controllerKinds())+1 && !slices.ContainsFunc(r.Match.Kinds, func(t target.Target) bool {
		return t.Operations != 0 || t.Subresource != "" || !t.Builtin() || !slices.Contains(podview.Kinds(), t.Kind)
	})
	if all && r.IsForPods() && !r.Mutates() {
		r.Match.Kinds = nil
	}
	return r
}
