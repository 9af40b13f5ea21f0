package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
)

// ReadsName is the name of the Role and RoleBinding in each of the [ReadNamespaces].
func (in Install) ReadsName() string { return in.Name + "-reads" }

// ReadNamespaces lists the namespaces in which the webhooks need rights that they need nowhere else.
func ReadNamespaces(webhooks []*dispatch.Webhook) []string {
	var namespaces []string
	for _, right := range lookup.Rights(dispatch.NeedsOf(webhooks)) {
		if right.Namespace != "" {
			namespaces = append(namespaces, right.Namespace)
		}
	}
	return slices.Compact(namespaces)
}

// readRules returns a role's rules for what is read in a namespace, or in all if it is empty.
func readRules(webhooks []*dispatch.Webhook, namespace string) string {
	var rules strings.Builder
	for _, right := range lookup.Rights(dispatch.NeedsOf(webhooks)) {
		if right.Namespace == namespace {
			rules.WriteString("  - " + right.Rule() + "\n")
		}
	}
	return rules.String()
}

// ownerRules returns a role's rules for the owners that mutations read, a group in each.
func ownerRules(webhooks []*dispatch.Webhook) string {
	resources := map[string][]string{}
	for _, kind := range dispatch.OwnersRead(webhooks) {
		resources[kind.Group] = append(resources[kind.Group], kind.Resource)
	}
	var rules strings.Builder
	for _, group := range slices.Sorted(maps.Keys(resources)) {
		slices.Sort(resources[group])
		fmt.Fprintf(&rules, "  - {apiGroups: ['%s'], resources: ['%s'], verbs: [get]}\n", group, strings.Join(resources[group], "', '"))
	}
	return rules.String()
}

const readRole = `apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ${role}
  namespace: ${readNamespace}
  labels:
    app.kubernetes.io/name: ${name}
rules:
${rules}
#if managed
  # Makes the install's namespace the owner of this role and its binding.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    resourceNames: [${role}]
    verbs: [get, patch, delete]
#end
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ${role}
  namespace: ${readNamespace}
  labels:
    app.kubernetes.io/name: ${name}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ${role}}
subjects:
  - {kind: ServiceAccount, name: ${name}, namespace: ${namespace}}
`

func (in Install) readRoles(webhooks []*dispatch.Webhook) string {
	var roles []string
	for _, namespace := range ReadNamespaces(webhooks) {
		roles = append(roles, render(readRole, map[string]bool{"managed": in.managed()}, map[string]string{
			"name": scalar(in.Name), "namespace": scalar(in.Namespace),
			"role": in.ReadsName(), "readNamespace": scalar(namespace), "rules": readRules(webhooks, namespace),
		}))
	}
	return strings.Join(roles, "---\n")
}
