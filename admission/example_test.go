package admission_test

import (
	"context"
	"encoding/json"
	"expvar"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/patch"
)

// create prints what the mux answers to the creation of an object. In a test,
// package admissiontest does this and more.
func create(mux *admission.Mux, path, group, kind, object string) {
	body := fmt.Sprintf(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1",
		"kind":{"group":%q,"version":"v1","kind":%q},"operation":"CREATE","object":%s}}`, group, kind, object)
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	mux.ServeHTTP(recorder, request)
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil {
		log.Fatal(err)
	}
	if !review.Response.Allowed {
		fmt.Println("denied:", review.Response.Result.Message)
		return
	}
	fmt.Println("allowed:", string(review.Response.Patch))
}

func ExampleMutate() {
	type Memcached struct { // only the fields that matter
		Spec struct {
			Size int `json:"size"`
		} `json:"spec"`
	}
	mux := admission.NewMux()
	admission.Mutate(mux, "size", func(_ context.Context, r *admission.Request[Memcached]) error {
		if r.Object.Spec.Size == 0 {
			r.Object.Spec.Size = 3
		}
		return nil
	}, "cache.my.domain/v1/Memcached")

	create(mux, "/mutate", "cache.my.domain", "Memcached", `{"spec":{"size":0,"tier":"gold"}}`)
	// Output: allowed: [{"op":"replace","path":"/spec/size","value":3}]
}

func ExampleMutate_rest() {
	type backend struct {
		Weight int            `json:"weight"`
		Rest   map[string]any `json:",embed"` //nolint:staticcheck // it does not know the option
	}
	type split struct {
		Backends []backend `json:"backends"`
	}
	mux := admission.NewMux()
	admission.Mutate(mux, "go-green", func(_ context.Context, r *admission.Request[split]) error {
		r.Object.Backends[0].Weight, r.Object.Backends[1].Weight = 0, 100
		return nil
	}, "example.com/v1/Split")

	create(mux, "/mutate", "example.com", "Split", `{"backends":[{"name":"blue","weight":100},{"name":"green","weight":0}]}`)
	// Output: allowed: [{"op":"replace","path":"/backends/0/weight","value":0},{"op":"replace","path":"/backends/1/weight","value":100}]
}

func ExampleRequest_Denials() {
	requireTeam := func(ctx context.Context, r *admission.Request[corev1.Pod]) error {
		if r.Object.Labels["team"] == "" {
			r.Deny("metadata.labels.team", "is missing")
		}
		return ctx.Err()
	}

	r := &admission.Request[corev1.Pod]{Object: &corev1.Pod{}, Operation: admission.Create}
	err := requireTeam(context.Background(), r)
	fmt.Println(err, r.Denials()[0].Field)
	// Output: <nil> metadata.labels.team
}

func ExampleValidate() {
	mux := admission.NewMux()
	admission.Validate(mux, "team", func(_ context.Context, r *admission.Request[patch.Document]) error {
		if r.Object.Get("metadata", "labels", "team").Text() == "" {
			r.Deny("metadata.labels.team", "every %s needs one", r.Kind)
		}
		return nil
	}, "Service", "ConfigMap")

	create(mux, "/validate", "", "Service", `{"metadata":{"name":"web"}}`)
	// Output: denied: team: metadata.labels.team: every Service needs one
}

func ExampleMutatePods() {
	mux := admission.NewMux()
	admission.MutatePods(mux, "no-token", func(_ context.Context, r *admission.Request[corev1.PodTemplateSpec]) error {
		r.Object.Spec.AutomountServiceAccountToken = new(false)
		return nil
	}, "Pod", "Job")

	create(mux, "/mutate", "", "Pod", `{"spec":{}}`)
	create(mux, "/mutate", "batch", "Job", `{"spec":{"template":{"spec":{}}}}`)
	// Output:
	// allowed: [{"op":"add","path":"/spec/automountServiceAccountToken","value":false}]
	// allowed: [{"op":"add","path":"/spec/template/spec/automountServiceAccountToken","value":false}]
}

func ExampleRequest_DenyEach() {
	mux := admission.NewMux()
	admission.Validate(mux, "ports", func(_ context.Context, r *admission.Request[corev1.Service]) error {
		var errs field.ErrorList
		for i, port := range r.Object.Spec.Ports {
			if port.Name == "" {
				errs = append(errs, field.Required(field.NewPath("spec", "ports").Index(i).Child("name"), "the mesh reads it"))
			}
		}
		r.DenyEach(errs)
		return nil
	}, "Service")

	create(mux, "/validate", "", "Service", `{"spec":{"ports":[{"port":80}]}}`)
	// Output: denied: ports: spec.ports[0].name: Required value: the mesh reads it
}

func ExampleValidatePods() {
	mux := admission.NewMux()
	admission.ValidatePods(mux, "limits", func(_ context.Context, r *admission.Request[corev1.PodTemplateSpec]) error {
		for i, container := range r.Object.Spec.Containers {
			if container.Resources.Limits.Memory().IsZero() {
				r.Deny(fmt.Sprintf("spec.containers[%d].resources.limits.memory", i), "is missing")
			}
		}
		return nil
	})

	create(mux, "/validate", "apps", "Deployment", `{"spec":{"template":{"spec":{"containers":[{"name":"web","image":"web"}]}}}}`)
	// Output: denied: limits: spec.template.spec.containers[name=web].resources.limits.memory: is missing
}

func ExampleMux_Observe() {
	outcomes := new(expvar.Map)
	mux := admission.NewMux()
	mux.SetLogger(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	mux.Observe(func(o admission.Observation) { outcomes.Add(o.Phase+" "+o.Outcome, 1) })

	mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/validate", nil))
	fmt.Println(outcomes)
	// Output: {"validate malformed": 1}
}

func ExampleSideEffects() {
	reserve := func(ctx context.Context, _, _ string) error {
		fmt.Println("reserved")
		return ctx.Err()
	}
	mux := admission.NewMux()
	quota := mux.Group("quota", admission.SideEffects())
	admission.Validate(quota, "reserve", func(ctx context.Context, r *admission.Request[corev1.Service]) error {
		if r.DryRun {
			return nil
		}
		return reserve(ctx, r.Namespace, r.Name)
	}, "CREATE Service")

	create(mux, "/validate/quota", "", "Service", `{}`)
	// Output:
	// reserved
	// allowed:
}
