package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Kinds are those that [Roles] keeps.
func Kinds() []string { return []string{"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"} }

// Roles is an [Authorizer] that answers as RBAC does, from the roles and bindings that were
// handed to it. Once it is filled, many goroutines can ask it.
type Roles map[key]object

type key struct{ kind, namespace, name string }

// An object is a role or a binding.
type object struct {
	Metadata struct {
		Labels labels.Set `json:"labels"`
	} `json:"metadata"`
	Rules       []rbacv1.PolicyRule    `json:"rules"`
	Aggregation rbacv1.AggregationRule `json:"aggregationRule"`
	Subjects    []rbacv1.Subject       `json:"subjects"`
	RoleRef     rbacv1.RoleRef         `json:"roleRef"`
}

// Add takes note of a role or a binding, and passes over any other kind.
func (r Roles) Add(kind target.Target, namespace string, document *patch.Document) error {
	if kind.Group != rbacv1.GroupName || !slices.Contains(Kinds(), kind.Kind) {
		return nil
	}
	var o object
	if err := json.Unmarshal(document.JSON(), &o); err != nil {
		return fmt.Errorf("it is no %s: %w", kind.Kind, err)
	}
	r[keyOf(kind.Kind, namespace, document.Get("metadata", "name").Text())] = o
	return nil
}

func keyOf(kind, namespace, name string) key {
	if strings.HasPrefix(kind, "Cluster") {
		namespace = ""
	}
	return key{strings.Clone(kind), strings.Clone(namespace), strings.Clone(name)}
}

// Allows implements [Authorizer]. It has no answer if that depends on a role which it lacks,
// since every cluster has some of its own, such as view and edit.
func (r Roles) Allows(_ context.Context, q Question) (bool, error) {
	if slices.Contains(q.Groups, "system:masters") {
		return true, nil
	}
	var lacked []string
	for at, binding := range r {
		applies := at.namespace == "" || at.namespace == q.ResourceAttributes.Namespace
		if !applies || !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return isAsker(s, at.namespace, q) }) {
			continue
		}
		role := keyOf(binding.RoleRef.Kind, at.namespace, binding.RoleRef.Name)
		if _, known := r[role]; !known {
			lacked = append(lacked, fmt.Sprintf("the %s %q, to which the %s %q refers, is not among the objects", role.kind, role.name, at.kind, at.name))
		} else if r.grants(role, q.ResourceAttributes, map[key]bool{}) {
			return true, nil
		}
	}
	if lacked != nil {
		return false, errors.New(slices.Min(lacked))
	}
	return false, nil
}

func isAsker(s rbacv1.Subject, namespace string, q Question) bool {
	switch s.Kind {
	case rbacv1.UserKind:
		return s.Name == q.User
	case rbacv1.GroupKind:
		return slices.Contains(q.Groups, s.Name)
	}
	if s.Namespace != "" {
		namespace = s.Namespace
	}
	return s.Kind == rbacv1.ServiceAccountKind && q.User == "system:serviceaccount:"+namespace+":"+s.Name
}

// grants also does the work of the controller that fills in an aggregated ClusterRole.
func (r Roles) grants(role key, asked *authorizationv1.ResourceAttributes, seen map[key]bool) bool {
	seen[role] = true
	for _, terms := range r[role].Aggregation.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&terms)
		for part, o := range r {
			if err == nil && part.kind == "ClusterRole" && !seen[part] && selector.Matches(o.Metadata.Labels) && r.grants(part, asked, seen) {
				return true
			}
		}
	}
	return slices.ContainsFunc(r[role].Rules, func(rule rbacv1.PolicyRule) bool { return covers(rule, asked) })
}

func covers(rule rbacv1.PolicyRule, asked *authorizationv1.ResourceAttributes) bool {
	has := func(list []string, word string) bool {
		return slices.Contains(list, word) || slices.Contains(list, "*")
	}
	resource := has(rule.Resources, asked.Resource)
	if asked.Subresource != "" {
		resource = has(rule.Resources, asked.Resource+"/"+asked.Subresource) || has(rule.Resources, "*/"+asked.Subresource)
	}
	return resource && has(rule.Verbs, asked.Verb) && has(rule.APIGroups, asked.Group) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, asked.Name))
}
