package admission_test

import (
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func BenchmarkTypedMutation(b *testing.B) {
	mux := editing(func(p *corev1.Pod) {
		p.Labels["cost-center"] = "shared"
		p.Spec.InitContainers = slices.Insert(p.Spec.InitContainers, 0, corev1.Container{Name: "shipper", Image: "shipper:1"})
		for i := range p.Spec.Containers {
			p.Spec.Containers[i].VolumeMounts = append(p.Spec.Containers[i].VolumeMounts, corev1.VolumeMount{Name: "logs", MountPath: "/logs"})
		}
	})
	body := sample(b, "pod-create")
	b.ReportAllocs()
	for b.Loop() {
		if recorder := send(mux, "/mutate", body); recorder.Code != http.StatusOK {
			b.Fatal(recorder.Body)
		}
	}
}
