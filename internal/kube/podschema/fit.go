package podschema

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/text/patch"
)

// Fit gives the scalars in a value the JSON types that the field wants. If the API server
// would refuse the value all the same, it names the field and says what belongs there.
func (t Type) Fit(value *patch.Document) (field, wanted string) {
	shape := t.Shape()
	switch {
	case shape == Unknown || !value.HasValue():
		return "", ""
	case value.Kind() == patch.Object && (shape == Struct || shape == Map), value.Kind() == patch.Array && shape == List:
		return t.fitChildren(value)
	case value.IsCollection() || shape <= List:
		wanted = shape.String()
	default:
		wanted = cmp.Or(t.fitScalar(value), t.constraint(value))
	}
	return strings.TrimPrefix(t.owner+"."+t.name, "."), wanted
}

func (t Type) fitChildren(value *patch.Document) (field, wanted string) {
	for _, item := range value.Items() {
		if field, wanted = t.Item().Fit(item); wanted != "" {
			return field, wanted
		}
	}
	for name, child := range value.Members() {
		member, _ := t.Member(name) // the API server drops one that it does not know
		if field, wanted = member.Fit(child); wanted != "" {
			return field, wanted
		}
	}
	return "", ""
}

func (t Type) fitScalar(value *patch.Document) (wanted string) {
	text, shape, fits := value.Text(), t.Shape(), true
	switch {
	case shape == Bool:
		fits = text == "true" || text == "false"
		_ = value.Set(text == "true")
	case shape == Int, shape == IntOrString && value.Kind() != patch.String:
		number, err := strconv.ParseInt(text, 10, 64)
		fits = err == nil && (t.form == "int64" || math.MinInt32 <= number && number <= math.MaxInt32)
		_ = value.Set(number)
	case shape == Quantity:
		amount, ok := quantity.Parse(text)
		fits = ok && amount.Value.Sign() >= 0
		_ = value.Set(text)
	default:
		_ = value.Set(text)
	}
	if !fits {
		return shape.String()
	}
	return ""
}

// constraint has the API server's demands on the fields that rules fill from requests most.
func (t Type) constraint(value *patch.Document) (wanted string) {
	text := value.Text()
	number, _ := strconv.Atoi(text)
	demand := func(problems []string, wanted string) string {
		if len(problems) == 0 {
			return ""
		}
		return wanted
	}
	switch {
	case t.InMap() && slices.Contains([]string{"labels", "matchLabels", "nodeSelector", "selector"}, t.owner):
		return demand(validation.IsValidLabelValue(text), "a label's value, of at most 63 letters, digits, dashes, dots and underscores")
	case t.InMap():
	case t.name == "name" && (t.owner == "volumes" || strings.HasSuffix(strings.ToLower(t.owner), "containers")):
		return demand(validation.IsDNS1123Label(text), "a name of at most 63 lower-case letters, digits and dashes")
	case t.name == "containerPort", t.name == "port" && value.Kind() == patch.Number, t.name == "hostPort" && number != 0:
		return demand(validation.IsValidPortNum(number), "a port from 1 to 65535")
	case t.name == "port", t.name == "name" && t.in == "core/v1.ContainerPort":
		return demand(validation.IsValidPortName(text), "a port's name; for a port's number, end the reference in | number")
	case t.name == "image" && (text == "" || text != strings.TrimSpace(text)), t.name == "mountPath" && text == "":
		return "text that is not empty, with no space around it"
	case t.name == "imagePullPolicy" && !slices.Contains([]string{"Always", "IfNotPresent", "Never"}, text):
		return "Always, IfNotPresent or Never"
	case (t.name == "runAsUser" || t.name == "runAsGroup" || t.name == "fsGroup") && (number < 0 || number > math.MaxInt32):
		return "an ID from 0 to 2147483647"
	}
	return ""
}
