package cel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/cel"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/importtest"
	"github.com/usher/usher/importer/internal/source"
)

// on is the matchConstraints for a resource, such as apps/v1/deployments.
func on(resource, operations string) string {
	parts := strings.SplitN(resource, "/", 3)
	return fmt.Sprintf("matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [%q], resources: [%q], operations: [%s]}]}", parts[0], parts[1], parts[2], operations)
}

func onPods(operations string) string { return on("/v1/pods", operations) }

// bound is a ValidatingAdmissionPolicy with a binding that denies, unless its further keys say otherwise.
func bound(name, spec, binding string) string {
	if !strings.Contains(binding, "validationActions") {
		binding = "validationActions: [Deny], " + binding
	}
	return fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {%[2]s}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, %[3]s}}
`, name, spec, binding)
}

func validating(expression string) string {
	return fmt.Sprintf("validations: [{expression: %q}]", expression)
}

func converted(t *testing.T, documents string) string {
	t.Helper()
	return importtest.Text(t, importtest.Convert(t, documents, cel.Source))
}

// refusal is that of the first policy, of which nothing may be written.
func refusal(t *testing.T, documents string) *source.Refusal {
	t.Helper()
	p := importtest.Convert(t, documents, cel.Source)[0]
	require.Equal(t, convert.None, p.Outcome(), "%s", p.Text)
	return p.Rules[0].Refusal
}
