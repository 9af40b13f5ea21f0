package own

import (
	"context"
	"fmt"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/cluster/kubeapi"
)

// Identify fails until the objects that the replica takes for its own are known to be. A tool that
// renames or moves the manifests leaves the old names in the rights, where they may be another
// install's. Until then the replica takes no round, so it has no certificate and is not ready.
func (o *Objects) Identify(ctx context.Context) error {
	if o.identified {
		return nil
	}
	live, err := o.ReadConfigurations(ctx)
	if err != nil {
		return err
	}
	calling := slices.DeleteFunc(Entries(live), func(e Entry) bool { return !o.IsCalledBy(e.ClientConfig) })
	if !slices.ContainsFunc(calling, func(e Entry) bool { return len(e.ClientConfig.CABundle) > 0 }) {
		if _, err := o.Namespace.Get(ctx); kubeapi.IsForbidden(err) {
			return fmt.Errorf("this replica has no right to its namespace %[1]s, and stays unready; if a tool such as Kustomize moved the install, "+
				"run manifests --namespace %[1]s instead: %w", o.Install.Namespace, err)
		} else if err != nil {
			return err
		}
	}
	if len(calling) == 0 {
		if _, err = o.Deployment.Get(ctx); kubeapi.IsNotFound(err) {
			return fmt.Errorf("there is no Deployment %s in %s, so this replica stays unready; if a tool such as Kustomize renamed the install, "+
				"run manifests --name NAME instead", o.Install.Name, o.Install.Namespace)
		}
	}
	o.identified = err == nil
	return err
}

// IsCalledBy reports whether a webhook leads to the install's Service.
func (o *Objects) IsCalledBy(webhook registration.WebhookClientConfig) bool {
	return webhook.Service != nil && webhook.Service.Namespace == o.Install.Namespace && webhook.Service.Name == o.Install.Name
}
