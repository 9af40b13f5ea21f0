package manage

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/install/manifest"
)

// object is what all kinds have in common.
type object struct {
	APIVersion string            `json:"apiVersion,omitzero"`
	Kind       string            `json:"kind,omitzero"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
}

func (o object) exists() bool { return o.Metadata.ResourceVersion != "" }

// ifUnchanged starts a patch that fails if the object was written since it was read.
func (o object) ifUnchanged() object {
	return object{Metadata: metav1.ObjectMeta{ResourceVersion: o.Metadata.ResourceVersion}}
}

// objects are the install's own.
type objects struct {
	// configurations are the mutating one and the validating one, in the order of the phases.
	configurations []*kubeapi.Watched[configuration]
	// secret is nil if the certificates are somebody else's.
	secret      *kubeapi.Watched[secret]
	leaseObject *kubeapi.Watched[leaseObject]
	deployment  *kubeapi.Watched[manifest.Deployment]
	namespace   *kubeapi.Watched[object]
	// owner is the namespace or, if that is shared, the ClusterRole. Only the namespace owns rbac too.
	owner *kubeapi.Watched[object]
	rbac  []*kubeapi.Watched[object]

	watched []anyWatched
}

// anyWatched is a [kubeapi.Watched] of any kind.
type anyWatched interface {
	Run(context.Context)
	Refresh(context.Context) error
}

func (m *Manager) nameObjects(sharedNamespace bool) {
	clusterScoped := func(group, kind string) kubeapi.Ref {
		return kubeapi.Ref{APIVersion: group + ".k8s.io/v1", Kind: kind, Name: m.install.Name}
	}
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		m.configurations = append(m.configurations, watch[configuration](m, clusterScoped("admissionregistration", kind)))
	}
	m.leaseObject = watch[leaseObject](m, m.namespacedRef("coordination.k8s.io/v1", "Lease", m.install.Name))
	m.deployment = watch[manifest.Deployment](m, m.namespacedRef("apps/v1", "Deployment", m.install.Name))
	m.namespace = watch[object](m, kubeapi.Ref{APIVersion: "v1", Kind: "Namespace", Name: m.install.Namespace})
	m.owner = watch[object](m, clusterScoped("rbac.authorization", "ClusterRole"))
	if !sharedNamespace {
		m.rbac = append(m.rbac, m.owner, watch[object](m, clusterScoped("rbac.authorization", "ClusterRoleBinding")))
		m.owner = m.namespace
	}
}

func (o *objects) sharesNamespace() bool { return o.owner != o.namespace }

func (m *Manager) namespacedRef(apiVersion, kind, name string) kubeapi.Ref {
	return kubeapi.Ref{APIVersion: apiVersion, Kind: kind, Namespace: m.install.Namespace, Name: name}
}

// watch adds an object whose changes start a round. It must be called before the Manager is run.
func watch[T any](m *Manager, ref kubeapi.Ref) *kubeapi.Watched[T] {
	watched := kubeapi.NewWatched[T](m.api, ref, m.pace.woken.send)
	m.watched = append(m.watched, watched)
	return watched
}

func (m *Manager) refresh(ctx context.Context) {
	all := slices.Clip(m.watched)
	if f := m.follower; f.following.Load() {
		all = append(all, f.configMap, f.state)
	}
	refresh(ctx, all...)
}

// refresh reads the objects again. One that cannot be read fails when it is used.
func refresh(ctx context.Context, objects ...anyWatched) {
	var all sync.WaitGroup
	for _, object := range objects {
		all.Go(func() { _ = object.Refresh(ctx) })
	}
	all.Wait()
}

// getOrCreate creates a missing object blank. Replicas that race to create it agree,
// as it says nothing; then they fill it by compare-and-swap.
func getOrCreate[T any](ctx context.Context, m *Manager, watched *kubeapi.Watched[T], fill func(blank object) T) (T, error) {
	live, err := watched.Get(ctx)
	if !kubeapi.IsNotFound(err) {
		return live, err
	}
	blank := object{watched.APIVersion, watched.Kind, metav1.ObjectMeta{Name: watched.Name, Labels: m.labels}}
	if watched.Namespace == "" || m.sharesNamespace() {
		// Owned from the start, it is collected even if this races with an uninstall.
		owner, err := m.owner.Get(ctx)
		if err != nil {
			return live, err
		}
		blank.Metadata.OwnerReferences, _ = m.ownersOf(blank, owner)
	}
	return watched.Create(ctx, fill(blank))
}
