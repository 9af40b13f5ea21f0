package evaluate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

// mayShow reports whether a value from the look-up may be in a reply. A requester must
// not learn through a rule what it may not read.
func (p *pass) mayShow(l *plan.Lookup, value *patch.Document) bool {
	object := value
	for object.Parent() != nil && (len(l.Name) > 0 || object.Parent().Parent() != nil) {
		object = object.Parent()
	}
	return l.Public || value == nil || p.call.Namespace != "" && namespaceOf(object) == p.call.Namespace
}

// explainLookup rewords the fault of a condition on the look-up. It says what was found, and
// moves the finding to the field of the object that led there.
func (p *pass) explainLookup(l *plan.Lookup, at *binding, f *fault) {
	found := p.find(l, at).value
	objects := []*patch.Document{found}
	if len(l.Name) == 0 || found == nil {
		objects = nil
		for _, object := range found.Items() {
			objects = append(objects, object)
		}
	}
	shown, others := p.describe(l, objects)
	if f.others = others; len(f.origin.Absolute.Steps) == 1 {
		wanted := strings.NewReplacer("must not be set", "must find nothing", "must be set", "must find one", "must have", "must find").Replace(f.wanted)
		f.message = "finds " + shown + ", but " + wanted
	} else {
		f.message = p.messageOf(f)
	}
	if !f.bounded {
		f.alongWith = append(slices.Clip(f.alongWith), f.Value())
	}
	anchored := false
	for _, input := range l.Inputs {
		from := p.resolve(input, at)
		f.alongWith = append(slices.Clip(f.alongWith), from.value)
		if !anchored && input.Field.OfObject() && from.Value() != nil && !input.Field.Many() {
			if f.message = f.origin.Absolute.String() + " " + f.message; from.Value().IsScalar() {
				f.message = "is " + p.show(nil, from.Value()) + ", for which " + f.message
			}
			f.site, anchored = from.site, true
		}
	}
}

// missingObject words a field of an object that is not there at all, if the rule's author chose the object.
func (p *pass) missingObject(l *plan.Lookup, at *binding) string {
	if l == nil || !l.Public || p.find(l, at).value != nil {
		return ""
	}
	name, _ := p.expand(l.Name, at) // a constant
	return "is not set, as the look-up finds no " + l.Kind.Kind + " " + strings.TrimPrefix(p.scope(l)+"/"+name.String(), "/")
}

// describe names the objects that the requester may know of, and then all, if that is more.
func (p *pass) describe(l *plan.Lookup, objects []*patch.Document) (shown, others string) {
	const most = 5
	var named, all []string
	for _, object := range objects {
		if len(named) < most && p.mayShow(l, object) {
			named = append(named, l.Kind.Kind+" "+strconv.Quote(shortenName(objectNameOf(object))))
		}
		if len(all) < most {
			all = append(all, l.Kind.Kind+" "+strings.TrimPrefix(namespaceOf(object)+"/"+objectNameOf(object), "/"))
		}
	}
	switch {
	case len(objects) == 0:
		return "no " + l.Kind.Kind, ""
	case len(named) == len(objects):
		return strings.Join(named, ", "), ""
	}
	return strings.Join(append(named, "another "+l.Kind.Kind), " and "), strings.Join(all, ", ")
}

// traceLookup says what was asked for and found. A trace is for the policy's author, so it hides nothing of other objects.
func (p *pass) traceLookup(l *plan.Lookup, at *binding, found *patch.Document) string {
	text := l.Start().String() + ": " + l.Kind.Kind
	if namespace := p.scope(l); namespace != "" {
		text += " in " + namespace
	}
	if name, _ := p.expand(l.Name, at); len(l.Name) > 0 {
		text += " named " + strconv.Quote(name.shown(p))
	} else {
		for _, input := range l.Inputs {
			if from := p.resolve(input, at); from.Value() != nil && !p.hides(input.Field, from.Value()) {
				text += ", for " + shorten(string(from.Value().JSON()))
			}
		}
	}
	if found == nil {
		return text + ": found nothing"
	}
	return text + ": found " + traced(found)
}

// traced is short as a rule, since a source keeps only the fields that are read.
func traced(found *patch.Document) string { return cut(string(found.JSON()), 500) }
