package formula

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/cel/schema"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/internal/kube/podschema"
)

// A Path names one value. It is never changed.
type Path struct {
	Type schema.Type
	// Names spell the way from the root, which is the first. An item, or a name that is computed, is "*".
	Names []string
	// Within is the list or the map, if the path is one of its items.
	Within *Path

	// key starts with that of each path above it.
	key    string
	exists *Formula
	// references are what its computed names are made of.
	references []*Path
	lower      func(Items) model.Path
}

// Items has what stands for each item that is in scope, by its path's key.
type Items map[string]model.Path

// Root is where paths start.
func Root(at model.Path, t schema.Type) *Path {
	name := at.String()
	p := &Path{Type: t, Names: []string{name}, key: "‹" + name + "›", lower: func(Items) model.Path { return at }}
	return p.below(Constant(true))
}

// below sets when a new path has a value, given when its parent has one.
func (p *Path) below(parent *Formula) *Path {
	switch {
	case p.Type.Presence == schema.Always:
		p.exists = parent
	case p.Type.Presence == schema.Never:
		p.exists = Constant(false)
	case p.Type.Presence != schema.UnlessEmpty:
		p.exists = tested(test{kind: present, path: p})
	case p.Type.Shape == podschema.Bool:
		p.exists = IsSet(p)
	default:
		p.exists = HasItems(p, 1)
	}
	return p
}

func (p *Path) step(t schema.Type, name, key string, down func(model.Path, Items) model.Path) *Path {
	return &Path{
		Type: t, Names: append(slices.Clip(p.Names), name), key: p.key + key, references: p.references,
		lower: func(items Items) model.Path { return down(p.lower(items), items) },
	}
}

// Field goes to a member.
func (p *Path) Field(name string) *Path { return p.FieldAs(name, p.Type.Member(name)) }

// FieldAs is Field, where more is known than the parent's type says.
func (p *Path) FieldAs(name string, t schema.Type) *Path {
	return p.step(t, name, "."+strconv.Quote(name), func(at model.Path, _ Items) model.Path { return at.Field(name) }).below(p.exists)
}

// Computed goes to the member of a map whose name is made of other fields.
func (p *Path) Computed(name Operand) *Path {
	t := p.Type.Item()
	t.Presence = schema.Optional
	member := p.step(t, "*", ".("+name.key+")", func(at model.Path, items Items) model.Path { return at.Key(name.Value(items)) })
	member.references = slices.Concat(p.references, name.references)
	return member.below(p.exists)
}

// Index goes to one item of a list.
func (p *Path) Index(i int) *Path {
	item := p.step(p.Type.Item(), "*", "["+strconv.Itoa(i)+"]", func(at model.Path, _ Items) model.Path { return at.Index(i) })
	return item.below(HasItems(p, i+1))
}

// Select goes to the item of a list that a member identifies. It is for edits alone.
func (p *Path) Select(member, value string) *Path {
	t := p.Type.Item()
	t.Presence = schema.Optional
	key := "[" + member + "=" + strconv.Quote(value) + "]"
	return p.step(t, "*", key, func(at model.Path, _ Items) model.Path { return at.Select(member, model.Text(value)) }).below(p.exists)
}

// Item stands for each item of a list, or each value of a map, in turn. Nested is how many others of the same list are in scope.
func (p *Path) Item(nested int) *Path {
	return p.variable(p.Type.Item(), "‹"+p.key+strconv.Itoa(nested)+"›")
}

// KeyOf stands for the key of a map's item.
func KeyOf(item *Path) *Path { return item.Within.variable(schema.Text(), "‹key"+item.key+"›") }

func (p *Path) variable(t schema.Type, key string) *Path {
	return &Path{Type: t, Names: append(slices.Clip(p.Names), "*"), Within: p, key: key, exists: Constant(true), lower: func(items Items) model.Path { return items[key] }}
}

// As is the same field, taken as another shape.
func (p *Path) As(shape podschema.Shape) *Path {
	t := p.Type
	t.Shape = shape
	return p.AsType(t)
}

// AsType is the same field, taken as another type.
func (p *Path) AsType(t schema.Type) *Path {
	other := *p
	other.Type = t
	return &other
}

// Exists holds if the field is there, and not null.
func (p *Path) Exists() *Formula { return p.exists }

// Key is equal for paths to the same value.
func (p *Path) Key() string { return p.key }

// Lower gives the path as the model has it.
func (p *Path) Lower(items Items) model.Path { return p.lower(items) }

// Overlaps reports whether one path may lead to the other, or through it.
func (p *Path) Overlaps(other *Path) bool {
	n := min(len(p.Names), len(other.Names))
	return slices.EqualFunc(p.Names[:n], other.Names[:n], func(a, b string) bool { return a == b || a == "*" || b == "*" })
}

// IsUnder reports whether the path is the other, or goes through it.
func (p *Path) IsUnder(other *Path) bool { return strings.HasPrefix(p.key, other.key) }

// String is the path for a message.
func (p *Path) String() string { return strings.TrimPrefix(strings.Join(p.Names, "."), ".") }
