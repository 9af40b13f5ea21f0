package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kubeapi"
)

// ownersInterval is how often the RBAC objects are looked at. Only replacing them loses their owner.
const ownersInterval = 30 * time.Second

// ownedBy returns o's owners with the namespace among them, and whether it was already.
//
// The namespace owns each cluster-scoped object directly. Through a chain of owners, a
// policy on deleting one link would stop the garbage collector when the server is gone.
func ownedBy(namespace, o object) (owners []metav1.OwnerReference, already bool) {
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.Metadata.Name, UID: namespace.Metadata.UID}
	owners = o.Metadata.OwnerReferences
	if slices.ContainsFunc(owners, func(other metav1.OwnerReference) bool { return other.UID == owner.UID }) {
		return owners, true
	}
	return append(slices.Clip(owners), owner), false
}

// adoptRBAC makes the ClusterRole and its binding go when the namespace does.
func (m *Manager) adoptRBAC(ctx context.Context, namespace object) error {
	if time.Now().Before(m.ownersDue) {
		return nil
	}
	for _, ref := range m.clusterRefs("rbac.authorization.k8s.io/v1", "ClusterRole", "ClusterRoleBinding") {
		var live object
		if err := m.api.Get(ctx, ref, &live); err != nil {
			return err
		}
		if owners, already := ownedBy(namespace, live); !already {
			patch := live.ifUnchanged()
			patch.Metadata.OwnerReferences = owners
			if err := m.api.Patch(ctx, ref, patch, nil); err != nil {
				return err
			}
		}
	}
	m.ownersDue = time.Now().Add(ownersInterval)
	return nil
}

func (m *Manager) deploymentRef() kubeapi.Ref {
	return m.namespacedRef("apps/v1", "Deployment", m.install.Name)
}

// isDeleted is true only on the API server's word: no error counts as a deletion.
func (m *Manager) isDeleted(ctx context.Context, ref kubeapi.Ref) (bool, error) {
	var live object
	err := m.api.Get(ctx, ref, &live)
	if kubeapi.IsNotFound(err) {
		return true, nil
	}
	return err == nil && live.Metadata.DeletionTimestamp != nil, err
}

// leaveNamespace removes the configurations without waiting to be stopped: five seconds into
// its deletion a namespace loses its Service and ServiceAccount, perhaps before its Pods.
func (m *Manager) leaveNamespace(ctx context.Context) error {
	// `kubectl delete -f` starts with the namespace, and fails if it then misses an object.
	time.Sleep(time.Second)
	return m.unregister(ctx, m.namespaceRef())
}

func (m *Manager) removeIfUninstalled(ctx context.Context) error {
	for _, ref := range []kubeapi.Ref{m.namespaceRef(), m.deploymentRef()} {
		deleted, err := m.isDeleted(ctx, ref)
		if err != nil {
			return err
		}
		if deleted {
			return m.unregister(ctx, ref)
		}
	}
	return nil
}

func (m *Manager) unregister(ctx context.Context, deleted kubeapi.Ref) error {
	var err error
	for _, ref := range m.configurationRefs() {
		err = errors.Join(err, m.api.Delete(ctx, ref))
	}
	if err == nil {
		m.log.Info("webhooks removed", "deleted", deleted.String())
	}
	return err
}
