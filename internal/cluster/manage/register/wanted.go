package register

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/round"
	"github.com/usher/usher/internal/install/manifest"
)

// Wanted returns the configurations for what is served, with no caBundle.
func (r *Registrar) Wanted(ctx context.Context, mutators, validators manifest.Served) (wanted []own.Configuration, err error) {
	install := r.Install
	if install.Excluded, err = r.Excluded(ctx); err != nil {
		return nil, err
	}
	text, err := json.Marshal([]any{install.Mutating(mutators), install.Validating(validators)})
	if err == nil {
		err = json.Unmarshal(text, &wanted)
	}
	return wanted, err
}

// A dry run does not meet etcd's limit of 1.5 MiB. Each entry is still to get its caBundle and managedFields.
const mostStored, addedToEntry = 1400 << 10, 3 << 10

// Try fails if the cluster would refuse those configurations. Any goroutine may call it.
func (r *Registrar) Try(ctx context.Context, mutators, validators manifest.Served) error {
	wanted, err := r.Wanted(ctx, mutators, validators)
	for phase := 0; err == nil && phase < len(wanted); phase++ {
		c, ref := wanted[phase], r.Configurations[phase].Ref
		if text, _ := json.Marshal(c); len(text)+addedToEntry*len(c.Webhooks) > mostStored {
			return entriesRefused(fmt.Errorf("%d entries are too many to store", len(c.Webhooks)))
		}
		if err = r.API.TryPatch(ctx, ref, own.Configuration{Webhooks: c.Webhooks}, nil); kubeapi.IsNotFound(err) {
			err = r.API.TryCreate(ctx, ref, c)
		}
		if r.refusesEntries(ctx, ref, err) {
			return entriesRefused(err)
		}
	}
	if err != nil {
		return round.FaultOf(err)
	}
	return nil
}

// refusesEntries tells a refusal of what was written from one for want of a right, which is also a 403.
func (r *Registrar) refusesEntries(ctx context.Context, ref kubeapi.Ref, err error) bool {
	if !kubeapi.IsForbidden(err) {
		return kubeapi.IsRefusal(err)
	}
	allowed, err := r.API.May(ctx, kubeapi.Access{Verb: "patch", Group: registration.GroupName, Resource: ref.Collection().Resource, Name: ref.Name})
	return allowed || err != nil
}

func entriesRefused(err error) health.Fault {
	return health.Fault{
		Reason: health.EntriesRefused, Message: "the cluster refuses the webhook entries: " + err.Error(),
		Remedy: "change what that names in the policy, such as a wildcard in kinds or a match condition, and apply it again",
	}
}

// IsRefused reports whether err is the cluster's refusal of entries.
func IsRefused(err error) bool {
	fault, _ := errors.AsType[health.Fault](err)
	return fault.Reason == health.EntriesRefused
}
