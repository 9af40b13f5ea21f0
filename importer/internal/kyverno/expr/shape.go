package expr

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamldoc"
)

// A shape is what is known of a field's type. Kyverno's tests depend on it.
type shape struct {
	builtin podschema.Type
	// For a custom kind, schemas are from its definitions, and samples from its objects.
	schemas, samples []*yaml.Node
	// trail names the members on the way to the field.
	trail []string
}

type form uint8

const (
	unknownForm form = iota
	// scalarForm is neither a list nor a map.
	scalarForm
	textForm
	boolForm
	numberForm
	// amountForm is a quantity, which the API server spells as text.
	amountForm
	numberOrTextForm
	listForm
	mapForm
	nullForm
)

func (f form) in(forms ...form) bool { return slices.Contains(forms, f) }

// mayBe is also true where the type is not known.
func (f form) mayBe(forms ...form) bool { return f <= scalarForm || f.in(forms...) }

func shapeOf(kind target.Target, in *convert.Input) shape {
	if kind.HasOwnKind() {
		sent := review.KindSentFor(kind)
		return shape{builtin: podschema.Of(sent.Group, sent.Version, sent.Kind)}
	}
	if kind.Builtin() {
		return shape{builtin: podschema.Of(kind.Group, kind.Stable().Version, kind.Kind)}
	}
	var s shape
	for _, o := range in.Find(kind.Group, kind.Kind) {
		s.samples = append(s.samples, o.Node)
	}
	for _, o := range in.Find("apiextensions.k8s.io", "CustomResourceDefinition") {
		if versions := o.Get("spec", "versions"); versions != nil && o.Text("spec", "group") == kind.Group && o.Text("spec", "names", "kind") == kind.Kind {
			s.schemas = append(s.schemas, under(versions.Content, "schema", "openAPIV3Schema")...)
		}
	}
	return s
}

func under(nodes []*yaml.Node, names ...string) (found []*yaml.Node) {
	for _, node := range nodes {
		for _, name := range names {
			_, node = yamldoc.Member(node, name)
		}
		if node != nil && node.Tag != yamldoc.Null {
			found = append(found, node)
		}
	}
	return found
}

func (s shape) member(name string) shape {
	member := shape{trail: append(slices.Clip(s.trail), name), samples: under(s.samples, name)}
	member.builtin, _ = s.builtin.Member(name)
	if member.schemas = under(s.schemas, "properties", name); member.schemas == nil {
		member.schemas = under(s.schemas, "additionalProperties")
	}
	if len(s.trail) == 0 && name == "metadata" {
		member.builtin = podschema.Metadata()
	}
	return member
}

func (s shape) item() shape {
	item := shape{builtin: s.builtin.Item(), schemas: under(s.schemas, "items"), trail: s.trail}
	for _, sample := range s.samples {
		if sample.Tag == yamldoc.Seq {
			item.samples = append(item.samples, sample.Content...)
		}
	}
	return item
}

func (s shape) form() form {
	if known := s.builtin.Shape(); known != podschema.Unknown {
		return map[podschema.Shape]form{
			podschema.Struct: mapForm, podschema.Map: mapForm, podschema.List: listForm, podschema.String: textForm,
			podschema.Bool: boolForm, podschema.Int: numberForm, podschema.Quantity: amountForm, podschema.IntOrString: numberOrTextForm,
		}[known]
	}
	forms := slice.Map(under(s.schemas, "type"), func(declared *yaml.Node) form {
		return map[string]form{"object": mapForm, "array": listForm, "string": textForm, "boolean": boolForm, "integer": numberForm, "number": numberForm}[declared.Value]
	})
	if len(forms) == 0 {
		forms = slice.Map(s.samples, func(sample *yaml.Node) form {
			return map[string]form{yamldoc.Map: mapForm, yamldoc.Seq: listForm, yamldoc.Str: scalarForm, yamldoc.Bool: boolForm, yamldoc.Int: numberOrTextForm}[sample.Tag]
		})
	}
	if forms = slices.Compact(forms); len(forms) == 1 {
		return forms[0]
	}
	return unknownForm
}

// name is that of the field or, counting back, of one around it.
func (s shape) name(back int) string {
	if back >= len(s.trail) {
		return ""
	}
	return s.trail[len(s.trail)-1-back]
}

// requires reports a member that the API server insists on.
func (s shape) requires(name string) bool {
	switch s.name(0) {
	case "":
		return slices.Contains([]string{"apiVersion", "kind", "metadata"}, name) || (name == "spec" || name == "roleRef") && slices.Contains(s.builtin.Members(), name)
	case "containers", "initContainers", "ephemeralContainers":
		return s.builtin.Shape() == podschema.Struct && (name == "name" || name == "image")
	case "env", "volumes", "volumeMounts":
		return s.builtin.Shape() == podschema.Struct && name == "name"
	case "subjects", "roleRef":
		return s.builtin.Shape() == podschema.Struct && (name == "name" || name == "kind")
	}
	_, known := s.builtin.Member(name)
	return known && s.builtin.Shape() == podschema.Struct &&
		(name == "containers" || name == "template" || name == "jobTemplate" || name == "spec" && strings.HasSuffix(strings.ToLower(s.name(0)), "template"))
}

// mayHoldStar is false for text in which the API server, or whatever uses it, takes no wildcard.
func (s shape) mayHoldStar() bool {
	name := s.name(0)
	switch {
	case name == "" || !s.form().mayBe(textForm) || s.name(1) == "labels" || s.name(1) == "matchLabels":
		return false
	case s.builtin.InMap():
		return true
	case name == "name":
		return s.name(1) == "subjects" || s.name(1) == "roleRef"
	}
	return !strings.HasSuffix(name, "Name") && !strings.HasSuffix(name, "Policy") &&
		!slices.Contains([]string{"apiVersion", "kind", "namespace", "type", "protocol", "image", "uid", "username", "groups", "container"}, name)
}

func (s shape) isHost() bool {
	return slices.Contains([]string{"host", "hosts", "hostname", "hostnames", "dnsNames"}, s.name(0))
}

// isLabels reports the labels or the annotations of an object or a template.
func (s shape) isLabels() bool {
	return s.name(1) == "metadata" && (s.name(0) == "labels" || s.name(0) == "annotations")
}
