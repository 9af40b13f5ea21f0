package kyverno

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/internal/kube/target"
)

const rbac = "rbac.authorization.k8s.io/v1"

// hasRole asks the bindings, as Kyverno does. A RoleBinding gives its ClusterRole only in its own namespace.
func (r *rule) hasRole(f filter, kind target.Target) model.Condition {
	holds := model.Truth(true)
	if len(f.roles) > 0 {
		var alternatives []model.Condition
		for _, role := range f.roles {
			namespace, name, _ := strings.Cut(role, ":")
			alternatives = append(alternatives, r.isBound("RoleBinding", namespace, "Role", name))
		}
		holds = model.Any(alternatives...)
	}
	if len(f.clusterRoles) == 0 {
		return holds
	}
	bound := r.isBound("ClusterRoleBinding", "", "ClusterRole", f.clusterRoles...)
	if cluster, _ := r.in.Kinds.ClusterScoped(kind); !cluster || kind.Is("", "Namespace") {
		bound = model.Any(bound, r.isBound("RoleBinding", "", "ClusterRole", f.clusterRoles...))
	}
	return model.All(holds, bound)
}

func (r *rule) isBound(binding, namespace, roleKind string, roles ...string) model.Condition {
	l := model.Lookup{As: strings.ToLower(binding) + "s", Kind: target.Of(rbac, binding), Namespace: namespace}
	if namespace != "" {
		l.As += "-in-" + namespace
	}
	if !slices.ContainsFunc(r.bindings, func(known model.Lookup) bool { return known.As == l.As }) {
		r.bindings = append(r.bindings, l)
	}
	return model.Some(model.Found(l.As), func(found model.Path) model.Condition {
		return model.All(
			model.OneOf(found.Field("roleRef", "name"), model.Texts(roles...)...),
			model.Equals(found.Field("roleRef", "kind"), model.Text(roleKind)),
			model.Some(found.Field("subjects"), func(subject model.Path) model.Condition { return isRequester(subject, found, binding == "RoleBinding") }))
	})
}

// isRequester is for a subject of a binding. In a RoleBinding, a ServiceAccount with no namespace has the binding's.
func isRequester(subject, binding model.Path, namespaced bool) model.Condition {
	user := model.Request("userInfo", "username")
	part := func(group string) model.Value {
		return model.From(user).Replace("^(?:"+expr.ServiceAccountPrefix+"([^:]*):(.*)|.*)$", group).Value()
	}
	is := func(kind string) model.Condition { return model.Equals(subject.Field("kind"), model.Text(kind)) }
	name, namespace := subject.Field("name"), subject.Field("namespace")
	return model.Any(
		model.All(is("User"), model.Equals(name, model.Ref(user))),
		model.All(is("Group"), model.OneOf(name, model.Ref(model.Request("userInfo", "groups").Items()))),
		model.All(is("ServiceAccount"), model.Equals(name, part("$2")), model.Any(
			model.Equals(namespace, part("$1")),
			model.All(model.Truth(namespaced), model.Absent(namespace), model.Equals(binding.Field("metadata", "namespace"), part("$1"))))))
}
