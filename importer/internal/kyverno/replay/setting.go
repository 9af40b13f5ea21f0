package replay

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A setting is a request and a cluster, as a test's values describe them.
type setting struct {
	client      apiserver.Client
	operation   target.Operations
	object, old *patch.Document
	stored      []*patch.Document
	// mocked names a variable that the test gives in place of the objects that it comes from.
	mocked string
}

func (t *trial) variables() variables {
	all := variables{}
	maps.Copy(all, t.spec.Values.GlobalValues)
	for _, p := range t.spec.Values.Policies {
		for _, given := range slices.Concat(p.Rules, p.Resources) {
			isRule := slices.ContainsFunc(t.rules, func(r *rule) bool { return r.Name == given.Name })
			if p.Name == t.policy.Object.Name && (isRule || given.Name == t.resource.Name) {
				maps.Copy(all, given.Values)
			}
		}
	}
	return all
}

func (t *trial) setting() (*setting, error) {
	object, err := t.resource.Document()
	if err != nil {
		return nil, err
	}
	s := &setting{object: object, old: object.Clone(), client: apiserver.Client{Namespace: "default", User: cmp.Or(t.user.UserInfo.Username, "someone"), Groups: t.user.UserInfo.Groups}}
	if len(t.spec.APICallResponses)+len(t.spec.GlobalContextEntries) > 0 {
		s.mocked = "apiCallResponses"
	}
	operation, given := "CREATE", t.variables()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value, parseErr := patch.Parse([]byte(given[name]))
		switch path := strings.Split(name, "."); {
		case parseErr != nil:
			return nil, parseErr
		case name == "request.operation":
			operation = value.Text()
		case name == "request.namespace":
			s.client.Namespace = value.Text()
		case name == "request.userInfo.username":
			s.client.User = value.Text()
		case strings.HasPrefix(name, "request.object."):
			err = errors.Join(err, s.object.Set(value, path[2:]...))
		case strings.HasPrefix(name, "request.oldObject."):
			err = errors.Join(err, s.old.Set(value, path[2:]...))
		case len(path) < 3 || !t.storeConfigMap(s, path, value):
			s.mocked = name
		}
	}
	s.operation, _ = target.ParseOperation(cmp.Or(t.Operation, operation))
	return s, errors.Join(err, t.storeCluster(s))
}

// storeConfigMap puts ENTRY.data.KEY into the ConfigMap that the rule's entry of that name reads.
func (t *trial) storeConfigMap(s *setting, path []string, value *patch.Document) bool {
	for _, rule := range t.policy.Object.Peek().Get("spec", "rules").Items() {
		for _, entry := range rule.Get("context").Items() {
			name, namespace := entry.Get("configMap", "name").Text(), cmp.Or(entry.Get("configMap", "namespace").Text(), "default")
			if entry.Get("name").Text() != path[0] || path[1] != "data" || name == "" || strings.Contains(name+namespace, "{{") {
				continue
			}
			i := slices.IndexFunc(s.stored, func(o *patch.Document) bool { return o.Get("metadata", "name").Text() == name })
			if i < 0 {
				i = len(s.stored)
				s.store("v1", "ConfigMap", namespace, name, nil)
			}
			return s.stored[i].Set(cmp.Or(value.Text(), string(value.JSON())), "data", strings.Join(path[2:], ".")) == nil
		}
	}
	return false
}

type members = map[string]any

func (s *setting) store(apiVersion, kind, namespace, name string, more members) {
	metadata := members{"name": name, "namespace": namespace, "labels": more["labels"], "annotations": more["annotations"]}
	text, _ := json.Marshal(members{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "roleRef": more["roleRef"], "subjects": more["subjects"]}) // it is plain data
	object, _ := patch.Parse(text)
	s.stored = append(s.stored, object)
}

// storeCluster adds the test's objects, its Namespaces, and bindings that give the user the test's roles.
func (t *trial) storeCluster(s *setting) error {
	s.store("v1", "Namespace", "", cmp.Or(t.resource.Namespace, s.client.Namespace), nil)
	for _, o := range slices.Concat(t.stored, slices.DeleteFunc(slices.Clone(t.resources), func(o *source.Object) bool { return o.Kind != "CustomResourceDefinition" })) {
		document, err := o.Document()
		if err != nil {
			return err
		}
		s.stored = append(s.stored, document)
	}
	for _, n := range t.spec.Values.NamespaceSelector {
		s.store("v1", "Namespace", "", n.Name, members{"labels": n.Labels})
	}
	for _, n := range t.spec.Values.Namespaces {
		s.store("v1", "Namespace", "", n.Metadata.Name, members{"labels": n.Metadata.Labels, "annotations": n.Metadata.Annotations})
	}
	bind := func(binding, namespace, kind, role string) {
		s.store("rbac.authorization.k8s.io/v1", binding, namespace, role, members{
			"roleRef": members{"kind": kind, "name": role}, "subjects": []members{{"kind": "User", "name": s.client.User}},
		})
	}
	for _, role := range t.user.ClusterRoles {
		bind("ClusterRoleBinding", "", "ClusterRole", role)
	}
	for _, role := range t.user.Roles {
		namespace, name, _ := strings.Cut(role, ":")
		bind("RoleBinding", namespace, "Role", name)
	}
	return nil
}

// subresource returns the target that the test's values give to a resource such as a Scale.
func (t *trial) subresource() (target.Target, bool) {
	for _, s := range t.spec.Values.Subresources {
		if _, name := cut(s.Subresource.Name); s.Subresource.Kind == t.resource.Kind {
			parent := s.ParentResource
			return target.Of(strings.TrimPrefix(parent.Group+"/"+parent.Version, "/"), parent.Kind).Sub(name), true
		}
	}
	return target.Target{}, false
}
