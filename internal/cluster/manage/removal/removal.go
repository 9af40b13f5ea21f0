// Package removal sees to it that an uninstall leaves nothing behind, whether or not a replica is alive.
package removal

import (
	"context"
	"errors"
	"time"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/register"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
)

// ownersInterval is how often the roles in other namespaces are read, which are not watched. Only replacing them loses their owner.
const ownersInterval = 30 * time.Second

// A Remover is one replica's part in the removal of its install.
type Remover struct {
	*own.Objects
	// rbac is empty if the namespace is shared.
	rbac      []*kubeapi.Watched[own.Object]
	ownersDue time.Time
}

// New makes no call.
func New(o *own.Objects) *Remover {
	r := &Remover{Objects: o}
	if !o.SharesNamespace() {
		for _, kind := range []string{"ClusterRole", "ClusterRoleBinding"} {
			r.rbac = append(r.rbac, own.Watch[own.Object](o, kubeapi.Ref{APIVersion: own.RBAC, Kind: kind, Name: o.Install.Name}))
		}
	}
	return r
}

// AdoptRBAC makes the roles and bindings that are outside the namespace go with it. The table may be nil.
func (r *Remover) AdoptRBAC(ctx context.Context, namespace own.Object, table *dispatch.Table, now time.Time) error {
	for _, watched := range r.rbac {
		if err := r.adopt(ctx, watched, namespace); err != nil {
			return err
		}
	}
	if now.Before(r.ownersDue) || table == nil || r.SharesNamespace() {
		return nil
	}
	for _, elsewhere := range manifest.ReadNamespaces(table.Webhooks()) {
		for _, kind := range []string{"Role", "RoleBinding"} {
			ref := kubeapi.Ref{APIVersion: own.RBAC, Kind: kind, Namespace: elsewhere, Name: r.Install.ReadsName()}
			// The right to look up may have been given in another way.
			if err := r.adopt(ctx, kubeapi.NewWatched[own.Object](r.API, ref, nil), namespace); kubeapi.UnlessNotFound(err) != nil && !kubeapi.IsForbidden(err) {
				return err
			}
		}
	}
	r.ownersDue = now.Add(ownersInterval)
	return nil
}

func (r *Remover) adopt(ctx context.Context, watched *kubeapi.Watched[own.Object], namespace own.Object) error {
	live, err := watched.Get(ctx)
	if owners, already := r.OwnersOf(live, namespace); err == nil && !already {
		patch := live.IfUnchanged()
		patch.Metadata.OwnerReferences = owners
		_, err = watched.Patch(ctx, patch)
	}
	return err
}

// OwnerOrLeave returns the install's owner. If that or the namespace is being deleted, it removes the configurations without
// waiting to be stopped: five seconds into its deletion a namespace loses its Service and ServiceAccount, perhaps before its Pods.
func (r *Remover) OwnerOrLeave(ctx context.Context) (owner own.Object, left bool, err error) {
	owner, err = r.Namespace.Get(ctx)
	if err == nil && owner.Metadata.DeletionTimestamp == nil && r.SharesNamespace() {
		owner, err = r.Owner.Get(ctx)
	}
	if err != nil || owner.Metadata.DeletionTimestamp == nil {
		return owner, false, err
	}
	// `kubectl delete -f` starts with the namespace, and fails if it then misses an object.
	time.Sleep(register.UninstallTime)
	return owner, true, r.unregister(ctx, r.Namespace.Ref)
}

// Stop removes the configurations if the replica is being stopped by an uninstall.
// Nobody comes after the last replica, so one failed call must not end its work.
func (r *Remover) Stop(ctx context.Context) error {
	const tries = 4
	err := r.removeIfUninstalled(ctx)
	for try := 1; err != nil && try < tries && ctx.Err() == nil; try++ {
		time.Sleep(time.Second)
		err = r.removeIfUninstalled(ctx)
	}
	return err
}

func (r *Remover) removeIfUninstalled(ctx context.Context) error {
	if err := r.Identify(ctx); err != nil {
		return err
	}
	for _, ref := range []kubeapi.Ref{r.Namespace.Ref, r.Deployment.Ref} {
		// Only the API server's word counts as a deletion, and no other error.
		var live own.Object
		switch err := r.API.Get(ctx, ref, &live); {
		case kubeapi.IsNotFound(err), err == nil && live.Metadata.DeletionTimestamp != nil:
			return r.unregister(ctx, ref)
		case err != nil:
			return err
		}
	}
	return nil
}

func (r *Remover) unregister(ctx context.Context, deleted kubeapi.Ref) error {
	// A check that outlives the mutation that it counts on refuses good writes.
	err := r.API.Delete(ctx, r.Configurations[dispatch.Validate].Ref)
	time.Sleep(register.MutationsFirst)
	err = errors.Join(err, r.API.Delete(ctx, r.Configurations[dispatch.Mutate].Ref))
	if err == nil {
		r.Log.Info("webhooks removed", "deleted", deleted.String())
	}
	return err
}
