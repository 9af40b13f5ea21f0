package cluster

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kubeapi"
)

// object is what all kinds have in common.
type object struct {
	APIVersion string            `json:"apiVersion,omitzero"`
	Kind       string            `json:"kind,omitzero"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
}

func (o object) exists() bool { return o.Metadata.ResourceVersion != "" }

// blank is what to create when an object is missing. Replicas that race to
// create it agree, as it says nothing; then they fill it by compare-and-swap.
func (m *Manager) blank(ref kubeapi.Ref) object {
	return object{ref.APIVersion, ref.Kind, metav1.ObjectMeta{Name: ref.Name, Labels: m.labels}}
}

// ifUnchanged starts a patch that fails if the object was written since it was read.
func (o object) ifUnchanged() object {
	return object{Metadata: metav1.ObjectMeta{ResourceVersion: o.Metadata.ResourceVersion}}
}

func (m *Manager) namespaceRef() kubeapi.Ref {
	return kubeapi.Ref{APIVersion: "v1", Kind: "Namespace", Name: m.install.Namespace}
}

func (m *Manager) namespacedRef(apiVersion, kind, name string) kubeapi.Ref {
	return kubeapi.Ref{APIVersion: apiVersion, Kind: kind, Namespace: m.install.Namespace, Name: name}
}

func (m *Manager) clusterRefs(apiVersion string, kinds ...string) []kubeapi.Ref {
	var refs []kubeapi.Ref
	for _, kind := range kinds {
		refs = append(refs, kubeapi.Ref{APIVersion: apiVersion, Kind: kind, Name: m.install.Name})
	}
	return refs
}
