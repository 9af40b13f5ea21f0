package analyse

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/yamlform"
	"github.com/usher/usher/patch"
)

// Written is a value whose scalars have the types that its field wants: cpu: 1 is "1".
type Written struct {
	// Document is shared between requests, so it is only ever cloned.
	Document *patch.Document
	// Slots are the places in it that depend on the request.
	Slots []Slot
}

// A Slot is a string with references.
type Slot struct {
	Steps  []fieldpath.Step
	Text   tree.Template
	Schema podschema.Type
}

func (r *Rule) values(report *yamlform.Report) map[*tree.Value]*Written {
	values := map[*tree.Value]*Written{}
	addItems := func(items []*tree.Value, owner podschema.Type, field string) {
		list, _ := owner.Member(field)
		for _, item := range items {
			values[item] = conform(item, list.Item(), report)
		}
	}
	switch v := r.Verb.(type) {
	case *tree.Assign:
		for _, edit := range v.Edits {
			to := r.Field(edit.Path)
			values[edit.Value] = r.conformTo(to, edit.Value, to.Schema, report)
		}
	case *tree.Append:
		for _, edit := range v.Edits {
			to := r.Field(edit.Path)
			if shape := to.Schema.Shape(); shape != podschema.List && shape != podschema.Unknown {
				report.Warn(edit.Path.At, "%s is %s, so nothing can be appended to it: use set or default", edit.Path, shape)
			}
			values[edit.Value] = r.conformTo(to, edit.Value, to.Schema.Item(), report)
		}
	case *tree.Inject:
		spec, _ := podschema.Pod().Member("spec")
		addItems(slices.Concat(v.Sidecars, v.InitContainers, v.Containers), spec, "containers")
		addItems(v.Volumes, spec, "volumes")
		addItems(v.Mounts, podschema.Container(), "volumeMounts")
		addItems(v.Env, podschema.Container(), "env")
	}
	return values
}

// Operand prepares a value that is compared, and so has no type to conform to.
func Operand(v *tree.Value) *Written { return conform(v, podschema.Type{}, &yamlform.Report{}) }

// conformTo prepares a value that is written to a field, or to an item of it.
func (r *Rule) conformTo(f Field, v *tree.Value, schema podschema.Type, report *yamlform.Report) *Written {
	c := conformer{fail: report.Fail, warn: report.Warn, outsidePods: f.Absolute.Root == fieldpath.Object && !r.inEachPod(f.Absolute)}
	return c.written(v, schema)
}

// inEachPod reports whether a path leads to one place in the pod of every kind that the rule names.
func (r *Rule) inEachPod(p fieldpath.Path) bool {
	kinds := r.withTemplates(r.named)
	depth := func(t target.Target) int {
		names, _ := podview.PathOf(t)
		return len(names)
	}
	return p.HasPrefix("metadata") || leadsIntoPods(kinds, p) && !slices.ContainsFunc(kinds, func(t target.Target) bool { return depth(t) != depth(kinds[0]) })
}

func conform(v *tree.Value, schema podschema.Type, report *yamlform.Report) *Written {
	return (&conformer{fail: report.Fail, warn: report.Warn}).written(v, schema)
}

func (c *conformer) written(v *tree.Value, schema podschema.Type) *Written {
	document := v.Document.Clone()
	c.conform(document, nil, v, schema)
	return &Written{document.Clone(), c.slots}
}

type conformer struct {
	fail, warn func(at tree.Position, format string, args ...any)
	// outsidePods leaves a quantity as it is spelled, and lets a key be one of a newer cluster.
	outsidePods bool
	slots       []Slot
}

func (c *conformer) conform(d *patch.Document, steps []fieldpath.Step, v *tree.Value, schema podschema.Type) {
	steps = slices.Clip(steps)
	shape, whole := schema.Shape(), v.Text.Whole()
	switch {
	case !d.HasValue():
	case whole != nil && whole.Conversion != "":
		if !canGive(whole.Conversion, shape) {
			c.fail(v.At, "%s must be %s, which | %s does not give: use another conversion, or none", v.Key, shape, whole.Conversion)
		}
		c.addSlot(steps, v, schema)
	case d.Kind() == patch.Object && (shape == podschema.Struct || shape == podschema.Map || shape == podschema.Unknown):
		for _, entry := range v.Children {
			member, known := schema.Member(entry.Key)
			if !known {
				complain := c.fail
				if c.outsidePods {
					complain = c.warn
				}
				complain(entry.At, "unknown key %q in %s: %s", entry.Key, v.Key, spelling.Hint(entry.Key, schema.Members()))
			} else if strings.Contains(entry.Key, "${{") {
				c.fail(entry.At, "${{ }} works in values, not in keys: to compute a name, put it in the path's brackets")
			}
			c.conform(d.Get(entry.Key), append(steps, fieldpath.Step{Name: entry.Key}), entry, member)
		}
	case d.Kind() == patch.Array && (shape == podschema.List || shape == podschema.Unknown):
		for i, item := range v.Children {
			c.conform(d.Index(i), append(steps, fieldpath.Step{Kind: fieldpath.Index, Index: i}), item, schema.Item())
		}
	case shape == podschema.Struct || shape == podschema.Map:
		c.fail(v.At, "%s must be a mapping, such as {key: value}, or a reference that ends in | value", v.Key)
	case shape == podschema.List:
		c.fail(v.At, "%s must be a list: put it in [ ], or start each item with a dash, or end its reference in | list", v.Key)
	case d.IsCollection():
		c.fail(v.At, "%s must be %s; if it is text with any of [ ] { } : # , put it in quotes", v.Key, shape)
	default:
		c.scalar(d, steps, v, schema)
	}
}

func (c *conformer) scalar(d *patch.Document, steps []fieldpath.Step, v *tree.Value, schema podschema.Type) {
	switch shape := schema.Shape(); {
	case shape == podschema.Bool:
		if d.Text() != "true" && d.Text() != "false" {
			c.fail(v.At, "%s cannot be %q: use true or false, or a reference that ends in | value", v.Key, v.Text.With("${{ }}"))
		}
		_ = d.Set(d.Text() == "true")
	case shape == podschema.Int:
		number, err := strconv.ParseInt(d.Text(), 10, 64)
		if err != nil {
			c.fail(v.At, "%s must be a whole number, or a reference that ends in | number", v.Key)
		}
		_ = d.Set(number)
	case !v.Text.Constant():
		c.addSlot(steps, v, schema)
	case shape == podschema.Quantity:
		amount, ok := quantity.Of(d)
		if !ok {
			c.fail(v.At, "%s must be a number or a quantity, such as 2, 500m or 1.5Gi", v.Key)
		}
		if !c.outsidePods {
			_ = d.Set(amount.Text)
		}
	case shape == podschema.String || d.Kind() == patch.String:
		_ = d.Set(v.Text.With(""))
	}
}

func (c *conformer) addSlot(steps []fieldpath.Step, v *tree.Value, schema podschema.Type) {
	c.slots = append(c.slots, Slot{steps, v.Text, schema})
	// A number or a list is made from its fallback first, and the parser has checked that.
	whole := v.Text.Whole()
	if whole == nil || whole.Fallback == nil || whole.Conversion == tree.AsNumber || whole.Conversion == tree.AsList {
		return
	}
	fallback := v.Document.Clone()
	_ = fallback.Set(*whole.Fallback) // any text can be written
	if _, wanted := schema.Fit(fallback); wanted != "" {
		c.warn(v.At, "the fallback %q would refuse each object that needs it: %s must be %s", *whole.Fallback, v.Key, wanted)
	}
}

func canGive(conversion tree.Conversion, shape podschema.Shape) bool {
	switch {
	case shape == podschema.Unknown || conversion == tree.AsValue:
		return true
	case conversion == tree.AsList:
		return shape == podschema.List
	}
	return shape == podschema.Int || shape == podschema.IntOrString || shape == podschema.Quantity || shape == podschema.String
}
