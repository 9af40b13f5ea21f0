package lower

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/yamlform"
)

// operand lowers a value that is compared, and so has no type to conform to.
func (l *lowering) operand(v *tree.Value, purpose plan.Purpose) plan.Operand {
	if v.Document.IsScalar() {
		return plan.Operand{Value: &plan.Value{Document: v.Document}, Text: l.template(v.Text, purpose)}
	}
	var unheard yamlform.Report
	return plan.Operand{Value: (&conformer{lowering: l, purpose: purpose, report: &unheard}).value(v, podschema.Type{})}
}

// writtenTo lowers a value that is written to a field, or to an item of it.
func (l *lowering) writtenTo(f *plan.Field, v *tree.Value, schema podschema.Type) *plan.Value {
	c := conformer{lowering: l, purpose: plan.Copies, report: l.report, outsidePods: f.InPod == nil && !f.InMetadata()}
	// A key may be one of a newer cluster. For a pod's it is a slip, unless the rule is for more than that pod.
	elsewhere := func(t target.Target) bool { return len(typeIn(t, f.Absolute.Steps).InPod) != len(f.InPod) }
	c.mayBeNewer = c.outsidePods || dependsOnKind(f) && !f.Absolute.HasPrefix("metadata") && slices.ContainsFunc(l.rule.withTemplates(l.rule.Match.Kinds.Items), elsewhere)
	return c.value(v, schema)
}

// A conformer gives a value's scalars the types that the API server wants.
type conformer struct {
	*lowering
	purpose plan.Purpose
	report  *yamlform.Report
	// mayBeNewer makes an unknown key a warning.
	mayBeNewer bool
	// outsidePods leaves a quantity as it is spelled.
	outsidePods bool
	out         plan.Value
}

func (c *conformer) value(v *tree.Value, schema podschema.Type) *plan.Value {
	document := v.Document.Clone()
	c.conform(document, nil, v, schema)
	c.out.Document, c.out.Size = document.Clone(), len(document.JSON())
	return new(c.out)
}

func (c *conformer) conform(d *patch.Document, steps []fieldpath.Step, v *tree.Value, schema podschema.Type) {
	steps = slices.Clip(steps)
	shape, whole := schema.Shape(), v.Text.Whole()
	switch {
	case !d.HasValue():
	case whole != nil && whole.Gives() != "":
		if !canGive(whole.Gives(), shape) {
			c.report.Fail(v.At, "%s must be %s, which | %s does not give: use another conversion, or none", v.Key, shape, whole.Gives())
		}
		c.addSlot(steps, v, schema)
	case d.Kind() == patch.Object && (shape == podschema.Struct || shape == podschema.Map || shape == podschema.Unknown):
		for _, entry := range v.Children {
			member, known := schema.Member(entry.Key)
			switch unknown := "unknown key %q in %s: %s"; {
			case !known && c.mayBeNewer:
				c.report.Warn(entry.At, "unknown-field", unknown, entry.Key, v.Key, spelling.Hint(entry.Key, schema.Members()))
			case !known:
				c.report.Fail(entry.At, unknown, entry.Key, v.Key, spelling.Hint(entry.Key, schema.Members()))
			case strings.Contains(entry.Key, "${{"):
				c.report.Fail(entry.At, "${{ }} works in values, not in keys: to compute a name, put it in the path's brackets")
			}
			c.conform(d.Get(entry.Key), append(steps, fieldpath.Step{Name: entry.Key}), entry, member)
		}
	case d.Kind() == patch.Array && (shape == podschema.List || shape == podschema.Unknown):
		for i, item := range v.Children {
			c.conform(d.Index(i), append(steps, fieldpath.Step{Kind: fieldpath.Index, Index: i}), item, schema.Item())
		}
	case shape == podschema.Struct || shape == podschema.Map:
		c.report.Fail(v.At, "%s must be a mapping, such as {key: value}, or a reference that ends in | value", v.Key)
	case shape == podschema.List:
		c.report.Fail(v.At, "%s must be a list: put it in [ ], or start each item with a dash, or end its reference in | list", v.Key)
	case d.IsCollection():
		c.report.Fail(v.At, "%s must be %s; if it is text with any of [ ] { } : # , put it in quotes", v.Key, shape)
	default:
		c.scalar(d, steps, v, schema)
	}
}

func (c *conformer) scalar(d *patch.Document, steps []fieldpath.Step, v *tree.Value, schema podschema.Type) {
	switch shape := schema.Shape(); {
	case shape == podschema.Bool:
		if d.Text() != "true" && d.Text() != "false" {
			c.report.Fail(v.At, "%s cannot be %q: use true or false, or a reference that ends in | value", v.Key, v.Text.With("${{ }}"))
		}
		_ = d.Set(d.Text() == "true")
	case shape == podschema.Int:
		number, err := strconv.ParseInt(d.Text(), 10, 64)
		if err != nil {
			c.report.Fail(v.At, "%s must be a whole number, or a reference that ends in | number", v.Key)
		}
		_ = d.Set(number)
	case !v.Text.Constant():
		c.addSlot(steps, v, schema)
	case shape == podschema.Quantity:
		amount, ok := quantity.Of(d)
		if !ok {
			c.report.Fail(v.At, "%s must be a number or a quantity, such as 2, 500m or 1.5Gi", v.Key)
		}
		if !c.outsidePods {
			_ = d.Set(amount.Text)
		}
	case shape == podschema.String || d.Kind() == patch.String:
		_ = d.Set(v.Text.With(""))
	}
}

func (c *conformer) addSlot(steps []fieldpath.Step, v *tree.Value, schema podschema.Type) {
	text := c.template(v.Text, c.purpose)
	c.out.Slots, c.out.Level = append(c.out.Slots, plan.Slot{Steps: steps, Text: text, Schema: schema}), max(c.out.Level, levelOf(text.References()))
	// A number or a list is made from its fallback first, and the parser has checked that.
	whole := v.Text.Whole()
	if whole == nil || whole.Fallback == nil || whole.Gives() == terms.AsNumber || whole.Gives() == terms.AsList {
		return
	}
	if _, wanted := schema.Fit(plan.Text(whole.OfText(*whole.Fallback))); wanted != "" {
		c.report.Warn(v.At, "unusable-fallback", "the fallback %q would refuse each object that needs it: %s must be %s", *whole.Fallback, v.Key, wanted)
	}
}

func canGive(conversion terms.ConversionKind, shape podschema.Shape) bool {
	switch {
	case shape == podschema.Unknown || conversion == terms.AsValue:
		return true
	case conversion == terms.AsList:
		return shape == podschema.List
	}
	return shape == podschema.Int || shape == podschema.IntOrString || shape == podschema.Quantity || shape == podschema.String
}
