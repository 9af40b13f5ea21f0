package manifest

import (
	"fmt"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/wellknown"
)

// WatchdogPath is where the API server sends writes to the install's Lease, and the write
// to its Deployment that adds [RegisterAnnotation]. A dry run of the latter asks a server how it is.
const WatchdogPath = "/" + watchdogName

const watchdogName = "watchdog"

func (in Install) watchdog() registration.ValidatingWebhook {
	updatesOf := func(group, resource string) registration.RuleWithOperations {
		return registration.RuleWithOperations{
			Operations: []registration.OperationType{registration.Update},
			Rule:       registration.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: []string{resource}},
		}
	}
	entry := in.baseEntry(watchdogName, WatchdogPath)
	entry.Rules = withScopes([]registration.RuleWithOperations{updatesOf("coordination.k8s.io", "leases"), updatesOf("apps", "deployments")})
	entry.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{wellknown.NamespaceNameLabel: in.Namespace}}
	entry.MatchConditions = []registration.MatchCondition{
		{Name: "own-lease", Expression: fmt.Sprintf("request.name == %q", in.Name)},
		{Name: "own-namespace", Expression: fmt.Sprintf("request.namespace == %q", in.Namespace)},
		{Name: "or-handover", Expression: fmt.Sprintf(
			`request.kind.kind == "Lease" || object.metadata.?annotations[?%[1]q].hasValue() && !oldObject.metadata.?annotations[?%[1]q].hasValue()`, RegisterAnnotation)},
	}
	entry.SideEffects = new(registration.SideEffectClassNoneOnDryRun)
	// The Lease must still be renewed, and in time, when the server is out of reach.
	entry.FailurePolicy = new(registration.Ignore)
	entry.TimeoutSeconds = new(int32(2))
	return entry
}
