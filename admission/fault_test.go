package admission_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/patch"
)

// moody does what its text says.
type moody string

func (m *moody) UnmarshalText(text []byte) error {
	switch *m = moody(text); *m {
	case "fail":
		return errors.New("fail is no mood")
	case "panic":
		panic("panic is no mood")
	case "hang":
		select {}
	}
	return nil
}

func (m moody) MarshalText() ([]byte, error) {
	if m == "mute" {
		return nil, errors.New("mute cannot be written")
	}
	return []byte(m), nil
}

// selfDecoding hides its fields from the decoder.
type selfDecoding struct {
	A, B, C int
	Inner   struct{ D, E int }
}

func (s *selfDecoding) UnmarshalJSON(text []byte) error {
	type plain selfDecoding
	if json.Unmarshal(text, (*plain)(s)) != nil {
		return errors.New("not numbers")
	}
	return nil
}

type task struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Deadline  *metav1.Duration  `json:"deadline,omitempty"`
		Size      int8              `json:"size,omitempty"`
		Quoted    int               `json:"quoted,string,omitempty"`
		Memory    resource.Quantity `json:"memory,omitzero"`
		Mood      moody             `json:"mood,omitempty"`
		ByMood    map[moody]int     `json:"byMood,omitempty"`
		ByPort    map[int]string    `json:"byPort,omitempty"`
		Steps     []corev1.EnvVar   `json:"steps,omitempty"`
		Own       *selfDecoding     `json:"own,omitempty"`
		Free      any               `json:"free,omitempty"`
		Protected bool              `json:"protected,omitempty"`
	} `json:"spec"`
}

func ask(t *testing.T, mux *admission.Mux, path, kind, old, object string) *admissionv1.AdmissionResponse {
	t.Helper()
	spec := review.Spec{Target: target.Of("v1", kind), Operation: target.Update, Object: []byte(object), OldObject: []byte(old)}
	switch {
	case old == "":
		spec.Operation, spec.OldObject = target.Create, nil
	case object == "":
		spec.Operation, spec.Object = target.Delete, nil
	}
	body := spec.Encode()
	response, _ := post(t, mux, path, string(body))
	return response
}

func denial(response *admissionv1.AdmissionResponse) string {
	if response.Allowed {
		return ""
	}
	return strings.TrimPrefix(strings.ReplaceAll(response.Result.Message, "\n- ", " | "), " | ")
}

func neverCalled[T any](t *testing.T, kind string) *admission.Mux {
	mux := admission.NewMux()
	handler := func(context.Context, *admission.Request[T]) error { t.Error("the handler was called"); return nil }
	admission.Mutate(mux, "h", handler, kind)
	admission.Validate(mux, "h", handler, kind)
	return mux
}

func TestAFieldThatDoesNotDecodeIsADenialThatNamesIt(t *testing.T) {
	const quantity = "h: spec.memory: cannot be read: it must be a quantity of a usual size, such as 500m or 2Gi"
	for spec, want := range map[string]string{
		`{"deadline":"5 minutes"}`: `h: spec.deadline: cannot be read: time: unknown unit " minutes" in duration "5 minutes"`,
		`{"size":128,"quoted":"1","byPort":{"80":"a"},"byMood":{"ok":1},"free":[{"a":1}]}`: "h: spec.size: cannot be read: it must be a whole number from -128 to 127",
		`"none"`:                                          "h: spec: cannot be read: it must be an object",
		`{"steps":{},"protected":"yes"}`:                  "h: spec.steps: cannot be read: it must be a list | h: spec.protected: cannot be read: it must be true or false",
		`{"steps":[{"name":"a","value":1}]}`:              "h: spec.steps[name=a].value: cannot be read: it must be a string",
		`{"free":{"a":[1e999]}}`:                          "h: spec.free.a[0]: cannot be read: it must be a number that is within range",
		`{"mood":"fail"}`:                                 "h: spec.mood: cannot be read: fail is no mood",
		`{"mood":"panic"}`:                                "h: spec.mood: cannot be read: panic: panic is no mood",
		`{"byMood":{"ok":1,"fail":2}}`:                    "h: spec.byMood.fail: cannot be read: fail is no mood",
		`{"memory":"1e-999999999"}`:                       quantity,
		`{"memory":"1e999999999"}`:                        quantity,
		`{"own":{"A":"x","B":1,"Inner":{"D":1,"E":"x"}}}`: "h: spec.own.A: cannot be read: not numbers | h: spec.own.Inner.E: cannot be read: not numbers",
		`{"own":[]}`:                                      "h: spec.own: cannot be read: not numbers",
	} {
		for _, path := range []string{"/mutate", "/validate"} {
			assert.Equal(t, want, denial(ask(t, neverCalled[task](t, "Pod"), path, "Pod", "", `{"spec":`+spec+`}`)), path)
		}
	}
}

func TestAnUnmarshalerThatHangsIsADenial(t *testing.T) {
	response := ask(t, neverCalled[task](t, "Pod"), "/validate?timeout=4s", "Pod", "", `{"spec":{"mood":"hang"}}`)
	assert.Equal(t, "h: spec.mood: cannot be read: decoding it takes too long", denial(response))
}

func TestAValueThatCannotBeEncodedAgainIsADenial(t *testing.T) {
	response := ask(t, neverCalled[task](t, "Pod"), "/mutate", "Pod", "", `{"spec":{"mood":"mute"}}`)
	assert.Equal(t, "h: spec.mood: cannot be read: mute cannot be written", denial(response))
}

func TestManyFaultsMakeAShortDenial(t *testing.T) {
	response := ask(t, neverCalled[task](t, "Pod"), "/validate", "Pod", "", `{"spec":{"steps":[1`+strings.Repeat(",1", 5000)+`]}}`)
	assert.Equal(t, 25, strings.Count(denial(response), "it must be an object"))
}

func TestADenialDoesNotQuoteASecret(t *testing.T) {
	type secret struct {
		Data map[string]metav1.Duration `json:"data"`
	}
	response := ask(t, neverCalled[secret](t, "Secret"), "/validate", "Secret", "", `{"data":{"key":"aHVudGVyMg=="}}`)
	assert.Equal(t, "h: data.key: cannot be read (the reason is hidden, since it may quote the Secret)", denial(response))
}

func TestAFaultInATemplateIsNamedFromTheWorkload(t *testing.T) {
	mux := admission.NewMux()
	admission.MutatePods(mux, "h", func(context.Context, *admission.Request[corev1.PodTemplateSpec]) error { return nil }, "PodTemplate")
	response := ask(t, mux, "/mutate", "PodTemplate", "", `{"template":{"spec":{"containers":"none"}}}`)
	assert.Equal(t, "h: template.spec.containers: cannot be read: it must be a list", denial(response))
}

func taskMux() *admission.Mux {
	mux := admission.NewMux()
	admission.Mutate(mux, "label", func(_ context.Context, r *untyped) error {
		return r.Object.Set("yes", "metadata", "labels", "seen")
	}, "Pod")
	admission.Mutate(mux, "default", func(_ context.Context, r *admission.Request[task]) error {
		r.Object.Spec.Size = max(r.Object.Spec.Size, 1)
		return nil
	}, "Pod")
	admission.Validate(mux, "check", func(_ context.Context, r *admission.Request[task]) error {
		if r.Operation == admission.Delete {
			if r.Object.Spec.Protected {
				r.Deny("spec.protected", "is true")
			}
			return nil
		}
		if minutes := r.Object.Spec.Deadline.Minutes(); minutes < 1 || minutes > 60 {
			r.Deny("spec.deadline", "must be from 1m to 1h")
		}
		if slices.Contains(r.OldObject.Metadata.Finalizers, "keep") && !slices.Contains(r.Object.Metadata.Finalizers, "keep") {
			r.Deny("metadata.finalizers", "must keep keep")
		}
		return nil
	}, "UPDATE,DELETE Pod")
	return mux
}

func TestAStoredObjectThatDoesNotDecode(t *testing.T) {
	object := func(finalizers, deadline, more string) string {
		return fmt.Sprintf(`{"metadata":{"finalizers":[%s]},"spec":{"deadline":%q%s}}`, finalizers, deadline, more)
	}
	stored := object(`"a","keep"`, "soon", "")
	for name, c := range map[string]struct{ old, object, denial, size string }{
		"can be mended, and is then mutated": {stored, object(`"a","keep"`, "5m", ""), "", "1"},
		"is judged when it is mended":        {stored, object(`"a","keep"`, "5h", ""), "check: spec.deadline: must be from 1m to 1h", "1"},
		"can be written back as it is":       {stored, stored, "", ""},
		"can lose a finalizer":               {stored, object(`"keep"`, "soon", ""), "", ""},
		"cannot lose a guarded finalizer":    {stored, object(`"a"`, "soon", ""), "check: metadata.finalizers: must keep keep", ""},
		"cannot change otherwise":            {stored, object(`"keep"`, "soon", `,"size":9`), `default: spec.deadline: cannot be read: time: invalid duration "soon"`, "9"},
		"cannot get another fault":           {stored, object(`"keep"`, "later", ""), `default: spec.deadline: cannot be read: time: invalid duration "later"`, ""},
		"can be deleted":                     {stored, "", "", ""},
		"is judged when it is deleted":       {object("", "soon", `,"mood":"panic","protected":true`), "", "check: spec.protected: is true", ""},
	} {
		t.Run(name, func(t *testing.T) {
			mux, mutated := taskMux(), c.object
			response := ask(t, mux, "/mutate", "Pod", c.old, c.object)
			if response.Patch != nil {
				mutated = applied(t, c.object, response.Patch)
			}
			if response.Allowed {
				response = ask(t, mux, "/validate", "Pod", c.old, mutated)
				assert.Contains(t, response.Warnings, "check: spec.deadline: the stored value cannot be read, so it is judged as empty")
			}
			assert.Equal(t, c.denial, denial(response))
			after, _ := patch.Parse(mutated)
			assert.Equal(t, c.size, after.Get("spec", "size").Text())
		})
	}
}

func TestAValidatorRefusesOtherUpdatesOfAnObjectThatDoesNotDecode(t *testing.T) {
	mux := admission.NewMux()
	admission.Validate(mux, "h", func(context.Context, *admission.Request[task]) error { return nil }, "Pod")
	admission.Mutate(mux, "broken", func(context.Context, *untyped) error { return errors.New("no verdict on the stored object") }, "Pod")
	response := ask(t, mux, "/validate", "Pod", `{"spec":{"mood":"fail"}}`, `{"spec":{"mood":"fail","size":9}}`)
	assert.Equal(t, "h: spec.mood: cannot be read: fail is no mood", denial(response))
}

func TestTheRestOfAStoredObjectIsDecoded(t *testing.T) {
	var seen task
	mux := admission.NewMux()
	admission.Validate(mux, "h", func(_ context.Context, r *admission.Request[task]) error { seen = *r.OldObject; return nil }, "DELETE Pod")
	ask(t, mux, "/validate", "Pod", `{"spec":{"own":{"A":"x","B":2,"Inner":{"D":"x","E":5}},"size":"x","quoted":"7","byPort":{"80":"a"},"free":[3],"memory":"1Gi"}}`, "")
	text, err := json.Marshal(seen.Spec)
	require.NoError(t, err)
	assert.JSONEq(t, `{"own":{"A":0,"B":2,"C":0,"Inner":{"D":0,"E":5}},"quoted":"7","byPort":{"80":"a"},"free":[3],"memory":"1Gi"}`, string(text))
	assert.Equal(t, []any{int64(3)}, seen.Spec.Free)
}
