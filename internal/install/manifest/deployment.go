package manifest

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Deployment is the little that is read of an install's.
type Deployment struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Replicas int `json:"replicas"`
		Template struct {
			Spec struct {
				Containers []container `json:"containers"`
				Volumes    []volume    `json:"volumes"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type container struct {
	Args         []string `json:"args"`
	VolumeMounts []struct {
		Name      string `json:"name"`
		MountPath string `json:"mountPath"`
		SubPath   string `json:"subPath"`
	} `json:"volumeMounts"`
}

// hasFlag takes a built-in flag without its dashes.
func (c container) hasFlag(flag string) bool {
	return slices.Contains(c.Args, "--"+flag) || slices.Contains(c.Args, "--"+FlagPrefix+flag)
}

type volume struct {
	Name      string `json:"name"`
	ConfigMap *struct {
		Name  string     `json:"name"`
		Items []struct{} `json:"items"`
	} `json:"configMap"`
}

// Managed reports whether the server has --manage.
func (d Deployment) Managed() bool {
	return slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(c container) bool { return c.hasFlag("manage") })
}

// PolicyConfigMap names the ConfigMap whose whole volume is a container's --policy, if there is one.
func (d Deployment) PolicyConfigMap() string {
	pod := d.Spec.Template.Spec
	for _, volume := range pod.Volumes {
		if volume.ConfigMap == nil || len(volume.ConfigMap.Items) > 0 {
			continue
		}
		for _, c := range pod.Containers {
			for _, mount := range c.VolumeMounts {
				if mount.Name == volume.Name && mount.SubPath == "" && c.hasFlag("policy="+mount.MountPath) {
					return volume.ConfigMap.Name
				}
			}
		}
	}
	return ""
}
