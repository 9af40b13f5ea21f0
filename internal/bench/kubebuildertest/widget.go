// Package kubebuildertest is an operator's webhooks as kubebuilder has them, which know nothing of Usher.
// Its test runs them under controller-runtime and under Usher, and compares what a cluster does.
package kubebuildertest

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Widget is the API type.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WidgetSpec `json:"spec"`
}

// WidgetSpec has fields that are left out when empty, and fields that are not.
type WidgetSpec struct {
	Replicas *int32             `json:"replicas,omitempty"`
	Class    string             `json:"class,omitempty"`
	Paused   bool               `json:"paused"`
	Memory   *resource.Quantity `json:"memory,omitempty"`
	Rollout  Rollout            `json:"rollout"`
	Ports    []Port             `json:"ports,omitempty"`
	Settings map[string]string  `json:"settings,omitempty"`
}

// Rollout has a default in the schema, which applies only if the object has a rollout.
type Rollout struct {
	Strategy string `json:"strategy,omitempty"`
}

// A Port is an item of a list.
type Port struct {
	Name     string `json:"name"`
	Number   int32  `json:"number"`
	Protocol string `json:"protocol,omitempty"`
}

// DeepCopyObject implements [runtime.Object].
func (w *Widget) DeepCopyObject() runtime.Object {
	c := *w
	w.DeepCopyInto(&c.ObjectMeta)
	c.Spec.Ports, c.Spec.Settings = slices.Clone(w.Spec.Ports), maps.Clone(w.Spec.Settings)
	if w.Spec.Replicas != nil {
		c.Spec.Replicas = new(*w.Spec.Replicas)
	}
	if w.Spec.Memory != nil {
		c.Spec.Memory = new(w.Spec.Memory.DeepCopy())
	}
	return &c
}
