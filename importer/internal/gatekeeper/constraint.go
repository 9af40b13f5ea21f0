package gatekeeper

import (
	"slices"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// A constraint is what a template's function works from. That function gives each rule the kinds that it is about, or none for any kind.
type constraint struct {
	*conversion
	// Node is the parameters.
	*source.Node
	match *match
	// others is what the template does to the kinds that none of those rules has.
	others others
}

type others uint8

const (
	// readsOthers is for a template that only looks at fields, which a custom kind may have too.
	readsOthers others = iota
	ignoresOthers
	refusesOthers
)

func (c *conversion) constraint(spec *source.Node) (rules []model.Rule) {
	t, known := library()[c.object.Kind]
	if !known {
		spec.Refuse(source.Because("the template is not among those of Gatekeeper's library that the importer knows, and Rego is not converted", source.Hand).About("%s", c.object.Kind))
		return nil
	}
	spec.Refuse(c.checkTemplate(t, spec.Get("parameters").Peek()))
	k := &constraint{conversion: c, Node: spec.Get("parameters"), match: readMatch(spec.Get("match"), c.validating)}
	action := readAction(spec)
	checks := slices.DeleteFunc(t.rules(k), model.Rule.IsIdle)
	var about []target.Target
	for _, r := range checks {
		if about = append(about, r.Match.Kinds...); r.Match.Kinds == nil {
			r.Match.Kinds, k.others = c.targets(k.match), ignoresOthers
		} else {
			r.Match.Kinds = slices.DeleteFunc(slices.Clone(r.Match.Kinds), func(t target.Target) bool { return t.Subresource == "" && !k.match.kinds.has(t) })
		}
		r.Action = action
		rules = append(rules, c.narrow(k.match, r)...)
	}
	if len(checks) > 0 {
		k.accountForOthers(about)
	}
	return rules
}

func (k *constraint) accountForOthers(about []target.Target) {
	const remedy = "if that is not meant, list only the kinds that the template is for in match.kinds, and import again"
	switch builtin, custom := k.beyond(k.match.kinds, about); {
	case k.others == refusesOthers && (builtin || custom):
		k.rest = source.Because("it also matches kinds that its template refuses for lack of a field", remedy)
	case k.others == readsOthers && custom:
		k.rest = source.Because("it also matches custom kinds, which may have the fields that its template reads", remedy)
	case k.others == readsOthers && builtin:
		k.notes = append(k.notes, "the constraint matches kinds that lack the fields which its template reads, so it has no effect on those, and they are not named")
	}
}

// readAction gives the hardest action at admission. A constraint that has none there only reports.
func readAction(spec *source.Node) model.Action {
	actions := []string{spec.Get("enforcementAction").OneOf("deny", "warn", "dryrun", "scoped")}
	if actions[0] != "scoped" {
		spec.Harmless("scopedEnforcementActions")
	} else {
		for _, item := range spec.Get("scopedEnforcementActions").Required().Items() {
			action := item.Get("action").Required().OneOf("deny", "warn", "dryrun")
			for _, point := range item.Get("enforcementPoints").Items() {
				switch point.Get("name").Required().OneOf("*", "validation.gatekeeper.sh", "vap.k8s.io", "audit.gatekeeper.sh", "gator.gatekeeper.sh") {
				case "*", "validation.gatekeeper.sh":
					actions = append(actions, action)
				case "vap.k8s.io":
					actions = append(actions, "vap "+action)
				}
			}
		}
	}
	hardest := func(among []string, prefix string) int {
		return slices.IndexFunc([]string{"deny", "warn", ""}, func(action string) bool { return action == "" || slices.Contains(among, prefix+action) })
	}
	if hardest(actions, "vap ") < hardest(actions, "") {
		spec.Get("scopedEnforcementActions").Refuse(source.Because("it is enforced by a generated ValidatingAdmissionPolicy, and not by Gatekeeper's webhook",
			"import that policy and its binding, or add validation.gatekeeper.sh to the enforcement points"))
	}
	return []model.Action{model.Enforce, model.Warn, model.Audit}[hardest(actions, "")]
}
