// Package register keeps the webhook configurations, and the definitions of converted kinds, calling the install.
package register

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/round"
	"github.com/usher/usher/internal/engine/dispatch"
)

// MutationsFirst is how long an empty validating configuration stays so, after the mutating one
// is put right. A check that is registered before the mutation that it counts on refuses good writes.
const MutationsFirst = 400 * time.Millisecond

// UninstallTime is what a tool is given to delete the rest of an install, once it has begun.
const UninstallTime = 2 * time.Second

// A Registrar is one replica's part in registration. Only the holder of the Lease has it write.
type Registrar struct {
	*own.Objects
	bundle      func() []byte
	reachable   func(time.Time) bool
	definitions []*converted

	// refused has, by phase, the entries that the cluster last refused.
	refused  [2][]own.Entry
	undidAKS [2]bool
	// existing counts the configurations of the last round.
	existing                   int
	validatingDue, creationDue time.Time
}

// New takes the names of the definitions that the install converts for, what every
// caBundle is to be, and whether the API server is known to reach a replica.
func New(o *own.Objects, definitions []string, bundle func() []byte, reachable func(time.Time) bool) *Registrar {
	r := &Registrar{Objects: o, bundle: bundle, reachable: reachable}
	for _, name := range definitions {
		ref := kubeapi.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name}
		r.definitions = append(r.definitions, &converted{watched: own.Watch[definition](o, ref)})
	}
	return r
}

// NoteDeletions puts off the creation of a configuration that has just been deleted, if this may be
// Helm's uninstall. That takes the configurations first, and a rule that came back could block the rest.
func (r *Registrar) NoteDeletions(live []own.Configuration, now time.Time) {
	existing := len(slices.DeleteFunc(slices.Clone(live), isMissing))
	if r.SharesNamespace() && existing < r.existing {
		r.creationDue = now.Add(UninstallTime)
	}
	r.existing = existing
}

// IsRegistered passes over entries that the cluster has refused, or that wait for the watchdog, since a
// change must be able to get past those. Whole says that there are none.
func (r *Registrar) IsRegistered(live, wanted []own.Configuration) (registered, whole bool) {
	registered, whole = true, wanted != nil
	for phase := range wanted {
		patch, differs := r.repair(dispatch.Phase(phase), live[phase], wanted[phase])
		registered = registered && (!differs || equality.Semantic.DeepEqual(r.refused[phase], wanted[phase].Webhooks))
		whole = whole && !differs && len(patch.Webhooks) == len(wanted[phase].Webhooks)
	}
	return registered, whole
}

func isMissing(c own.Configuration) bool { return !c.Exists() }

// DamageIn names what keeps the configurations from working, if anything does.
func DamageIn(live []own.Configuration) string {
	if slices.ContainsFunc(live, isMissing) || slices.ContainsFunc(own.Entries(live), func(e own.Entry) bool { return len(e.ClientConfig.CABundle) == 0 }) {
		return "a configuration or a caBundle is missing"
	}
	return ""
}

// Register writes the wanted entries. With none known, it only keeps the caBundle right.
func (r *Registrar) Register(ctx context.Context, live, wanted []own.Configuration, owner own.Object) error {
	var refusals error
	for phase := range live {
		var err error
		if wanted == nil {
			err = r.keepTrusted(ctx, r.Configurations[phase], live[phase])
		} else {
			err = r.registerOne(ctx, dispatch.Phase(phase), live[phase], wanted[phase], owner)
		}
		if !IsRefused(err) && err != nil {
			return err
		}
		refusals = errors.Join(refusals, err)
	}
	return refusals
}

// repair takes the terms of AKS out only once. If they come back all the same, that would be a fight.
func (r *Registrar) repair(phase dispatch.Phase, live, wanted own.Configuration) (patch own.Configuration, needed bool) {
	if !changedByAKS(live) || r.undidAKS[phase] {
		return repair(live, wanted, r.bundle(), r.reachable(time.Now()))
	}
	patch, needed = repair(withoutTermsOfAKS(live), wanted, r.bundle(), r.reachable(time.Now()))
	return patch, needed || !equality.Semantic.DeepEqual(patch.Webhooks, live.Webhooks)
}

func (r *Registrar) registerOne(ctx context.Context, phase dispatch.Phase, live, wanted own.Configuration, owner own.Object) (err error) {
	watched := r.Configurations[phase]
	if !live.Exists() {
		if live, err = r.createConfiguration(ctx, watched); !live.Exists() {
			return err
		}
	}
	patch, differs := r.repair(phase, live, wanted)
	owners, owned := r.OwnersOf(live.Object, owner)
	switch {
	case phase == dispatch.Validate && r.awaitsMutations(live, patch):
		return nil
	case owned && !differs:
		return r.disclaim(ctx, watched, live)
	case !r.Round.Confirmed:
		return round.ErrUnconfirmed
	}
	patch.Metadata.OwnerReferences, r.validatingDue = owners, time.Time{}
	stored, err := watched.Patch(ctx, patch)
	if r.refusesEntries(ctx, watched.Ref, err) {
		r.refused[phase] = wanted.Webhooks
		return errors.Join(entriesRefused(err), r.keepTrusted(ctx, watched, live))
	}
	if err != nil {
		return err
	}
	r.undidAKS[phase] = r.undidAKS[phase] || changedByAKS(live)
	r.Log.Info("webhooks registered", "kind", watched.Kind, "entries", len(patch.Webhooks), "waiting_for_watchdog", len(wanted.Webhooks)-len(patch.Webhooks))
	return r.disclaim(ctx, watched, stored)
}

func (r *Registrar) keepTrusted(ctx context.Context, watched *kubeapi.Watched[own.Configuration], live own.Configuration) (err error) {
	switch patch, needed := withBundle(live, r.bundle()); {
	case needed && r.Round.Confirmed:
		_, err = watched.Patch(ctx, patch)
	case needed:
		err = round.ErrUnconfirmed
	}
	return err
}

// createConfiguration creates none for an install that is being removed.
func (r *Registrar) createConfiguration(ctx context.Context, watched *kubeapi.Watched[own.Configuration]) (created own.Configuration, err error) {
	switch deployment, err := r.Deployment.Get(ctx); {
	case kubeapi.IsNotFound(err), deployment.Metadata.DeletionTimestamp != nil, r.Round.WakeAt(r.creationDue):
		return created, nil
	case err != nil:
		return created, err
	case !r.Round.Confirmed:
		return created, round.ErrUnconfirmed
	}
	return own.GetOrCreate(ctx, r.Objects, watched, func(blank own.Object) own.Configuration { return own.Configuration{Object: blank} })
}

func (r *Registrar) awaitsMutations(live, patch own.Configuration) bool {
	if len(live.Webhooks) > 0 || len(patch.Webhooks) == 0 {
		r.validatingDue = time.Time{}
		return false
	}
	if r.validatingDue.IsZero() {
		r.validatingDue = time.Now().Add(MutationsFirst)
	}
	return r.Round.WakeAt(r.validatingDue)
}
