package manifest

import (
	"path"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/engine/dispatch"
)

// maxCrossings bounds the further entries of a change, whose number is a product. Beyond
// it, a write that only differently selected policies refuse can pass for a few seconds.
const maxCrossings = 100

// Served is what one configuration sends requests to.
type Served struct {
	Webhooks []*dispatch.Webhook
	// Pin and Or, the table of the pin's Or, are set while the policy changes.
	Pin dispatch.Pin
	Or  *dispatch.Table
	// Other is the revision that a change goes to or comes from. The stricter failure policy of the two holds.
	Other *dispatch.Table
	// Waiting is a policy that is not loaded. The rights that it lacks can be granted.
	Waiting []*dispatch.Webhook
}

// Mutating returns the mutating configuration, as [Webhooks] describes it.
func (in Install) Mutating(served Served) *registration.MutatingWebhookConfiguration {
	c := &registration.MutatingWebhookConfiguration{}
	c.TypeMeta, c.ObjectMeta = in.configuration("MutatingWebhookConfiguration")
	for _, webhook := range served.Webhooks {
		for _, derived := range webhook.AsStrictAs(served.Other).ChangedByEntries() {
			entry := asMutating(in.entryFor(dispatch.Mutate, webhook, derived, served.Pin, ""))
			entry.ReinvocationPolicy = new(registration.NeverReinvocationPolicy)
			c.Webhooks = append(c.Webhooks, entry)
		}
	}
	for _, entry := range append(in.entries(dispatch.Mutate, served), in.watchdog()) {
		c.Webhooks = append(c.Webhooks, asMutating(entry))
	}
	return c.DeepCopy()
}

// Validating returns the validating configuration, as [Webhooks] describes it.
func (in Install) Validating(served Served) *registration.ValidatingWebhookConfiguration {
	c := &registration.ValidatingWebhookConfiguration{Webhooks: in.entries(dispatch.Validate, served)}
	c.TypeMeta, c.ObjectMeta = in.configuration("ValidatingWebhookConfiguration")
	return c.DeepCopy()
}

// entries ends with those for the requests that both a webhook and one of Or's select. A
// replica cannot see a namespace's labels, so the URL must tell it that both apply.
func (in Install) entries(phase dispatch.Phase, served Served) (all []registration.ValidatingWebhook) {
	policies := [][]*dispatch.Webhook{served.Webhooks, served.Waiting}
	if served.Other != nil {
		policies = append(policies, served.Other.Webhooks())
	}
	ownRights := in.ownRights(policies...)
	add := func(webhook *dispatch.Webhook, pin dispatch.Pin) {
		webhook = webhook.AsStrictAs(served.Other)
		for _, derived := range append(webhook.Entries(phase), webhook.SystemEntries(phase, in.Namespace)...) {
			all = append(all, in.entryFor(phase, webhook, derived, pin, ownRights))
		}
	}
	for _, webhook := range served.Webhooks {
		add(webhook, served.Pin)
	}
	if served.Or == nil {
		return all
	}
	most := len(all) + maxCrossings
	for _, webhook := range served.Webhooks {
		for _, other := range served.Or.Crossing(webhook) {
			if pin := served.Pin; len(all) < most {
				pin.Beside = other.Name
				add(webhook.Within(other), pin)
			}
		}
	}
	return all
}

func (in Install) entryFor(phase dispatch.Phase, webhook *dispatch.Webhook, derived dispatch.Entry, pin dispatch.Pin, ownRights string) registration.ValidatingWebhook {
	name := strings.TrimSuffix(webhook.Name+derived.Suffix+".and."+pin.Beside, ".and.")
	entry := in.entry(name, path.Join("/", pin.Path(), phase.String(), webhook.Name, derived.Path()), webhook, derived)
	entry.MatchConditions = append(entry.MatchConditions, sparingOwn(entry, ownRights)...)
	return entry
}
