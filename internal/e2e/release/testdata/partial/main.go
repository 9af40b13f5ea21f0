// Command partial edits lists through types that lack most of their items' fields.
package main

import (
	"context"
	"strings"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

type rule struct {
	Host string `json:"host"`
}

type ingress struct {
	Spec struct {
		Rules []rule `json:"rules"`
	} `json:"spec"`
}

type mount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
}

type pod struct {
	Spec struct {
		Containers []struct {
			VolumeMounts []mount `json:"volumeMounts"`
		} `json:"containers"`
	} `json:"spec"`
}

// A split has the same backends twice: bare, and with a field that carries the rest.
type split struct {
	Bare []struct {
		Weight int `json:"weight"`
	} `json:"bare,omitempty"`
	Whole []struct {
		Weight int            `json:"weight"`
		Rest   map[string]any `json:",embed"`
	} `json:"whole,omitempty"`
}

type step struct {
	Index int `json:"index"`
}

type planV1 struct {
	Steps   []step `json:"steps,omitempty"`
	Enabled bool   `json:"enabled"`
}

// A planV2 counts its steps from 1, and is enabled unless it says otherwise.
type planV2 struct {
	Steps   []step `json:"steps,omitempty"`
	Enabled *bool  `json:"enabled,omitempty"`
}

func main() {
	mux := admission.NewMux()
	admission.Mutate(mux, "hosts", completeHosts, "CREATE Ingress")
	admission.MutatePods(mux, "mounts", moveMounts, "CREATE Pod")
	admission.Mutate(mux, "go-green", goGreen, "CREATE partial.example.com/v1/Split(splits)")
	admission.Convert(mux, "partial.example.com/Plan(plans)", "v1", "v2",
		func(from *planV1, to *planV2) error {
			to.Steps, to.Enabled = shifted(from.Steps, 1), &from.Enabled
			return nil
		},
		func(from *planV2, to *planV1) error {
			to.Steps, to.Enabled = shifted(from.Steps, -1), from.Enabled == nil || *from.Enabled
			return nil
		})
	cli.Main(mux, cli.NamespaceSelector("partial=on"))
}

func completeHosts(_ context.Context, r *admission.Request[ingress]) error {
	if rules := r.Object.Spec.Rules; !strings.Contains(rules[0].Host, ".") {
		rules[0].Host += ".example.com"
		r.Object.Spec.Rules = append(rules, rule{Host: "status.example.com"})
	}
	return nil
}

func moveMounts(_ context.Context, r *admission.Request[pod]) error {
	if c := &r.Object.Spec.Containers[0]; len(c.VolumeMounts) == 2 {
		for i := range c.VolumeMounts {
			c.VolumeMounts[i].MountPath = "/mnt" + c.VolumeMounts[i].MountPath
		}
		c.VolumeMounts = append(c.VolumeMounts, mount{Name: "data", MountPath: "/mnt/all"})
	}
	return nil
}

func goGreen(_ context.Context, r *admission.Request[split]) error {
	for i := range r.Object.Bare {
		r.Object.Bare[i].Weight = 100 * i
	}
	for i := range r.Object.Whole {
		r.Object.Whole[i].Weight = 100 * i
	}
	return nil
}

func shifted(steps []step, by int) []step {
	for i := range steps {
		steps[i].Index += by
	}
	return steps
}
