package manifest

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/usher/usher/internal/engine/dispatch"
)

// Rights are those that a program asks for, in the whole cluster and in the install's namespace.
type Rights struct{ Cluster, Local []rbacv1.PolicyRule }

// Check refuses a rule that the API server would.
func (r Rights) Check() error {
	all := slices.Concat(r.Cluster, r.Local)
	for i, rule := range all {
		ofResources := len(rule.APIGroups) > 0 && len(rule.Resources) > 0 && len(rule.NonResourceURLs) == 0
		ofURLs := len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) == 0 && len(rule.NonResourceURLs) > 0 && i < len(r.Cluster)
		if len(rule.Verbs) == 0 || !ofResources && !ofURLs {
			return fmt.Errorf(`the right to %q %q needs Verbs, and either APIGroups and Resources or, in the whole cluster, NonResourceURLs; the core group is ""`, rule.Verbs, rule.Resources)
		}
	}
	_, err := toYAML(all)
	return err
}

// inCluster adds the right that follows from the handlers.
func (r Rights) inCluster(webhooks []*dispatch.Webhook) []rbacv1.PolicyRule {
	if dispatch.AsksAccess(webhooks) {
		return append([]rbacv1.PolicyRule{accessReviewRule()}, r.Cluster...)
	}
	return r.Cluster
}

func accessReviewRule() rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"authorization.k8s.io"}, Resources: []string{"subjectaccessreviews"}, Verbs: []string{"create"}}
}

// rulesYAML writes the items of a role's rules.
func rulesYAML(rules []rbacv1.PolicyRule) (indented string) {
	if len(rules) == 0 {
		return ""
	}
	text, _ := toYAML(rules) // Check has tried it
	for line := range strings.Lines(text) {
		indented += "  " + line
	}
	return indented
}
