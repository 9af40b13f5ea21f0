package rules

import (
	"slices"

	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podschema"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/internal/yamlform"
)

// path is a field path with what is known of it at load.
type path struct {
	fieldpath.Path
	level  level
	schema podschema.Type
	// absolute is the same path with $item spelled out.
	absolute fieldpath.Path
	// inPod is the same path from the pod, or nil if it does not go there.
	inPod []fieldpath.Step
}

func (r *rule) readPath(v yamlform.Value) path {
	text := v.Required().Text()
	parsed, err := fieldpath.Parse(text)
	if err != nil && v.IsScalar() {
		v.Fail("%v", err)
	}
	return r.bind(parsed, v)
}

// bind notes what a path makes of its rule, and checks it against the schema.
func (r *rule) bind(parsed fieldpath.Path, at yamlform.Value) path {
	p := path{Path: parsed, absolute: parsed}
	switch parsed.Root {
	case fieldpath.Pod:
		r.podRule = true
	case fieldpath.Container:
		r.podRule, r.containers, p.level = true, true, perContainer
	case fieldpath.Item:
		if r.each == nil {
			at.Fail("$item needs an each in its rule, with the path of a list")
			return p
		}
		p.level, p.absolute = perItem, fieldpath.Path{Root: r.each.Root, Steps: slices.Concat(r.each.Steps, parsed.Steps)}
	}
	switch steps := p.absolute.Steps; p.absolute.Root {
	case fieldpath.Container:
		p.inPod = slices.Concat(fieldpath.Members("spec", "containers"), []fieldpath.Step{{Kind: fieldpath.Every}}, steps)
		p.schema = follow(podschema.Container(), steps, p, at)
	case fieldpath.Pod:
		p.inPod, p.schema = steps, follow(podschema.Pod(), steps, p, at)
	case fieldpath.Object:
		if p.inPod = r.intoPod(p.absolute); p.inPod != nil {
			p.schema = follow(podschema.Pod(), p.inPod, p, at)
		} else if p.absolute.HasPrefix("metadata") {
			p.schema = follow(podschema.Metadata(), steps[1:], p, at)
		} else if p.absolute.HasPrefix("data") && len(r.kinds) == 1 && r.kinds[0].Is("", "ConfigMap") {
			p.schema = follow(podschema.Texts(), steps[1:], p, at)
		}
	}
	return p
}

// intoPod returns the rest of a path that leads into the pod of every kind named.
func (r *rule) intoPod(p fieldpath.Path) (rest []fieldpath.Step) {
	for _, kind := range r.kinds {
		names, ok := podview.Path(kind.Group, kind.Kind)
		if !ok || kind.HasOwnKind() || !p.HasPrefix(names...) {
			return nil
		}
		rest = p.Steps[len(names):]
	}
	return rest
}

// follow only warns of an unknown field: the cluster may be newer than this program.
func follow(t podschema.Type, steps []fieldpath.Step, p path, at yamlform.Value) podschema.Type {
	for _, step := range steps {
		shape := t.Shape()
		member, known := t.Member(step.Name)
		switch {
		case shape == podschema.Unknown:
		case step.Kind != fieldpath.Member && shape == podschema.List:
			t = t.Item()
			continue
		case step.Kind != fieldpath.Member:
			at.Warn("%s takes an item from a field that is not a list, so it finds nothing", p)
		case known:
			t = member
			continue
		case shape == podschema.Struct:
			at.Warn("%s finds nothing, since there is no field %q: %s", p, step.Name, spelling.Hint(step.Name, t.Members()))
		case shape == podschema.List:
			at.Warn("%s finds nothing: put [*] after the list, before .%s", p, step.Name)
		default:
			at.Warn(`%s finds nothing: put a name that has dots in brackets, as in labels["example.com/name"]`, p)
		}
		return podschema.Type{}
	}
	return t
}

// readWritten reads the path of a mutation.
func (r *rule) readWritten(v yamlform.Value) path {
	failures := v.Failures()
	p := r.readPath(v)
	switch {
	case v.Failures() > failures:
	case p.absolute.Root == fieldpath.Request:
		v.Fail("$request can be read but not changed")
	case len(p.absolute.Steps) == 0:
		v.Fail("name a field of %s to change", p)
	}
	list, field := p.containerField()
	fixedInPod := len(p.inPod) > 0 && p.inPod[0].Name == "spec" && (list == "" || field != "image")
	r.mutates, r.specOnly = true, fixedInPod && (r.specOnly || len(r.writes) == 0)
	r.writes = append(r.writes, p)
	r.noteEphemeral(p)
	return p
}

// noteChecked records the side doors that lead to a field that the rule judges.
func (r *rule) noteChecked(p path) {
	list, field := p.containerField()
	r.resources = r.resources || list != "" && field == "resources" || fieldpath.Path{Steps: p.inPod}.HasPrefix("spec", "resources")
	r.replicas = r.replicas || p.Is("spec", "replicas")
	r.noteEphemeral(p)
}

// noteFrozen records the side doors that lead into an immutable field.
func (r *rule) noteFrozen(p path) {
	list, field := p.containerField()
	wholeSpec := p.inPod != nil && (len(p.inPod) == 0 || len(p.inPod) == 1 && p.inPod[0].Name == "spec")
	r.resources = r.resources || wholeSpec || list != "" && field == ""
	r.ephemeral = r.ephemeral || wholeSpec
	r.replicas = r.replicas || p.Is("spec")
}

func (r *rule) noteEphemeral(p path) {
	list, field := p.containerField()
	reaches := p.absolute.Root == fieldpath.Container || list == "ephemeralContainers"
	r.ephemeral = r.ephemeral || reaches && podview.Ephemeral.CanHave(field)
}

// containerField names the list of containers that the path goes through, and the
// container's field that it goes on to.
func (p path) containerField() (list, field string) {
	if len(p.inPod) < 2 || p.inPod[0].Name != "spec" {
		return "", ""
	}
	switch list = p.inPod[1].Name; {
	case list != "containers" && list != "initContainers" && list != "ephemeralContainers":
		return "", ""
	case len(p.inPod) > 3:
		field = p.inPod[3].Name
	}
	return list, field
}

// fits reports whether the scope's container can have the path's field at all.
func (p path) fits(s *scope) bool {
	return p.absolute.Root != fieldpath.Container || len(p.absolute.Steps) == 0 || s.role.CanHave(p.absolute.Steps[0].Name)
}

// sameField reports whether two paths lead to one field, however they are spelled.
func (p path) sameField(other path) bool {
	if p.inPod != nil && other.inPod != nil {
		return slices.Equal(p.inPod, other.inPod)
	}
	return p.absolute.Root == other.absolute.Root && slices.Equal(p.absolute.Steps, other.absolute.Steps)
}

func (p path) readsLabels() bool {
	return p.absolute.Root == fieldpath.Object && (p.absolute.HasPrefix("metadata", "labels") || p.absolute.HasPrefix("metadata", "annotations"))
}

func (p path) endsInItems() bool {
	if len(p.Steps) == 0 {
		return false
	}
	last := p.Steps[len(p.Steps)-1].Kind
	return last == fieldpath.Every || last == fieldpath.Select
}

// visibleOn reports whether the target's requests carry the field. A Scale or an
// Eviction has little of its parent.
func (p path) visibleOn(t target.Target) bool {
	return !t.HasOwnKind() || p.absolute.Root == fieldpath.Request ||
		p.Is("metadata", "name") || p.Is("metadata", "namespace") || t.Subresource == "scale" && p.Is("spec", "replicas")
}
