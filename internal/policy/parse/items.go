package parse

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/yamlform"
)

// overItems reads some and every as bounds on a count: at least one item passes, or none fails.
func (s scope) overItems(v, list yamlform.Value) *tree.Condition {
	items := &tree.Items{As: s.itemName(v.Get("as"))}
	c := &tree.Condition{At: v.Position(), Path: s.tested(s.itemsPath(list), v), Items: items}
	bound := func(kind terms.TestKind, count string) []tree.Test {
		number, _ := patch.Parse(count)
		return []tree.Test{{At: c.At, Kind: kind, Operands: []*tree.Value{{At: c.At, Document: number.Clone(), Text: tree.Template{{Text: count}}}}}}
	}
	inner := s
	inner.items = append(slices.Clip(s.items), items.As)
	items.Where = inner.where(v.Get("where"))
	if list.Key() == "every" {
		if v.Keys("every", "as", "where", "require"); !v.Get("require").Exists() {
			v.Fail("every needs require, with the conditions that each item must pass")
		}
		items.Require, c.Tests = inner.conditions(v.Get("require")), bound(terms.CountMax, "0")
		return c
	}
	if v.Keys("some", "as", "where", "count"); !v.Get("where").Exists() {
		v.Fail("some needs where, with the conditions that an item must pass: to count all items, use path with count")
	}
	if c.Tests = s.count(v.Get("count")); c.Tests == nil {
		c.Tests = bound(terms.CountMin, "1")
	}
	return c
}

func (s scope) itemName(v yamlform.Value) string {
	if !v.IsScalar() {
		v.Text()
		return "$it"
	}
	name := "$" + v.Text()
	switch path, err := fieldpath.Parse(name, name); {
	case err != nil || len(path.Steps) > 0 || name == "$":
		v.Fail("as takes a name of letters, digits, - and _, with no dollar sign, as in as: mount")
	case path.Root != fieldpath.Named || name == "$values" || name != "$it" && slices.Contains(s.items, name):
		v.Fail("%s has a meaning here already: give as another name", name)
	}
	return name
}
