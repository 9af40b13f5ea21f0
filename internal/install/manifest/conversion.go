package manifest

import (
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/dispatch"
)

// Definitions names the CustomResourceDefinitions of the kinds that are converted.
func Definitions(webhooks []*dispatch.Webhook) (names []string) {
	for _, kind := range dispatch.Conversions(webhooks) {
		names = append(names, kind.Definition())
	}
	return names
}

// conversionRules let the server keep the caBundle of those definitions up to date.
func conversionRules(webhooks []*dispatch.Webhook) []rbacv1.PolicyRule {
	names := Definitions(webhooks)
	if names == nil {
		return nil
	}
	return []rbacv1.PolicyRule{{
		APIGroups: []string{"apiextensions.k8s.io"}, Resources: []string{"customresourcedefinitions"},
		ResourceNames: names, Verbs: []string{"get", "list", "watch", "patch"},
	}}
}

// ConversionAdvice says what a CustomResourceDefinition needs in order to call the install.
// The definition is not among the install's files, since deleting those would delete every object of its kind.
func (in Install) ConversionAdvice(definition string) string {
	advice := []string{
		"the CustomResourceDefinition " + definition + " needs this in its spec:",
		"  conversion:",
		"    strategy: Webhook",
		"    webhook:",
		"      conversionReviewVersions: [v1]",
		"      clientConfig:",
		fmt.Sprintf("        service: {namespace: %s, name: %s, path: %s}", scalar(in.Namespace), scalar(in.Name), conversion.Path),
	}
	switch in.Certs {
	case Self:
		advice = append(advice, "The server adds the caBundle, and keeps it up to date.")
	case CertManager:
		advice = append(advice, fmt.Sprintf("For its caBundle, annotate it with cert-manager.io/inject-ca-from: %s/%s", in.Namespace, in.Name))
	case Static:
		advice = append(advice, fmt.Sprintf("For its caBundle, have its file in the folder when you run %s certs --inject.", in.program()))
	}
	return strings.Join(advice, "\n")
}
