package manifest

import (
	"cmp"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/engine/dispatch"
)

// Webhooks returns the configurations that send the API server's requests to
// webhooks. They have no caBundle, and share no memory with the arguments. Of
// in, only Name, Namespace, Certs and Excluded are read.
//
// A configuration with no entries is returned all the same, so that applying it
// removes those of an earlier policy.
func Webhooks(in Install, webhooks []*dispatch.Webhook) (*registration.MutatingWebhookConfiguration, *registration.ValidatingWebhookConfiguration) {
	return in.Mutating(Served{Webhooks: webhooks}), in.Validating(Served{Webhooks: webhooks})
}

func (in Install) configuration(kind string) (metav1.TypeMeta, metav1.ObjectMeta) {
	// Without the annotation, AKS takes over each namespaceSelector, and exempts namespaces by a label that tenants may set.
	meta := metav1.ObjectMeta{Name: in.Name, Labels: in.labels(), Annotations: map[string]string{"admissions.enforcer/disabled": "true"}}
	if in.Certs == CertManager {
		meta.Annotations["cert-manager.io/inject-ca-from"] = in.Namespace + "/" + in.Name
	}
	return metav1.TypeMeta{APIVersion: registration.SchemeGroupVersion.String(), Kind: kind}, meta
}

func (in Install) entry(name, urlPath string, webhook *dispatch.Webhook, derived dispatch.Entry) registration.ValidatingWebhook {
	entry := in.baseEntry(name, urlPath)
	entry.Rules, entry.ObjectSelector = withScopes(derived.Rules), derived.ObjectSelector
	for _, condition := range derived.Conditions {
		entry.MatchConditions = append(entry.MatchConditions, registration.MatchCondition{Name: condition.Name, Expression: condition.Expression})
	}
	if entry.FailurePolicy = new(registration.Fail); derived.FailsOpen {
		entry.FailurePolicy = new(registration.Ignore)
	}
	if webhook.SideEffects {
		entry.SideEffects = new(registration.SideEffectClassNoneOnDryRun)
	}
	entry.TimeoutSeconds = new(cmp.Or(webhook.TimeoutSeconds, 10))
	entry.NamespaceSelector = webhook.RegisteredSelector(in.Namespace)
	if derived.System {
		entry.NamespaceSelector = webhook.SystemSelector(in.Namespace)
	}
	in.Excluded.LeaveOutOf(entry.NamespaceSelector)
	return entry
}

// withScopes spells out the default. Rules are one value to a server-side apply, so without
// it they would differ from what is stored, and conflict with whoever stored them.
func withScopes(rules []registration.RuleWithOperations) []registration.RuleWithOperations {
	for i := range rules {
		rules[i].Scope = cmp.Or(rules[i].Scope, new(registration.AllScopes))
	}
	return rules
}

func (in Install) baseEntry(name, urlPath string) registration.ValidatingWebhook {
	return registration.ValidatingWebhook{
		Name: name + "." + in.Name + ".usher.internal",
		ClientConfig: registration.WebhookClientConfig{
			Service: &registration.ServiceReference{Namespace: in.Namespace, Name: in.Name, Path: &urlPath, Port: new(int32(443))},
		},
		MatchPolicy:             new(registration.Equivalent),
		SideEffects:             new(registration.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}
}

// asMutating converts between the two entry types, which differ in one field.
func asMutating(entry registration.ValidatingWebhook) registration.MutatingWebhook {
	return registration.MutatingWebhook{
		Name:                    entry.Name,
		ClientConfig:            entry.ClientConfig,
		Rules:                   entry.Rules,
		FailurePolicy:           entry.FailurePolicy,
		MatchPolicy:             entry.MatchPolicy,
		NamespaceSelector:       entry.NamespaceSelector,
		ObjectSelector:          entry.ObjectSelector,
		SideEffects:             entry.SideEffects,
		TimeoutSeconds:          entry.TimeoutSeconds,
		AdmissionReviewVersions: entry.AdmissionReviewVersions,
		MatchConditions:         entry.MatchConditions,
		ReinvocationPolicy:      new(registration.IfNeededReinvocationPolicy),
	}
}
