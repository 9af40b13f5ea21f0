package admissiontest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/admission"
)

const barePod = `{"spec":{"containers":[{"name":"app","image":"app:1"}]}}`

// seenBy returns what a validator for the target is given.
func seenBy[T any](t *testing.T, to string, request Request) (seen admission.Request[T], result *Result) {
	t.Helper()
	mux := admission.NewMux()
	admission.Validate(mux, "see", func(_ context.Context, r *admission.Request[T]) error {
		seen = *r
		return nil
	}, to)
	request.Target = to
	result = Admit(t, mux, request)
	return seen, result
}

func TestHandlersSeeDefaultsThatTheResultLeavesOut(t *testing.T) {
	seen, result := seenBy[corev1.Pod](t, "Pod", Request{Object: barePod, Namespace: "shop", Name: "web"})

	assert.Equal(t, metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, seen.Object.TypeMeta)
	assert.Equal(t, metav1.ObjectMeta{Namespace: "shop", Name: "web"}, seen.Object.ObjectMeta)
	assert.Equal(t, "default", seen.Object.Spec.ServiceAccountName)
	assert.Len(t, seen.Object.Spec.Volumes, 1)
	assert.Equal(t, barePod, string(result.Object))
}

func TestValidatorsSeeAGeneratedNameAndNoStatus(t *testing.T) {
	const pod = `{"metadata":{"generateName":"web-"},"status":{"phase":"Running"}}`
	seen, result := seenBy[corev1.Pod](t, "Pod", Request{Object: pod})

	assert.Equal(t, "web-xxxxx", seen.Name)
	assert.Empty(t, seen.Object.Status)
	assert.JSONEq(t, pod, string(result.Object))
}

func TestASecretsStringDataArrivesAsData(t *testing.T) {
	seen, result := seenBy[corev1.Secret](t, "Secret", Request{Object: "stringData: {word: fish}"})

	assert.Equal(t, map[string][]byte{"word": []byte("fish")}, seen.Object.Data)
	assert.Empty(t, seen.Object.StringData)
	assert.JSONEq(t, `{"data":{"word":"ZmlzaA=="}}`, string(result.Object))
}

func TestAClusterScopedObjectHasNoNamespace(t *testing.T) {
	const object = "metadata: {name: blue, namespace: shop}"
	seen, _ := seenBy[metav1.PartialObjectMetadata](t, "example.com/v1/Tenant", Request{Object: object, ClusterScoped: true})
	assert.Empty(t, seen.Namespace+seen.Object.Namespace)

	seen, _ = seenBy[metav1.PartialObjectMetadata](t, "Namespace", Request{Object: object})
	assert.Equal(t, "blue", seen.Namespace, "a Namespace's request is in that namespace")
	assert.Equal(t, metav1.ObjectMeta{Name: "blue", Labels: map[string]string{corev1.LabelMetadataName: "blue"}}, seen.Object.ObjectMeta)
}

func TestANilPointerIsNoOldObject(t *testing.T) {
	seen, _ := seenBy[corev1.Pod](t, "Pod", Request{Object: barePod, OldObject: (*corev1.Pod)(nil)})
	assert.Equal(t, admission.Create, seen.Operation)
}

func editingPods(edit func(*corev1.PodSpec)) *admission.Mux {
	mux := admission.NewMux()
	admission.Mutate(mux, "edit", func(_ context.Context, r *admission.Request[corev1.Pod]) error {
		edit(&r.Object.Spec)
		return nil
	}, "Pod")
	return mux
}

func TestAPatchIsForTheObjectAsItWasWritten(t *testing.T) {
	result := Admit(t, editingPods(func(spec *corev1.PodSpec) {
		if len(spec.Tolerations) == 2 {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: "spot"})
		}
	}), Request{Target: "Pod", Object: barePod})
	assert.JSONEq(t, `[{"op":"add","path":"/spec/tolerations","value":[{"key":"spot"}]}]`, result.Patch)
}

func TestAHandlerChangesOnlyWhatAnUpdateOfAPodMay(t *testing.T) {
	mux := editingPods(func(spec *corev1.PodSpec) {
		if len(spec.Containers) == 1 {
			spec.Containers = append(spec.Containers, corev1.Container{Name: "proxy", Image: "proxy:1"})
		}
		spec.Hostname, spec.Containers[0].Image = "web", "app:2"
	})
	assert.Contains(t, Admit(t, mux, Request{Target: "Pod", Object: barePod}).Patch, "proxy:1")
	result := Admit(t, mux, Request{Target: "Pod", Object: barePod, OldObject: barePod})
	assert.JSONEq(t, `[{"op":"replace","path":"/spec/containers/0/image","value":"app:2"}]`, result.Patch)

	const two = `{spec: {containers: [{name: app, image: "app:1"}, {name: own, image: "own:1"}]}}`
	result = Admit(t, mux, Request{Target: "Pod", Object: two, OldObject: barePod})
	assert.Equal(t, "kube-apiserver: spec.containers: an update cannot add a container to a Pod", result.Message)
}

func TestWritingASidecarAgainWithoutItsDefaultsIsNoSecondChange(t *testing.T) {
	result := Admit(t, editingPods(func(spec *corev1.PodSpec) {
		spec.InitContainers = []corev1.Container{{Name: "init", Image: "init:1"}}
	}), Request{Target: "Pod", Object: barePod})
	assert.JSONEq(t, `{"spec":{"containers":[{"name":"app","image":"app:1"}],"initContainers":[{"name":"init","image":"init:1","resources":{}}]}}`, string(result.Object))
}
