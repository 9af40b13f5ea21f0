package expr

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/text/yamldoc"
)

// operations are those of a JSON patch, in one case of its variables.
type operations struct {
	isTerm
	text  string
	scope Scope
}

func (s Scope) jsonPatch(text string, at Site) (changes []Change) {
	cases := s.substitute(text, func(marked string, s Scope) Value { return only(&operations{text: marked, scope: s}) })
	for _, one := range cases.sound() {
		patch, _ := one.is.(*operations)
		changes = append(changes, patch.changes(at.when(one.when))...)
	}
	return append(s.failing(at, cases.Fails()), changes...)
}

func (o operations) refuse(what string) {
	o.scope.at.Refuse(source.Because("a JSON patch does what the importer does not convert", source.Hand).About("%s, in %s", what, o.scope.at.Path()))
}

func (o operations) changes(at Site) (changes []Change) {
	list, err := yamldoc.NewDecoder(strings.NewReader(o.text), yamldoc.Limits{}).Next()
	if err != nil || list.Tag != yamldoc.Seq {
		o.scope.at.Refuse(source.Invalid("%s is no list of operations", o.scope.at.Path()))
		return nil
	}
	fails := model.Truth(false)
	for _, operation := range list.Content {
		if unread := source.ReadNode(operation, func(n *source.Node) {
			own, needs := o.convert(n, at)
			changes, fails = append(changes, own...), model.Any(fails, model.Not(needs))
		}); unread != nil {
			o.scope.at.Refuse(source.Because(unread.Reason, unread.Remedy).About("%s, in %s", unread.Detail, o.scope.at.Path()))
		}
	}
	for i := range changes {
		changes[i].Site = changes[i].when(model.Not(fails))
	}
	return append(o.scope.failing(at, fails), changes...)
}

// convert also returns what the operation needs in order not to fail.
func (o operations) convert(operation *source.Node, at Site) (changes []Change, needs model.Condition) {
	s, verb, pointer := o.scope, operation.Get("op").Required().Text(), operation.Get("path").Required().Text()
	steps := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	last := steps[len(steps)-1]
	parent := o.follow(s.subject(), steps[:len(steps)-1])
	r := renderer{Scope: s, text: func(node *yaml.Node) Value {
		t := unmark(node.Value, s.inserted)
		if _, isField := t.(field); isField && node.Style != 0 { // in quotes it is text
			t = text{pieces: []term{t}}
		}
		return only(t)
	}}
	_, inList := o.loopAt(parent, last)
	_, numeric := strconv.Atoi(last)
	inList = inList || last == "-" || numeric == nil && parent.form() != mapForm
	switch {
	case !strings.HasPrefix(pointer, "/"):
		o.refuse("the path " + pointer)
	case verb == "add" && (last == "-" || last == "-1" || last == "0") && inList:
		return r.write(at, parent, operation.Get("value").Required().Take(), add("", last == "0")), needs
	case verb == "add" && !inList, verb == "replace":
		to := o.follow(parent, []string{last})
		if verb == "replace" && to.absent != nil {
			needs = model.Present(to.path)
		}
		return r.write(at, to, operation.Get("value").Required().Take(), set), needs
	case verb == "remove":
		if l, looped := o.loopAt(parent, last); inList && (!looped || !l.descending) {
			o.refuse("removing an item by its place, but for a foreach in descending order")
		}
		return []Change{{at, model.Remove{o.follow(parent, []string{last}).path}}}, needs
	default:
		o.refuse("the operation " + verb + " at " + pointer)
	}
	return nil, needs
}

// loopAt returns the foreach whose elementIndex the step is.
func (o operations) loopAt(list field, step string) (loop, bool) {
	index, ok := unmark(step, o.scope.inserted).(place)
	if !ok {
		return loop{}, false
	}
	l := o.scope.loops[index.depth]
	if !l.indexed || !l.list.path.Is(list.path) {
		o.refuse("an elementIndex that counts the items of another list")
	}
	return l, true
}

func (o operations) follow(f field, steps []string) field {
	for _, step := range steps {
		l, looped := o.loopAt(f, step)
		name := unmark(strings.NewReplacer("~1", "/", "~0", "~").Replace(step), o.scope.inserted)
		constant, isConstant := name.(literal)
		switch _, notNumber := strconv.Atoi(step); {
		case looped:
			f = l.item
		case step == "0" && f.shape.name(0) == "containers" && f.form() == listForm:
			f = f.itemAt(f.path.Index(0))
		case step == "-" || notNumber == nil && f.form() != mapForm || f.form() == listForm:
			o.refuse("an item by a place that the list may lack")
		case isConstant:
			f = f.member(constant.value)
		default:
			f = f.keyed(o.scope.operand(name), "*")
		}
	}
	return f
}
