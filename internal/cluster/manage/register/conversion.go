package register

import (
	"context"
	"errors"
	"slices"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/round"
	"github.com/usher/usher/internal/engine/conversion"
)

// definition is what is read of a CustomResourceDefinition.
type definition struct {
	own.Object
	Spec struct {
		Conversion conversionSpec `json:"conversion"`
	} `json:"spec"`
}

type conversionSpec struct {
	Strategy string `json:"strategy"`
	Webhook  struct {
		Versions     []string                         `json:"conversionReviewVersions"`
		ClientConfig registration.WebhookClientConfig `json:"clientConfig"`
	} `json:"webhook"`
}

const webhookStrategy = "Webhook"

// A converted is the definition of a kind that the program converts.
type converted struct {
	watched *kubeapi.Watched[definition]
	// known is the last reading that worked.
	known definition
	// obstacle is what was last logged as keeping the server from writing it.
	obstacle string
}

// read leaves a missing definition empty.
func (c *converted) read(ctx context.Context) error {
	live, err := c.watched.Get(ctx)
	if err = kubeapi.UnlessNotFound(err); err == nil {
		c.known = live
	}
	return err
}

// ConversionBundles returns the caBundle of each definition that calls the install.
func (r *Registrar) ConversionBundles(ctx context.Context) (bundles [][]byte) {
	for _, c := range r.definitions {
		_ = c.read(ctx) // the holder of the Lease reports it
		if webhook := c.known.Spec.Conversion.Webhook.ClientConfig; r.IsCalledBy(webhook) {
			bundles = append(bundles, webhook.CABundle)
		}
	}
	return bundles
}

// RegisterConversions keeps each definition calling the install, with the bundle.
func (r *Registrar) RegisterConversions(ctx context.Context) (err error) {
	for _, c := range r.definitions {
		err = errors.Join(err, kubeapi.UnlessConflict(r.registerConversion(ctx, c)))
	}
	return err
}

func (r *Registrar) registerConversion(ctx context.Context, c *converted) error {
	if err := c.read(ctx); err != nil {
		return err
	}
	live, obstacle := c.known.Spec.Conversion, ""
	switch {
	case !c.known.Exists():
		obstacle = "it is not installed"
	case r.IsCalledBy(live.Webhook.ClientConfig):
	case live.Strategy == webhookStrategy:
		obstacle = "it names another webhook; to move its conversions here, change spec.conversion as the manifests command says"
	case !r.reachable(time.Now()):
		return nil // as for a new entry
	}
	if obstacle != "" && obstacle != c.obstacle {
		r.Log.Warn("cannot convert for a CustomResourceDefinition", "name", c.watched.Name, "reason", obstacle)
	}
	if c.obstacle = obstacle; obstacle != "" {
		return nil
	}

	patch := definition{Object: c.known.IfUnchanged()}
	wanted := &patch.Spec.Conversion
	wanted.Strategy, wanted.Webhook.Versions = webhookStrategy, []string{"v1"}
	// A list that leads to v1 anyway is left as it is, or every apply of the definition would be undone.
	if first := slices.IndexFunc(live.Webhook.Versions, func(v string) bool { return v == "v1" || v == "v1beta1" }); first >= 0 && live.Webhook.Versions[first] == "v1" {
		wanted.Webhook.Versions = live.Webhook.Versions
	}
	wanted.Webhook.ClientConfig = registration.WebhookClientConfig{
		Service:  &registration.ServiceReference{Namespace: r.Install.Namespace, Name: r.Install.Name, Path: new(conversion.Path), Port: new(int32(443))},
		CABundle: r.bundle(),
	}
	switch {
	case equality.Semantic.DeepEqual(live, *wanted):
		return nil
	case !r.Round.Confirmed:
		return round.ErrUnconfirmed
	}
	_, err := c.watched.Patch(ctx, patch)
	if err == nil {
		r.Log.Info("conversion registered", "definition", c.watched.Name)
	}
	return err
}
