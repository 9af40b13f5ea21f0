package lint

import (
	"slices"
	"time"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
)

func (r rule) lintExceptions() {
	for i, e := range r.Except {
		lowered := r.General.Exceptions[i]
		r.lintEnd(&e)
		if e.Action == terms.Exempt && selectsAll(&e.Selector) && e.LastDay.IsZero() && !e.Controls.Given() {
			r.Warn(e.At, "exempts-everything", "this exception exempts everything, so the rule can never fire: say whom it is for")
		}
		if r.Name == "" {
			continue // an exception with no rule of its own is for those that it fits
		}
		if r.lintControls(&e, lowered); r.General.PerContainer || !lowered.PicksContainers() {
			continue
		}
		key := "containerTypes"
		if e.Containers.Given() {
			key = "containers"
		} else if e.Images.Given() {
			key = "images"
		}
		r.Warn(e.At, "exempts-nothing", "%s exempts nothing, since the rule does not go container by container: start its paths at $container", key)
	}
}

func (r rule) lintEnd(e *tree.Exception) {
	if end := e.End(); !end.IsZero() && !time.Now().Before(end) {
		r.Warn(e.LastDayAt, "ended-exception", "this exception ended on %s: remove it, or give it a later date", e.LastDay.Format(time.DateOnly))
	}
}

func selectsAll(s *tree.Selector) bool {
	return !s.Kinds.Given() && s.Operations == 0 && !s.Namespaces.Given() && !s.Names.Given() && !s.Users.Given() && !s.UserGroups.Given() &&
		len(s.Labels)+len(s.Annotations)+len(s.Where) == 0 && !s.Containers.Given() && !s.Images.Given() && !s.ContainerTypes.Given()
}

func (r rule) lintBlindException(e *plan.Exception, at tree.Position) {
	for _, c := range slices.Concat(r.Kinds, r.Doors) {
		if c.HasOwnKind() && (e.ReadsMetadata() || c.Plan.Door && e.BlindOn(c.Plan.Way) != "") {
			r.Warn(at, "exception-on-subresource", "its exception does not apply to %s, whose requests lack the object's labels and fields: except by namespaces, names or users", lower.ShortName(c.Target))
		}
	}
}

// lintControls warns of an exception that names a control which its rule does not have.
func (r rule) lintControls(syntax *tree.Exception, e *plan.Exception) {
	all, at := r.General.Requirements, syntax.Controls.At
	for _, id := range e.Controls {
		if len(all) == 0 || all[0].Control == nil {
			r.Warn(at, "exempts-nothing", "this exception exempts nothing from %s, since controls is only for podSecurity: take that key out", r.Name)
			return
		}
		named := slices.DeleteFunc(slices.Clone(all), func(c plan.Requirement) bool { return !slices.Contains(c.Control.IDs, id) })
		switch {
		case len(named) == 0:
			r.Warn(at, "exempts-nothing", "%s exempts nothing, since the level %s has no such control: name the one that the finding does", id, all[0].Control.Standard)
		case e.Level() > plan.PerObject && !slices.ContainsFunc(named, func(c plan.Requirement) bool { return c.Level > plan.PerObject }):
			r.Warn(at, "exempts-nothing", "%s exempts nothing, since it is about the whole pod and this exception picks containers: give it an exception by labels", id)
		}
	}
}

// lintSomeItem warns of an exception that holds for one item of a list, and so spares the items
// beside it that the rule is about.
func (r rule) lintSomeItem(p *plan.Plan, e *plan.Exception) {
	var some []*plan.Leaf
	bounded := map[string]bool{}
	for _, leaf := range plan.Leaves(e.Where...) {
		if leaf.Negated || slices.ContainsFunc(leaf.Tests, func(t plan.Test) bool { return t.Kind == terms.CountMax }) {
			bounded[listOf(leaf.Field)] = true
		} else if leaf.Field.Many() && leaf.Items == nil {
			some = append(some, leaf)
		}
	}
	for _, leaf := range some {
		list := listOf(leaf.Field)
		if bounded[list] || !slices.ContainsFunc(p.Using(plan.Judges|plan.Writes), func(f *plan.Field) bool { return f.OfObject() && listOf(f) == list }) {
			continue
		}
		r.Warn(leaf.At, "spares-other-items", "this holds as soon as one item of %s passes, and then spares the others too: to ask it of every item, use every", leaf.Field.Path)
	}
}

// listOf is the path as far as its first [*] or pattern.
func listOf(f *plan.Field) string {
	path := f.Absolute
	if f.InPod != nil && path.Root != fieldpath.Container {
		path = fieldpath.Path{Root: fieldpath.Pod, Steps: f.InPod}
	}
	if i := slices.IndexFunc(path.Steps, func(s fieldpath.Step) bool { return s.Kind == fieldpath.Every || s.Kind == fieldpath.Matching }); i >= 0 {
		path.Steps = path.Steps[:i]
	}
	return path.String()
}
