package rules

import (
	"context"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// requirements is the verb require.
type requirements []*condition

func readRequire(r *rule, list yamlform.Value) verb {
	var all requirements
	for _, v := range list.Some() {
		c := r.readCondition(v)
		r.noteChecked(c.path)
		lintPartialContainers(c.path, v)
		if c.immutable && c.absolute.Root == fieldpath.Request {
			v.Fail("immutable compares the object with the old one, so its path cannot start at $request")
		} else if c.immutable {
			r.immutable = append(r.immutable, c.path)
			r.noteFrozen(c.path)
		}
		all = append(all, c)
	}
	return all
}

func (all requirements) apply(s *scope) {
	for _, c := range all {
		if s.throughScale() && !c.Is("spec", "replicas") {
			continue
		}
		s.forEachPlace(&c.path, perObject, func(place fieldpath.Place) {
			if t := c.failed(place.Value()); t != nil {
				s.report(place, t.violation(place.Value()))
			}
		})
	}
}

// changesToImmutable selects by the old object, so that an update cannot drop the
// label that a rule matches and change the field in one go.
func (r *rule) changesToImmutable(ctx context.Context, call *dispatch.Call) []violation {
	old := r.newScope(ctx, call, call.OldObject)
	if !old.selects() {
		return nil
	}
	old.violations = nil // the old object's shape is not this update's fault
	updated := fieldpath.Twin{Object: old.withReplicas(call.Object)}
	for i := range r.immutable {
		p := &r.immutable[i]
		if old.throughScale() && !p.Is("spec", "replicas") && !p.Is("spec") {
			continue
		}
		old.forEach(p.level, func() {
			old.walk(p, func(place fieldpath.Place) bool {
				if was := place.Value(); was != nil {
					if now := updated.Of(was); !was.Equal(now) {
						old.report(place, violation{strict: true, message: old.describeChange(was, now)})
					}
				}
				return true
			})
		})
	}
	return old.violations
}

func (s *scope) describeChange(was, now *patch.Document) string {
	if was.Kind() >= patch.Array && now.Kind() == was.Kind() {
		return "has changed, but cannot change once set"
	}
	return "is " + s.show(now) + ", but cannot change once set: it was " + s.show(was)
}
