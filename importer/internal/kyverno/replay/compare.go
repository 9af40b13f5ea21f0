package replay

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/text/patch"
)

// difference says how an answer is not what the test expects, or nothing. Usher does not tell pass from skip.
func (t *trial) difference(a *answer, m mode) string {
	mutation := mutates(t.rules)
	found := slices.IndexFunc(a.findings, func(f dispatch.Finding) bool {
		return t.isOwn(f.Webhook, f.Rule) && (!mutation || f.Action == dispatch.Deny)
	})
	ignores := slices.ContainsFunc(t.policy.Documents, func(d model.Document) bool { return d.Scope.FailurePolicy == registration.Ignore })
	switch fails := t.Result == "fail" || t.Result == "warn" || t.Result == "error" && !ignores; {
	case fails && found < 0 && mutation:
		// To Kyverno, a mutation also fails if its result is not the patched resource.
		if wanted, _ := t.patched(); t.PatchedResources+t.PatchedResource == "" || wanted != nil && unlike(wanted, a.after, "", m) == "" {
			return "Usher finds nothing"
		}
		return ""
	case fails && found < 0:
		return "Usher finds nothing"
	case fails:
		return ""
	case found >= 0:
		return "Usher finds: " + strings.TrimPrefix(a.findings[found].Field+" "+a.findings[found].Message, " ")
	case !mutation:
		return ""
	}
	wanted, err := t.patched()
	switch alone := len(t.table.Webhooks()) == 1 && len(t.policy.Rules) == len(t.rules); {
	case err != nil:
		return err.Error()
	case wanted != nil:
		return unlike(wanted, a.after, "", m)
	case alone && t.Result == "skip":
		return unlike(a.before, a.after, "", m)
	case alone && t.Result == "pass" && t.policy.Object.Group == "kyverno.io" && unlike(a.before, a.after, "", m) == "":
		return "Usher changes nothing"
	}
	return ""
}

// patched returns the resource as the test wants it afterwards, if it says.
func (t *trial) patched() (*patch.Document, error) {
	file := cmp.Or(t.PatchedResources, t.PatchedResource)
	if file == "" {
		return nil, nil
	}
	objects, err := t.objects(file)
	i := slices.IndexFunc(objects, func(o *source.Object) bool { return o.Kind == t.resource.Kind && o.Name == t.resource.Name })
	if i < 0 {
		return nil, err
	}
	return objects[i].Document()
}

// unlike names the first field in which two objects differ. As to Kyverno, what is empty is as good as absent.
func unlike(wanted, got *patch.Document, path string, m mode) string {
	switch {
	case isEmpty(wanted) && isEmpty(got), path == ".metadata.namespace" && wanted == nil:
		return ""
	case wanted.Kind() == patch.Object && got.Kind() != patch.Array && !got.IsScalar(), got.Kind() == patch.Object && !wanted.HasValue():
		for _, side := range []*patch.Document{wanted, got} {
			for name := range side.Members() {
				if difference := unlike(wanted.Get(name), got.Get(name), path+"."+name, m); difference != "" {
					return difference
				}
			}
		}
		return ""
	case wanted.Kind() == patch.Array && got.Kind() == patch.Array && wanted.Len() == got.Len():
		for i, item := range wanted.Items() {
			if difference := unlike(item, counterpart(item, i, got, m), path+"["+strconv.Itoa(i)+"]", m); difference != "" {
				return difference
			}
		}
		return ""
	case wanted.HasValue() && wanted.Equal(got) || strings.Contains(path, ".resources.") && sameAmount(wanted, got):
		return ""
	}
	return strings.TrimPrefix(path, ".") + " is " + shown(got) + ", and the test has " + shown(wanted)
}

func counterpart(item *patch.Document, i int, in *patch.Document, m mode) *patch.Document {
	for _, other := range in.Items() {
		if m.unordered && item.Get("name").HasValue() && item.Get("name").Equal(other.Get("name")) && item.Get("mountPath").Text() == other.Get("mountPath").Text() {
			return other
		}
	}
	return in.Index(i)
}

func isEmpty(d *patch.Document) bool { return !d.HasValue() || d.IsCollection() && d.Len() == 0 }

func sameAmount(a, b *patch.Document) bool {
	x, xOK := quantity.Of(a)
	y, yOK := quantity.Of(b)
	return xOK && yOK && x.Cmp(y) == 0
}

func shown(d *patch.Document) string {
	if !d.HasValue() {
		return "absent"
	}
	return string(d.JSON())
}
