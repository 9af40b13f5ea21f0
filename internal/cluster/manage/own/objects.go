// Package own has the install's own objects, as the jobs that keep it in order read them.
package own

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/round"
	"github.com/usher/usher/internal/install/manifest"
)

// Objects are those that several jobs read, with all else that the jobs of one replica share.
type Objects struct {
	API     *kubeapi.Client
	Install manifest.Install
	Labels  map[string]string
	Replica string
	Log     *slog.Logger
	Round   *round.Round

	// Configurations are the mutating one and the validating one, in the order of the phases.
	Configurations []*kubeapi.Watched[Configuration]
	Deployment     *kubeapi.Watched[manifest.Deployment]
	// Owner is the namespace or, if that is shared, the ClusterRole.
	Namespace, Owner *kubeapi.Watched[Object]

	watched    []Watched
	identified bool
	// excluded is what the Deployment last said.
	excluded atomic.Pointer[manifest.Namespaces]
}

// Watched is a [kubeapi.Watched] of any kind.
type Watched interface {
	Run(context.Context)
	Refresh(context.Context) error
}

// New makes no call. A shared namespace outlives the install.
func New(api *kubeapi.Client, install manifest.Install, sharedNamespace bool, replica string, log *slog.Logger) *Objects {
	labelled, _ := manifest.Webhooks(install, nil)
	o := &Objects{API: api, Install: install, Labels: labelled.Labels, Replica: replica, Log: log, Round: round.New()}
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		o.Configurations = append(o.Configurations, Watch[Configuration](o, kubeapi.Ref{APIVersion: labelled.APIVersion, Kind: kind, Name: install.Name}))
	}
	o.Deployment = Watch[manifest.Deployment](o, o.Ref("apps/v1", "Deployment", install.Name))
	o.Namespace = Watch[Object](o, kubeapi.Ref{APIVersion: "v1", Kind: "Namespace", Name: install.Namespace})
	if o.Owner = o.Namespace; sharedNamespace {
		o.Owner = Watch[Object](o, kubeapi.Ref{APIVersion: RBAC, Kind: "ClusterRole", Name: install.Name})
	}
	return o
}

// SharesNamespace reports whether the namespace outlives the install.
func (o *Objects) SharesNamespace() bool { return o.Owner != o.Namespace }

// Ref names an object in the install's namespace.
func (o *Objects) Ref(apiVersion, kind, name string) kubeapi.Ref {
	return kubeapi.Ref{APIVersion: apiVersion, Kind: kind, Namespace: o.Install.Namespace, Name: name}
}

// Watch adds an object whose changes start a round. It must come before [Objects.StartWatches].
func Watch[T any](o *Objects, ref kubeapi.Ref) *kubeapi.Watched[T] {
	watched := kubeapi.NewWatched[T](o.API, ref, o.Round.Woken.Send)
	o.watched = append(o.watched, watched)
	return watched
}

// StartWatches keeps the objects in memory until ctx ends.
func (o *Objects) StartWatches(ctx context.Context) {
	for _, object := range o.watched {
		go object.Run(ctx)
	}
}

// Refresh reads the objects again, and some more. One that cannot be read fails when it is used.
func (o *Objects) Refresh(ctx context.Context, more ...Watched) {
	var all sync.WaitGroup
	for _, object := range slices.Concat(o.watched, more) {
		all.Go(func() { _ = object.Refresh(ctx) })
	}
	all.Wait()
}

// GetOrCreate creates a missing object blank. Replicas that race to create it agree,
// as it says nothing; then they fill it by compare-and-swap.
func GetOrCreate[T any](ctx context.Context, o *Objects, watched *kubeapi.Watched[T], fill func(blank Object) T) (T, error) {
	live, err := watched.Get(ctx)
	if !kubeapi.IsNotFound(err) {
		return live, err
	}
	blank := Object{watched.APIVersion, watched.Kind, metav1.ObjectMeta{Name: watched.Name, Labels: o.Labels}}
	if watched.Namespace == "" || o.SharesNamespace() {
		// Owned from the start, it is collected even if this races with an uninstall.
		owner, err := o.Owner.Get(ctx)
		if err != nil {
			return live, err
		}
		blank.Metadata.OwnerReferences, _ = o.OwnersOf(blank, owner)
	}
	return watched.Create(ctx, fill(blank))
}

// OwnersOf returns an object's owners with the install's owner among them, and whether it was already.
//
// That one owns each cluster-scoped object directly. Through a chain of owners, a
// policy on deleting one link would stop the garbage collector when the server is gone.
func (o *Objects) OwnersOf(object, owner Object) (owners []metav1.OwnerReference, already bool) {
	ours := metav1.OwnerReference{APIVersion: o.Owner.APIVersion, Kind: o.Owner.Kind, Name: o.Owner.Name, UID: owner.Metadata.UID}
	owners = object.Metadata.OwnerReferences
	if slices.ContainsFunc(owners, func(other metav1.OwnerReference) bool { return other.UID == ours.UID }) {
		return owners, true
	}
	return append(slices.Clip(owners), ours), false
}

// Excluded returns the namespaces that the Deployment excludes, or last did.
func (o *Objects) Excluded(ctx context.Context) (manifest.Namespaces, error) {
	deployment, err := o.Deployment.Get(ctx)
	if err == nil {
		o.excluded.Store(new(manifest.ExcludedBy(deployment.Metadata.Annotations)))
	}
	return *cmp.Or(o.excluded.Load(), &manifest.Namespaces{}), kubeapi.UnlessNotFound(err)
}

// ReadConfigurations leaves a missing configuration empty.
func (o *Objects) ReadConfigurations(ctx context.Context) (live []Configuration, err error) {
	live = make([]Configuration, len(o.Configurations))
	for i, watched := range o.Configurations {
		if live[i], err = watched.Get(ctx); err != nil && !kubeapi.IsNotFound(err) {
			return nil, err
		}
	}
	return live, nil
}
