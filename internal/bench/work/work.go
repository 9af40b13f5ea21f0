// Package work is the benchmark's policy as Go code, for the servers that take typed handlers.
package work

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Work holds the policy's quantities.
type Work struct{ cpu, memory, limit, ceiling resource.Quantity }

// New parses the quantities once.
func New() *Work {
	return &Work{resource.MustParse("100m"), resource.MustParse("128Mi"), resource.MustParse("256Mi"), resource.MustParse("2Gi")}
}

// Mutate does what the policy's mutating rules do.
func (w *Work) Mutate(p *corev1.Pod) {
	if p.Annotations["sidecar.example.com/inject"] == "log-shipper" {
		always := corev1.ContainerRestartPolicyAlways
		mount := corev1.VolumeMount{Name: "logs", MountPath: "/var/log/app"}
		for i := range p.Spec.Containers {
			p.Spec.Containers[i].VolumeMounts = append(p.Spec.Containers[i].VolumeMounts, mount)
		}
		p.Spec.InitContainers = append([]corev1.Container{{
			Name: "log-shipper", Image: "registry.example.com/infra/shipper:3.2.1", RestartPolicy: &always,
			VolumeMounts: []corev1.VolumeMount{mount},
		}}, p.Spec.InitContainers...)
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "logs", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	for _, list := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range list {
			if r := &list[i].Resources; r.Requests == nil && r.Limits == nil {
				r.Requests = corev1.ResourceList{"cpu": w.cpu, "memory": w.memory}
				r.Limits = corev1.ResourceList{"memory": w.limit}
			}
		}
	}
	if _, ok := p.Labels["cost-center"]; !ok {
		if p.Labels == nil {
			p.Labels = map[string]string{}
		}
		p.Labels["cost-center"] = "shared"
	}
}

// Check does what the policy's validating rules do.
func (w *Work) Check(p *corev1.Pod) error {
	var errs []error
	if p.Labels["team"] == "" {
		errs = append(errs, errors.New("label team is required"))
	}
	for _, list := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range list {
			c := &list[i]
			if s := c.SecurityContext; s != nil && s.Privileged != nil && *s.Privileged {
				errs = append(errs, fmt.Errorf("%s is privileged", c.Name))
			}
			if !strings.Contains(c.Image, ":") || strings.HasSuffix(c.Image, ":latest") {
				errs = append(errs, fmt.Errorf("%s has no fixed tag", c.Name))
			}
			if c.Resources.Limits.Memory().Cmp(w.ceiling) > 0 {
				errs = append(errs, fmt.Errorf("%s is over the memory ceiling", c.Name))
			}
		}
	}
	return errors.Join(errs...)
}
