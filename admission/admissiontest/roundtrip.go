package admissiontest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/kube/crd"
	"github.com/usher/usher/internal/text/patch"
)

const roundTrips = 200

// RoundTrip checks that mux's conversions lose nothing. It fills 200 values of T, the type of one version
// of a custom resource, at random. It converts each to every other served version and back, and
// stops the test with a diff if one comes back changed. The values are the same in every run.
//
// The definition is the CustomResourceDefinition, given as a [Request]'s object is. After each
// conversion, what that version's schema lacks is pruned, as the API server would.
//
// Random text is seldom valid, so adjust may change each value before it is used. It may be nil.
func RoundTrip[T any](t testing.TB, mux *admission.Mux, definition any, version string, adjust func(*T, *rand.Rand)) {
	t.Helper()
	d, err := readDefinition(definition, version)
	for seed := 0; seed < roundTrips && err == nil; seed++ {
		value := generate[T](seed)
		if adjust != nil {
			adjust(value, rand.New(rand.NewPCG(uint64(seed), 0)))
		}
		err = roundTrip(mux, d, version, value)
	}
	if err != nil {
		t.Fatalf("admissiontest: %v", err)
	}
}

func generate[T any](seed int) *T {
	value := new(T)
	randfill.NewWithSeed(int64(seed)).NilChance(0.3).NumElements(0, 2).MaxDepth(16).Funcs(
		func(meta *metav1.ObjectMeta, c randfill.Continue) {
			if c.Bool() {
				meta.Labels, meta.Annotations = map[string]string{"example.com/tier": "web"}, map[string]string{"example.com/note": c.String(0)}
			}
		},
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63n(1e6), resource.DecimalSI)
		},
		func(v *intstr.IntOrString, c randfill.Continue) { // it fills itself only since apimachinery v0.33
			*v = [...]intstr.IntOrString{intstr.FromInt32(c.Int31()), intstr.FromString(c.String(0))}[c.Intn(2)]
		},
		func(raw *runtime.RawExtension, c randfill.Continue) {
			raw.Raw = fmt.Appendf(nil, `{"n":%d}`, c.Intn(100))
		},
		func(raw *json.RawMessage, c randfill.Continue) { *raw = fmt.Appendf(nil, `{"n":%d}`, c.Intn(100)) },
		func(value *any, c randfill.Continue) { *value = c.String(0) },
	).Fill(value)
	return value
}

func roundTrip[T any](mux *admission.Mux, d *definition, version string, value *T) error {
	object, err := load(value)
	if err != nil {
		return err
	}
	if err := errors.Join(object.Set(d.Group+"/"+version, "apiVersion"), object.Set(d.Kind, "kind"), object.Set("generated", "metadata", "name")); err != nil {
		return err
	}
	object = d.stored(object, version)
	want, err := asSeenBy[T](object)
	if err != nil {
		return err
	}
	for _, other := range slices.DeleteFunc(slices.Clone(d.used), func(v string) bool { return v == version }) {
		there, err := d.convert(mux, object, other)
		if err != nil {
			return err
		}
		back, err := d.convert(mux, there, version)
		if err != nil {
			return err
		}
		got, err := asSeenBy[T](back)
		if err != nil {
			return err
		}
		if !got.Equal(want) {
			return fmt.Errorf("an object changed on its way from %s to %s and back (- before, + after):\n%s\nIn %[2]s it was:\n%[4]s",
				version, other, objectDiff(want.JSON(), got.JSON()), asYAML(there.JSON()))
		}
	}
	return nil
}

// asSeenBy leaves out the differences that a reader cannot tell, such as that of an empty list from none.
func asSeenBy[T any](object *patch.Document) (*patch.Document, error) {
	value := new(T)
	if err := object.Decode(value); err != nil {
		return nil, err
	}
	seen, err := load(value)
	if err != nil {
		return nil, err
	}
	err = seen.Set(object.Get("metadata"), "metadata")
	dropEmpty(seen)
	return seen, err
}

func dropEmpty(value *patch.Document) {
	for _, item := range value.Items() {
		dropEmpty(item)
	}
	for _, member := range value.Members() {
		dropEmpty(member)
	}
	if value.Kind() == patch.Object {
		value.RemoveFunc(func(member *patch.Document) bool { return !member.IsScalar() && member.Len() == 0 })
	}
}

type definition struct {
	crd.Definition
	// used are the versions that are served or stored.
	used []string
}

func readDefinition(source any, version string) (*definition, error) {
	document, err := load(source)
	if err != nil {
		return nil, fmt.Errorf("reading the definition: %w", err)
	}
	d := &definition{Definition: crd.Read(document.Get("spec"))}
	d.used = slices.DeleteFunc(slices.Clone(d.Versions), func(v string) bool { return v != d.Storage && !slices.Contains(d.Served, v) })
	if len(d.used) < 2 || !slices.Contains(d.used, version) {
		return nil, fmt.Errorf("the definition must be a CustomResourceDefinition that serves %s and another version, but it serves %q", version, d.used)
	}
	return d, nil
}

func (d *definition) convert(mux *admission.Mux, object *patch.Document, version string) (*patch.Document, error) {
	result, err := convert(mux, object, version)
	if err != nil {
		return nil, err
	}
	if !result.Allowed {
		return nil, fmt.Errorf("%s\nIf this object is not valid, have adjust make it so:\n%s", result.Message, asYAML(object.JSON()))
	}
	converted, err := patch.Parse(result.Object)
	return d.stored(converted, version), err
}

// stored returns what the API server keeps of an object.
func (d *definition) stored(object *patch.Document, version string) *patch.Document {
	object, _ = d.Schemas[version].Pruned(object)
	return object
}
