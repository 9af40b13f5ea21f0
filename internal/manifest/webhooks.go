package manifest

import (
	"cmp"
	"fmt"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/dispatch"
)

// WatchdogPath is where the API server sends writes to the install's Lease.
const WatchdogPath = "/" + watchdogName

const watchdogName = "watchdog"

// Webhooks returns the configurations that send the API server's requests to
// webhooks. They have no caBundle, and share no memory with the arguments. Of
// in, only Name, Namespace and Certs are read.
//
// A configuration with no entries is returned all the same, so that applying it
// removes those of an earlier policy.
func Webhooks(in Install, webhooks []*dispatch.Webhook) (*registration.MutatingWebhookConfiguration, *registration.ValidatingWebhookConfiguration) {
	mutating := &registration.MutatingWebhookConfiguration{}
	mutating.TypeMeta, mutating.ObjectMeta = in.configuration("MutatingWebhookConfiguration")
	validating := &registration.ValidatingWebhookConfiguration{}
	validating.TypeMeta, validating.ObjectMeta = in.configuration("ValidatingWebhookConfiguration")

	for _, webhook := range webhooks {
		if entry := in.entry(webhook, dispatch.Mutate); len(entry.Rules) > 0 {
			mutating.Webhooks = append(mutating.Webhooks, asMutating(entry))
		}
		if entry := in.entry(webhook, dispatch.Validate); len(entry.Rules) > 0 {
			validating.Webhooks = append(validating.Webhooks, entry)
		}
	}
	if in.Certs == Self {
		mutating.Webhooks = append(mutating.Webhooks, asMutating(in.watchdog()))
	}
	return mutating.DeepCopy(), validating.DeepCopy()
}

func (in Install) configuration(kind string) (metav1.TypeMeta, metav1.ObjectMeta) {
	meta := metav1.ObjectMeta{Name: in.Name, Labels: in.labels()}
	if in.Certs == CertManager {
		meta.Annotations = map[string]string{"cert-manager.io/inject-ca-from": in.Namespace + "/" + in.Name}
	}
	return metav1.TypeMeta{APIVersion: registration.SchemeGroupVersion.String(), Kind: kind}, meta
}

func (in Install) entry(webhook *dispatch.Webhook, phase dispatch.Phase) registration.ValidatingWebhook {
	entry := in.baseEntry(webhook.Name, "/"+phase.String()+"/"+webhook.Name)
	entry.Rules = webhook.Rules(phase)
	entry.FailurePolicy = new(cmp.Or(webhook.FailurePolicy, registration.Fail))
	entry.TimeoutSeconds = new(cmp.Or(webhook.TimeoutSeconds, 10))

	// Whatever the policy selects, a server that is down must not keep its own
	// Pods, the cluster's, or the nodes' heartbeats from being admitted.
	selector := cmp.Or(webhook.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
	selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
		Key:      corev1.LabelMetadataName,
		Operator: metav1.LabelSelectorOpNotIn,
		Values:   []string{in.Namespace, metav1.NamespaceSystem, corev1.NamespaceNodeLease},
	})
	entry.NamespaceSelector = selector
	return entry
}

func (in Install) watchdog() registration.ValidatingWebhook {
	entry := in.baseEntry(watchdogName, WatchdogPath)
	entry.Rules = []registration.RuleWithOperations{{
		Operations: []registration.OperationType{registration.Update},
		Rule: registration.Rule{
			APIGroups:   []string{"coordination.k8s.io"},
			APIVersions: []string{"v1"},
			Resources:   []string{"leases"},
		},
	}}
	entry.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: in.Namespace}}
	entry.MatchConditions = []registration.MatchCondition{{Name: "own-lease", Expression: fmt.Sprintf("request.name == %q", in.Name)}}
	// The Lease must still be renewed, and in time, when the server is out of reach.
	entry.FailurePolicy = new(registration.Ignore)
	entry.TimeoutSeconds = new(int32(2))
	return entry
}

func (in Install) baseEntry(name, path string) registration.ValidatingWebhook {
	return registration.ValidatingWebhook{
		Name: name + "." + in.Name + ".usher.internal",
		ClientConfig: registration.WebhookClientConfig{
			Service: &registration.ServiceReference{Namespace: in.Namespace, Name: in.Name, Path: &path, Port: new(int32(443))},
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
		SideEffects:             entry.SideEffects,
		TimeoutSeconds:          entry.TimeoutSeconds,
		AdmissionReviewVersions: entry.AdmissionReviewVersions,
		MatchConditions:         entry.MatchConditions,
		ReinvocationPolicy:      new(registration.IfNeededReinvocationPolicy),
	}
}
