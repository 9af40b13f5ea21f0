package expr

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/text/yamldoc"
)

// A content is what a patch writes, in one of the cases of its variables.
type content struct {
	when  model.Condition
	value model.Value
	// none is for null, and for what Kyverno takes out of a patch.
	none bool
	// scalar is what the value is made from, unless it is a list or a map.
	scalar term
	// grows says that the value must not be written where it comes from.
	grows bool
}

// A renderer makes the contents of a patch's value.
type renderer struct {
	Scope
	// text gives the value of a string.
	text func(*yaml.Node) Value
	// merging is for a strategic merge, which drops null and empty maps, and knows anchors.
	merging bool
}

func (r renderer) contents(node *yaml.Node) []content {
	switch node.Tag {
	case yamldoc.Null:
		return []content{{none: true}}
	case yamldoc.Str:
		return r.scalar(r.text(node).sound())
	case yamldoc.Seq:
		all := []content{{value: model.List()}}
		for _, item := range node.Content {
			all = r.extended(all, item, model.Value.And)
		}
		return all
	case yamldoc.Map:
		all := []content{{value: model.Map(), none: r.merging}}
		for pair := range slices.Chunk(node.Content, 2) {
			key := r.Key(pair[0].Value)
			if anchor, name := AnchorOf(key); r.merging && anchor == IfAbsent {
				key = name
			} else if r.merging && (anchor != Plain || strings.HasPrefix(key, "$")) || strings.Contains(key, markStart) {
				r.refuse("a value that is added has an anchor, a directive or a variable in a key", key)
			}
			all = r.extended(all, pair[1], func(mapping, member model.Value) model.Value { return mapping.With(key, member) })
		}
		return all
	}
	return []content{{value: model.Data(node)}}
}

func (r renderer) extended(sofar []content, node *yaml.Node, add func(to, part model.Value) model.Value) (all []content) {
	const most = 8
	for _, part := range r.contents(node) {
		for _, c := range sofar {
			if c.when = both(c.when, part.when); !part.none {
				c.value, c.none = add(c.value, part.value), false
			} else if !r.merging {
				r.unsupported("null within a value that is added")
			}
			if !c.when.IsFalse() {
				all = append(all, c)
			}
		}
	}
	if len(all) > most {
		r.refuse("the rule has too many cases to convert", r.at.Path())
		return all[:1]
	}
	return all
}

func (r renderer) scalar(v Value) []content {
	if value, ok := withFallback(v); ok {
		return []content{{value: value}}
	}
	return alikeOnce(slice.Map(v, func(one variant) content {
		one.is = rebuilt(one.is)
		converted, _ := one.is.(derived)
		c := content{when: one.when, scalar: one.is, none: one.is == (null{}), grows: converted.grows() || converted.within != nil && converted.whole == nil}
		if f, ok := one.is.(field); ok && !f.form().in(textForm, amountForm) {
			c.value = model.From(f.path).Copy().Value()
		} else if !c.none {
			c.value = r.operand(one.is)
		}
		return c
	}))
}

// alikeOnce joins the cases that write the same.
func alikeOnce(cases []content) (all []content) {
	for _, c := range cases {
		if i := slices.IndexFunc(all, func(known content) bool { return known.none == c.none && known.value.Same(c.value) }); i >= 0 {
			all[i].when = model.Simplify(model.Any(all[i].when, c.when))
		} else {
			all = append(all, c)
		}
	}
	return all
}

// withFallback writes the two cases of a field or else a constant as one reference.
func withFallback(v Value) (model.Value, bool) {
	if len(v) != 2 {
		return model.Value{}, false
	}
	f, isField := v[0].is.(field)
	fallback, isText := v[1].is.(literal)
	reference := model.From(f.path).Or(fallback.value)
	switch {
	case !isField || !isText || !f.form().in(textForm, amountForm):
	case v[0].when.Same(model.Present(f.path)):
		return reference.Value(), true
	case v[0].when.Same(model.All(model.Present(f.path), model.NoneOf(f.path, model.Text("")))):
		return reference.Replace("^$", asIs(fallback.value)).Value(), true
	}
	return model.Value{}, false
}

// write makes a change for each case. Null takes the field out, if the verb overwrites.
func (r renderer) write(at Site, to field, node *yaml.Node, verb func(model.Edit) model.Verb) (changes []Change) {
	for _, c := range r.contents(node) {
		own := at.when(c.when)
		if once, ok := prefixedOnce(c.scalar, to, own.Where); ok {
			c.value = once
		}
		edit := verb(model.Edit{Path: to.path, Value: c.value})
		_, overwrites := edit.(model.Set)
		switch copied, copies := c.scalar.(field); {
		case own.Where.IsFalse(), copies && copied.path.Is(to.path):
		case c.grows && slices.ContainsFunc(slices.Collect(model.Edit{Value: c.value}.Paths()), to.path.Is):
			r.refuse("a mutation would change its own result again, and Usher repeats it", r.at.Path())
		case !c.none:
			changes = append(changes, Change{own, edit})
		case overwrites && !both(own.Where, model.Present(to.path)).IsFalse():
			changes = append(changes, Change{own, model.Remove{to.path}})
		}
	}
	return changes
}

func set(e model.Edit) model.Verb { return model.Set{e} }

func fill(e model.Edit) model.Verb { return model.Default{e} }

func add(key string, first bool) func(model.Edit) model.Verb {
	return func(e model.Edit) model.Verb {
		e.Key, e.First = key, first
		return model.Append{e}
	}
}
