// Package inspect looks at an install from outside, with a user's own rights: which policy is in force, and how it is.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/cluster/kubeapi"
)

// An Install is the namespace and the name of one.
type Install struct{ Namespace, Name string }

func (in Install) String() string { return in.Namespace + "/" + in.Name }

func (in Install) ref(apiVersion, kind, name string) kubeapi.Ref {
	return kubeapi.Ref{APIVersion: apiVersion, Kind: kind, Namespace: in.Namespace, Name: name}
}

// configuration stands for both kinds: a validating one only lacks a field.
type configuration = registration.MutatingWebhookConfiguration

func configurationRefs(name string) []kubeapi.Ref {
	const apiVersion = "admissionregistration.k8s.io/v1"
	return []kubeapi.Ref{
		{APIVersion: apiVersion, Kind: "MutatingWebhookConfiguration", Name: name},
		{APIVersion: apiVersion, Kind: "ValidatingWebhookConfiguration", Name: name},
	}
}

// Find completes what is given of an install, by the cluster's webhook configurations. With no name, that is
// the only one there is. Where they do not tell, as to a user who may not list them, it takes the usual names.
func Find(ctx context.Context, api *kubeapi.Client, given, usual Install) (Install, error) {
	if given.Namespace != "" {
		return given, nil
	}
	found, err := installs(ctx, api)
	if err != nil && !kubeapi.IsForbidden(err) {
		return given, err
	}
	found = slices.DeleteFunc(found, func(in Install) bool { return in.Name != cmp.Or(given.Name, in.Name) })
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return given, fmt.Errorf("the cluster has several installs, %s: pick one with --install", strings.Trim(fmt.Sprint(found), "[]"))
	case given.Name == "" || given.Name == usual.Name:
		return usual, nil
	}
	return Install{given.Name + "-system", given.Name}, nil
}

func installs(ctx context.Context, api *kubeapi.Client) (found []Install, err error) {
	for _, ref := range configurationRefs("") {
		err := api.List(ctx, ref.Collection(), func(item jsontext.Value) error {
			var c configuration
			if err := json.Unmarshal(item, &c); err != nil {
				return err
			}
			for _, entry := range c.Webhooks {
				if service := entry.ClientConfig.Service; service != nil && strings.HasSuffix(entry.Name, "."+c.Name+".usher.internal") {
					if in := (Install{service.Namespace, c.Name}); !slices.Contains(found, in) {
						found = append(found, in)
					}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
