package rules

import (
	"context"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// A scope is one pass of a rule over one object.
type scope struct {
	ctx    context.Context
	call   *dispatch.Call
	rule   *rule
	object *patch.Document
	// predict makes $pod the Pod that a template will become, which future then is.
	predict bool
	future  *patch.Document

	binding
	picks []binding
	// A mutation's pass runs only the bindings of one action, and notes the others.
	only   *dispatch.Action
	others [exempt]bool

	violations []violation
	skipped    string
	writes     int
	err        error
}

// A binding is what $container and $item stand for, and how hard the rule is on them.
type binding struct {
	container, image, item *patch.Document
	role                   podview.ContainerType
	action                 dispatch.Action
}

func (r *rule) newScope(ctx context.Context, call *dispatch.Call, object *patch.Document) *scope {
	s := &scope{ctx: ctx, call: call, rule: r, object: object, binding: binding{action: r.action}}
	if call.Enforce {
		s.action = dispatch.Deny
	}
	return s
}

// template is the Pod, or the workload's template as its author wrote it.
func (s *scope) template() *patch.Document { return podview.In(s.object, s.call.Kind) }

func (s *scope) pod() *patch.Document {
	if !s.predict {
		return s.template()
	}
	if s.future == nil && s.err == nil {
		s.future, s.err = s.call.FuturePod(s.ctx)
	}
	return s.future
}

// metadata is where labels and annotations are read.
func (s *scope) metadata() *patch.Document {
	switch {
	case s.call.Subresource == "ephemeralcontainers":
		// The API server discards this request's own, so they could be anything.
		return s.call.OldObject.Get("metadata")
	case s.rule.podRule:
		return s.pod().Get("metadata")
	}
	return s.object.Get("metadata")
}

// door is the side door that the request came through, if it did.
func (s *scope) door() *target.Target {
	for i := range s.rule.doors {
		if door := &s.rule.doors[i]; door.Subresource == s.call.Subresource && door.Resource == s.call.Resource.Resource {
			return door
		}
	}
	return nil
}

// throughScale reports a Scale that stands for its workload: only the replicas can change.
func (s *scope) throughScale() bool { return s.call.Subresource == "scale" && s.door() != nil }

// withReplicas gives a Scale that is to be judged the 0 that it leaves out.
func (s *scope) withReplicas(object *patch.Document) *patch.Document {
	if s.call.Subresource == "scale" && !s.rule.mutates && object.Get("spec", "replicas") == nil {
		object = object.Clone()
		_ = object.Set(0, "spec", "replicas") // a spec of another shape is for the path to meet
	}
	return object
}

// walk visits the places that a path leads to, until visit returns false.
func (s *scope) walk(p *path, visit func(fieldpath.Place) bool) {
	var root *patch.Document
	switch {
	case p.Root == fieldpath.Container:
		root = s.container
	case p.Root == fieldpath.Item:
		root = s.item
	case p.Root == fieldpath.Request:
		root = s.call.Fields
	case s.discards(p):
		root = s.call.OldObject.Clone()
	case p.Root == fieldpath.Pod:
		root = s.pod()
	default:
		root = s.withReplicas(s.object)
	}
	fieldpath.Walk(root, p.Steps, visit)
}

// discards reports a field of a debug request that the API server will put back from
// the stored Pod. It does so after mutation, so until then the field could be anything.
func (s *scope) discards(p *path) bool {
	return s.call.Subresource == "ephemeralcontainers" && s.rule.mutates && !p.HasPrefix("spec", "ephemeralContainers")
}

// selects decides whether the rule applies, and to which containers and items.
func (s *scope) selects() bool {
	r := s.rule
	if s.throughScale() {
		return s.passes(perObject)
	}
	if r.podRule && s.template() == nil {
		s.skipped = "the object has no pod template"
		return false
	}
	if !s.passes(perObject) {
		return false
	}
	whole := s.binding
	if r.containers {
		s.pickContainers()
	} else if r.each != nil {
		s.pickItems()
	}
	s.binding = whole
	if r.each != nil || r.match.level > perObject {
		// What the rule does once is done for the sake of its picks, as hard as the hardest.
		s.action = exempt
		for _, pick := range s.picks {
			s.action = min(s.action, pick.action)
		}
		if s.action == exempt && s.skipped == "" {
			s.skipped = "there is no container or item to apply it to"
		}
	}
	if len(s.picks) > 0 {
		s.skipped = ""
	}
	return s.action != exempt
}

func (s *scope) passes(depth level) bool {
	if failed := s.rule.match.failing(s, depth); failed != nil {
		if s.call.Trace {
			s.skipped = "match." + failed.whyNot(s)
		}
		return false
	}
	s.soften(depth)
	return s.action != exempt
}

func (s *scope) pickContainers() {
	var settled map[string]*patch.Document
	if s.call.Subresource == "ephemeralcontainers" {
		settled = podview.ByName(s.call.OldObject) // these can never change again
	}
	action := s.action
	s.picks = make([]binding, 0, 4)
	for role, container := range podview.Containers(s.pod()) {
		if settled != nil && (role != podview.Ephemeral || settled[container.Get("name").Text()] != nil) {
			continue
		}
		s.pick(binding{container: container, image: container.Get("image"), role: role, action: action})
	}
	if !s.rule.images || s.call.Subresource != "" {
		return
	}
	for _, volume := range s.pod().Get("spec", "volumes").Items() {
		if reference := volume.Get("image", "reference"); reference != nil {
			s.pick(binding{image: reference, action: action})
		}
	}
}

func (s *scope) pick(b binding) {
	switch s.binding = b; {
	case !s.passes(perContainer):
	case s.rule.each != nil:
		s.pickItems()
	default:
		s.picks = append(s.picks, s.binding)
	}
}

func (s *scope) pickItems() {
	action := s.action
	s.walk(s.rule.each, func(place fieldpath.Place) bool {
		s.item, s.action = place.Value(), action
		if !s.misshapen(place) && s.item != nil && s.passes(perItem) {
			s.picks = append(s.picks, s.binding)
		}
		return true
	})
}

// forEach calls run once for the object, or for each container or item picked.
func (s *scope) forEach(depth level, run func()) {
	if depth == perObject {
		s.runBound(run)
		return
	}
	whole := s.binding
	for i, pick := range s.picks {
		if depth == perItem || i == 0 || pick.container != s.picks[i-1].container || pick.image != s.picks[i-1].image {
			s.binding = pick
			s.runBound(run)
		}
	}
	s.binding = whole
}

func (s *scope) runBound(run func()) {
	if s.only == nil || s.action == *s.only {
		run()
	} else {
		s.others[s.action] = true
	}
}

// forEachPlace visits where a path leads, for each container or item that it or
// a value of the given level reads. A place behind the wrong shape is reported.
func (s *scope) forEachPlace(p *path, depth level, visit func(fieldpath.Place)) {
	s.forEach(max(p.level, depth), func() {
		if !p.fits(s) {
			return
		}
		s.walk(p, func(place fieldpath.Place) bool {
			if !s.misshapen(place) {
				visit(place)
			}
			return true
		})
	})
}
