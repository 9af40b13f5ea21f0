package cel

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/crd"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// params are a policy's parameters. With neither an object nor a name, they are null.
type params struct {
	declared bool
	// object has their content, if that is among the input.
	object *patch.Document
	// Otherwise they are looked up, in the request's namespace if none is named.
	kind            target.Target
	namespace, name string
	// required says that a request is refused if they are missing, with the action that missing gives.
	required bool
	missing  model.Action
}

func readParamKind(n *source.Node) (kind target.Target, declared bool) {
	if !n.Exists() {
		return kind, false
	}
	return target.Of(n.Get("apiVersion").Required().Text(), n.Get("kind").Required().Text()), true
}

// readParams returns the parameters for each time that the policy is run. A selector can pick several.
func (c *Converter) readParams(kind target.Target, declared bool, ref *source.Node) []params {
	p := params{declared: declared, name: ref.Get("name").Text(), namespace: ref.Get("namespace").Text()}
	p.required = ref.Get("parameterNotFoundAction").OneOf("Deny", "Allow") == "Deny"
	selects, selector := ref.Get("selector").Exists(), ref.Get("selector").LabelSelector()
	if !declared || !ref.Exists() {
		return []params{{declared: declared}}
	}
	kinds, err := c.in.Kinds.Named(kind.Group, kind.Version, kind.Kind, "")
	ref.Refuse(err)
	cluster, scoped := c.in.Kinds.ClusterScoped(kind)
	switch {
	case selects == (p.name != ""), cluster && p.namespace != "":
		ref.Refuse(source.Invalid("%s must have a name or a selector, and a namespace only for a kind that has one", ref.Path()))
	case kind.Is("", "Secret"):
		ref.Refuse(source.Because("the parameters are a Secret, which Usher does not read", source.Keep))
	}
	if ref.Refused() {
		return nil
	}
	var found []params
	for _, o := range find(c.in, kind.Group, kind.Kind) {
		inPlace := o.Namespace == p.namespace && (p.namespace != "" || cluster || !scoped)
		if inPlace && o.Version == kind.Version && (o.Name == p.name || selects && isSelected(o, selector)) {
			object, err := o.Document()
			ref.Refuse(err)
			found = append(found, params{declared: true, object: c.stored(kind, object)})
		}
	}
	switch {
	case len(found) > 1 && !selects:
		ref.Refuse(source.Invalid("the input has the parameters %s twice", p.name))
	case found != nil:
		return found
	case selects:
		ref.Refuse(source.Because("the parameters that a selector picks are not known", "name their namespace in paramRef, and give them with --objects"))
	}
	p.kind = kinds[0]
	return []params{p}
}

func isSelected(o *source.Object, selector *metav1.LabelSelector) bool {
	own := labels.Set{}
	for key, value := range o.Peek().Get("metadata", "labels").Entries() {
		own[key] = value.Text()
	}
	s, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && s.Matches(own)
}

// stored gives an object what its definition makes the API server do to it.
func (c *Converter) stored(kind target.Target, object *patch.Document) *patch.Document {
	all := definitions(c.in)
	i := slices.IndexFunc(all, func(o *source.Object) bool { return kind.Is(o.Text("spec", "group"), o.Text("spec", "names", "kind")) })
	if i < 0 {
		return object
	}
	definition, _ := all[i].Document() // with none there is no schema
	schema := crd.Read(definition.Get("spec")).Schemas[kind.Version]
	object, _ = schema.Pruned(object)
	return schema.Defaulted(schema.Tidied(object))
}

// bind gives the pass its parameters. It returns where there are any, and the rule that demands them.
func (p params) bind(to *pass) (given *formula.Formula, demand func(selection) []draft) {
	given = formula.Constant(true)
	if p.name != "" {
		given = to.evaluator.LookUpParams(p.kind, p.namespace, p.name)
	} else if p.declared {
		to.evaluator.SetParams(p.object)
	}
	return given, func(s selection) []draft {
		if given.IsTrue() || !p.required || s.named.IsFalse() {
			return nil
		}
		d := to.draft(s, s.named, nil, given.Key(), given.Reads(), func(r *model.Rule) {
			r.Action, r.Verb, r.Advice = p.missing, model.Require{Condition: given.Lower(nil)}, "the policy's parameters are missing"
		})
		d.topic = 0
		return []draft{d}
	}
}
