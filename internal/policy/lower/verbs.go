package lower

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/wildcard"
)

// verb gives each verb its meaning, and the traits that its fields do not show. It runs once for
// each plan, and must add the same fields in the same order, whatever the kind.
func (l *lowering) verb(syntax tree.Verb) {
	switch v := syntax.(type) {
	case *tree.Require:
		l.require(v.Conditions, nil)
	case *tree.PodSecurity:
		for _, entry := range v.Controls {
			l.require(entry.Require, l.control(v, entry))
		}
	case *tree.Edits:
		for _, edit := range v.All {
			l.edit(edit)
		}
	case *tree.Deny:
		l.Builtin, l.Refuses = &plan.Denial{Message: l.template(v.Message, plan.Copies)}, true
	case *tree.RequireResources:
		l.Builtin, l.NeedsAuthorsResources = &plan.ResourceBounds{ResourceBounds: v.ResourceBounds}, v.Explicit
		l.implied(plan.Judges, fieldpath.Container, "resources")
		l.implied(plan.Judges, fieldpath.Pod, "spec", "resources")
	case *tree.RequireImages:
		l.Builtin, l.ImageVolumes = &plan.ImageDemands{ImageDemands: v.ImageDemands}, true
		l.implied(plan.Judges, fieldpath.Container, "image")
	case *tree.DefaultResources:
		l.Builtin, l.HidesAuthorsResources = &plan.ResourceDefaults{Requests: defaults(v.Requests), Limits: defaults(v.Limits)}, true
		l.implied(plan.Writes, fieldpath.Container, "resources")
	case *tree.RewriteImages:
		l.Builtin, l.ImageVolumes = &plan.Rewrites{All: v.Rewrites}, true
		l.implied(plan.Writes, fieldpath.Container, "image")
	case *tree.Inject:
		l.Builtin = l.injection(v)
	default:
		panic(fmt.Sprintf("lower: the verb %T has no case here", syntax))
	}
}

// implied adds a field that a verb uses without being told.
func (l *lowering) implied(purpose plan.Purpose, root fieldpath.Root, names ...string) *plan.Field {
	f := l.field(&tree.Path{At: l.rule.At, Path: fieldpath.Path{Root: root, Steps: fieldpath.Members(names...)}}, purpose)
	f.Implied = true
	return f
}

func (l *lowering) require(syntax []*tree.Condition, control *plan.Control) {
	for _, c := range l.allOf(syntax, plan.Required, plan.Judges).Parts {
		if l.Requirements = append(l.Requirements, plan.Requirement{Condition: c, Control: control}); c.Leaf != nil && c.Leaf.Immutable && !c.Leaf.Negated {
			l.Frozen = append(l.Frozen, c.Leaf.Field)
		}
	}
}

func (l *lowering) control(verb *tree.PodSecurity, syntax tree.Control) *plan.Control {
	c := &plan.Control{IDs: syntax.IDs, Standard: verb.Level, Note: " (" + verb.Level + " control " + syntax.IDs[0] + ")"}
	if verb.Version != "" {
		c.Standard += " of " + verb.Version
	}
	if c.Unless = (conditions{lowering: l, role: plan.InException, purpose: plan.Judges}).join(syntax.Unless, true, false); syntax.PodLine != "" {
		c.Note = "; or give the whole pod " + syntax.PodLine + c.Note
	}
	return c
}

func (l *lowering) edit(syntax tree.Edit) {
	edit := plan.Edit{At: syntax.At, Operation: syntax.Operation, Field: l.field(syntax.Path, plan.Writes), Key: syntax.Key, First: syntax.First}
	schema := edit.Field.Schema
	if edit.Operation == terms.Append {
		schema = schema.Item()
	}
	if syntax.Value != nil {
		edit.Value = l.writtenTo(edit.Field, syntax.Value, schema)
	}
	l.Edits, l.Yields = append(l.Edits, edit), edit.Operation == terms.Fill || edit.Operation == terms.FillZero
}

func defaults(amounts []terms.Amount) (all []plan.Default) {
	for _, amount := range amounts {
		all = append(all, plan.Default{Amount: amount, Document: plan.Text(amount.Text)})
	}
	return all
}

func (l *lowering) injection(v *tree.Inject) *plan.Injection {
	l.rule.Injects = Injects{}
	items := func(values []*tree.Value, key string, root fieldpath.Root, names ...string) (all []plan.Item) {
		if len(values) == 0 {
			return nil
		}
		list, name := l.implied(plan.Writes, root, names...), listName(names[len(names)-1])
		list.Containers = v.AppTypes
		for _, value := range values {
			id := value.Member(key).Text
			all = append(all, plan.Item{Value: l.writtenTo(list, value, list.Schema.Item()), ID: l.template(id, plan.Copies)})
			if id.With("") != "" { // one that is all references cannot be known again
				l.rule.Injects[name] = append(l.rule.Injects[name], wildcard.Parse(id.With("*")))
			}
			l.HidesAuthorsResources = l.HidesAuthorsResources || name == "containers" && value.Member("resources") == nil
		}
		return all
	}
	in := &plan.Injection{
		Sidecars:       items(v.Sidecars, "name", fieldpath.Pod, "spec", "initContainers"),
		InitContainers: items(v.InitContainers, "name", fieldpath.Pod, "spec", "initContainers"),
		Containers:     items(v.Containers, "name", fieldpath.Pod, "spec", "containers"),
		Volumes:        items(v.Volumes, "name", fieldpath.Pod, "spec", "volumes"),
		Mounts:         items(v.Mounts, "mountPath", fieldpath.Container, "volumeMounts"),
		Env:            items(v.Env, "name", fieldpath.Container, "env"),
		AppTypes:       v.AppTypes, First: v.First, Earlier: l.rule.earlier,
	}
	for _, sidecar := range in.Sidecars {
		document := sidecar.Document.Clone()
		_ = document.Set("Always", "restartPolicy") // it is an object, or the policy does not load
		sidecar.Document = document.Clone()
	}
	l.rule.injected = slices.Clip(l.rule.earlier)
	for _, name := range l.rule.Injects["containers"] {
		l.rule.injected = append(l.rule.injected, plan.Injected{Pattern: name, First: v.First})
	}
	return in
}
