package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
)

// The writes that bring Usher back must not depend on Usher. A match condition spares them, so
// they pass even with no replica alive.

// anotherServer holds for a new Pod of any install that manages itself, so that two installs that are down do not block
// each other. Anyone can copy the argument. But only such a server's account may patch the configuration of its own name, and no other.
const anotherServer = `request.resource.group == '' && request.resource.resource == 'pods' && request.?subResource.orValue('') == '' && request.operation == 'CREATE' && ` +
	`type(object.spec.containers) == list && size(object.spec.containers) > 0 && '--manage' in object.spec.containers[0].?args.orValue([]) && has(object.spec.serviceAccountName) && ` +
	`[authorizer.serviceAccount(request.namespace, object.spec.serviceAccountName).group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')]` +
	`.all(r, r.name(object.spec.serviceAccountName).check('patch').allowed() && !r.check('patch').allowed())`

// sparingOwn returns the condition for an entry, if it needs one.
func sparingOwn(entry registration.ValidatingWebhook, ownRights string) []registration.MatchCondition {
	covers := func(group string, resources ...string) bool {
		return slices.ContainsFunc(entry.Rules, func(r registration.RuleWithOperations) bool {
			writes := slices.Contains(r.Operations, registration.Create) || group != "" && slices.Contains(r.Operations, registration.Update)
			return writes && (r.APIGroups[0] == group || r.APIGroups[0] == target.Any) &&
				slices.ContainsFunc(r.Resources, func(name string) bool { return name == target.Any || slices.Contains(resources, name) })
		})
	}
	var spared []string
	if *entry.FailurePolicy == registration.Fail && covers("", "pods") {
		spared = append(spared, anotherServer)
	}
	if ownRights != "" && covers(wellknown.RBACGroup, "roles", "rolebindings", "clusterroles", "clusterrolebindings") {
		spared = append(spared, ownRights)
	}
	if spared == nil {
		return nil
	}
	return []registration.MatchCondition{{Name: "usher.internal/not-own", Expression: "!(" + strings.Join(spared, " || ") + ")"}}
}

// ownRights returns an expression that holds for a write that gives the install the rights that
// one of the policies needs, and does nothing else. It is empty if they need none.
func (in Install) ownRights(policies ...[]*dispatch.Webhook) string {
	var writes []string
	for _, webhooks := range policies {
		byNamespace := map[string][]lookup.Right{}
		for _, right := range lookup.Rights(dispatch.NeedsOf(webhooks)) {
			byNamespace[right.Namespace] = append(byNamespace[right.Namespace], right)
		}
		rules := celRules(byNamespace[""]...)
		if dispatch.AsksAccess(webhooks) {
			asks := accessReviewRule()
			rules = strings.TrimPrefix(rules+", "+celRule(asks.APIGroups[0], strconv.Quote(asks.Resources[0]), "", asks.Verbs...), ", ")
		}
		if delete(byNamespace, ""); rules != "" {
			writes = append(writes, in.addsToClusterRole(rules), in.isBinding("ClusterRole", "", in.Name))
		}
		for namespace, rights := range byNamespace {
			writes = append(writes, in.isReadsRole(namespace, rights), in.isBinding("Role", namespace, in.ReadsName()))
		}
	}
	if slices.Sort(writes); writes == nil {
		return ""
	}
	return fmt.Sprintf(`request.resource.group == %q && request.operation in ["CREATE", "UPDATE"] && (%s)`,
		wellknown.RBACGroup, strings.Join(slices.Compact(writes), " || "))
}

// mostRules keeps a role's length from making the condition fail, which under Ignore would skip the call.
const mostRules = 200

func isRole(resource, namespace, name string) string {
	return fmt.Sprintf(`request.resource.resource == %q && request.?namespace.orValue("") == %q && object.metadata.?name.orValue("") == %q`, resource, namespace, name)
}

const hasRules = `has(%[1]s.rules) && %[1]s.rules != null && size(%[1]s.rules) <= %[2]d`

func (in Install) isReadsRole(namespace string, rights []lookup.Right) string {
	adoption := celRule(wellknown.RBACGroup, `"roles", "rolebindings"`, in.ReadsName(), "get", "patch", "delete")
	terms := []string{isRole("roles", namespace, in.ReadsName()), fmt.Sprintf(hasRules, "object", mostRules),
		fmt.Sprintf("object.rules.all(r, r in [%s, %s])", celRules(rights...), adoption)}
	for _, right := range rights {
		terms = append(terms, fmt.Sprintf("[%s].exists(r, r in object.rules)", celRules(right)))
	}
	return strings.Join(terms, " && ")
}

// isBinding holds for the binding of a role to the install's account alone, which has the role's name.
func (in Install) isBinding(kind, namespace, name string) string {
	return fmt.Sprintf(`%s && object.roleRef == {"apiGroup": %q, "kind": %q, "name": %q} && object.?subjects.orValue([]) == [{"kind": "ServiceAccount", "name": %q, "namespace": %q}]`,
		isRole(strings.ToLower(kind)+"bindings", namespace, name), wellknown.RBACGroup, kind, name, in.Name, in.Namespace)
}

// addsToClusterRole also compares the labels, by which a role can be aggregated into everybody's.
func (in Install) addsToClusterRole(rules string) string {
	return strings.Join([]string{
		isRole("clusterroles", "", in.Name), `request.operation == "UPDATE"`, "!has(object.aggregationRule)", "object.metadata.?labels == oldObject.metadata.?labels",
		fmt.Sprintf(hasRules, "object", mostRules), fmt.Sprintf(hasRules, "oldObject", mostRules),
		"size(object.rules) > size(oldObject.rules)", "oldObject.rules.all(r, r in object.rules)",
		fmt.Sprintf("object.rules.all(r, r in oldObject.rules || r in [%s])", rules),
	}, " && ")
}

// celRules writes each right as the manifests grant it, and as the chart does, which always adds get.
func celRules(rights ...lookup.Right) string {
	var rules []string
	for _, right := range rights {
		for _, right.ByName = range slices.Compact([]bool{right.ByName, true}) {
			rules = append(rules, celRule(right.Group, strconv.Quote(right.Resource), right.Name, right.Verbs()...))
		}
	}
	return strings.Join(rules, ", ")
}

func celRule(group, resources, name string, verbs ...string) string {
	names := ""
	if name != "" {
		names = `"resourceNames": [` + strconv.QuoteToASCII(name) + "], "
	}
	return fmt.Sprintf(`{"apiGroups": [%q], "resources": [%s], %s"verbs": ["%s"]}`, group, resources, names, strings.Join(verbs, `", "`))
}
