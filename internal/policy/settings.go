package policy

import (
	"reflect"
	"strconv"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/yamlform"
)

// readWebhook reads the keys that go into a policy's webhook entries.
func readWebhook(v yamlform.Value) *dispatch.Webhook {
	w := dispatch.NewWebhook(dispatch.DefaultWebhook)
	if name := v.Get("name"); name.Exists() {
		w.Name = name.Text()
		if len(validation.IsDNS1123Label(w.Name)) > 0 {
			name.Fail("a policy's name goes into URLs and webhook names: use at most 63 lower-case letters, digits and dashes")
		} else if w.Name == "watchdog" {
			name.Fail("the name watchdog is that of the server's own webhook entry: choose another")
		}
	}
	if v.Get("failurePolicy").Choice(0, "Fail", "Ignore") == 1 {
		w.FailurePolicy = admissionregistrationv1.Ignore
	}
	if timeout := v.Get("timeoutSeconds"); timeout.Exists() {
		seconds, err := strconv.ParseInt(timeout.Text(), 10, 32)
		if err != nil || seconds < 1 || seconds > dispatch.MaxTimeoutSeconds {
			timeout.Fail("timeoutSeconds must be a whole number from 1 to %d", dispatch.MaxTimeoutSeconds)
		}
		w.TimeoutSeconds = int32(seconds)
	}
	w.NamespaceSelector = readSelector(v.Get("namespaceSelector").OrAbsent())
	return w
}

// readSelector returns nil for a selector that selects everything.
func readSelector(v yamlform.Value) *metav1.LabelSelector {
	v.Keys("matchLabels", "matchExpressions")
	var selector metav1.LabelSelector
	for key, value := range v.Get("matchLabels").Entries() {
		if selector.MatchLabels == nil {
			selector.MatchLabels = map[string]string{}
		}
		selector.MatchLabels[key] = value.Text()
	}
	operators := []string{"In", "NotIn", "Exists", "DoesNotExist"}
	for _, e := range v.Get("matchExpressions").Items() {
		e.Keys("key", "operator", "values")
		term := metav1.LabelSelectorRequirement{
			Key:      e.Get("key").Required().Text(),
			Operator: metav1.LabelSelectorOperator(operators[e.Get("operator").Required().Choice(0, operators...)]),
		}
		for _, value := range e.Get("values").Items() {
			term.Values = append(term.Values, value.Text())
		}
		selector.MatchExpressions = append(selector.MatchExpressions, term)
	}
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return nil
	}
	if _, err := metav1.LabelSelectorAsSelector(&selector); err != nil {
		v.Fail("the API server would refuse this namespaceSelector: %v", err)
	}
	return &selector
}

func sameSettings(a, b *dispatch.Webhook) bool {
	return a.FailurePolicy == b.FailurePolicy && a.TimeoutSeconds == b.TimeoutSeconds && reflect.DeepEqual(a.NamespaceSelector, b.NamespaceSelector)
}
