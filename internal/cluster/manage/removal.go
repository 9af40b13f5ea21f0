package manage

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
)

// uninstallTime is what a tool is given to delete the rest of an install, once it has begun.
const uninstallTime = 2 * time.Second

// ownersInterval is how often the roles in other namespaces are read, which are not watched. Only replacing them loses their owner.
const ownersInterval = 30 * time.Second

// ownersOf returns o's owners with the install's owner among them, and whether it was already.
//
// That one owns each cluster-scoped object directly. Through a chain of owners, a
// policy on deleting one link would stop the garbage collector when the server is gone.
func (m *Manager) ownersOf(o, owner object) (owners []metav1.OwnerReference, already bool) {
	own := metav1.OwnerReference{APIVersion: m.owner.APIVersion, Kind: m.owner.Kind, Name: m.owner.Name, UID: owner.Metadata.UID}
	owners = o.Metadata.OwnerReferences
	if slices.ContainsFunc(owners, func(other metav1.OwnerReference) bool { return other.UID == own.UID }) {
		return owners, true
	}
	return append(slices.Clip(owners), own), false
}

// adoptRBAC makes the roles and bindings that are outside the namespace go with it.
func (m *Manager) adoptRBAC(ctx context.Context, namespace object) error {
	for _, watched := range m.rbac {
		if err := m.adopt(ctx, watched, namespace); err != nil {
			return err
		}
	}
	table := m.follower.policy.Table()
	if time.Now().Before(m.ownersDue) || table == nil || m.sharesNamespace() {
		return nil
	}
	for _, elsewhere := range manifest.ReadNamespaces(table.Webhooks()) {
		for _, kind := range []string{"Role", "RoleBinding"} {
			ref := kubeapi.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: kind, Namespace: elsewhere, Name: m.install.ReadsName()}
			// The right to look up may have been given in another way.
			err := m.adopt(ctx, kubeapi.NewWatched[object](m.api, ref, nil), namespace)
			if err != nil && !kubeapi.IsNotFound(err) && !kubeapi.IsForbidden(err) {
				return err
			}
		}
	}
	m.ownersDue = time.Now().Add(ownersInterval)
	return nil
}

func (m *Manager) adopt(ctx context.Context, watched *kubeapi.Watched[object], namespace object) error {
	live, err := watched.Get(ctx)
	if owners, already := m.ownersOf(live, namespace); err == nil && !already {
		patch := live.ifUnchanged()
		patch.Metadata.OwnerReferences = owners
		_, err = watched.Patch(ctx, patch)
	}
	return err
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

// noteDeletions puts off the creation of a configuration that has just been deleted, if this may be
// Helm's uninstall. That takes the configurations first, and a rule that came back could block the rest.
func (m *Manager) noteDeletions(live []configuration) {
	existing := len(slices.DeleteFunc(slices.Clone(live), func(c configuration) bool { return !c.exists() }))
	if m.sharesNamespace() && existing < m.existing {
		m.creationDue = time.Now().Add(uninstallTime)
	}
	m.existing = existing
}

// leave removes the configurations without waiting to be stopped: five seconds into
// its deletion a namespace loses its Service and ServiceAccount, perhaps before its Pods.
func (m *Manager) leave(ctx context.Context) error {
	// `kubectl delete -f` starts with the namespace, and fails if it then misses an object.
	time.Sleep(uninstallTime)
	return m.unregister(ctx, m.namespace.Ref)
}

func (m *Manager) removeIfUninstalled(ctx context.Context) error {
	if err := m.identify(ctx); err != nil {
		return err
	}
	for _, ref := range []kubeapi.Ref{m.namespace.Ref, m.deployment.Ref} {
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
	// A check that outlives the mutation that it counts on refuses good writes.
	err := m.api.Delete(ctx, m.configurations[dispatch.Validate].Ref)
	time.Sleep(mutationsFirst)
	err = errors.Join(err, m.api.Delete(ctx, m.configurations[dispatch.Mutate].Ref))
	if err == nil {
		m.log.Info("webhooks removed", "deleted", deleted.String())
	}
	return err
}
