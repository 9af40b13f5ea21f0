package register

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/kube/wellknown"
)

// Kubernetes remembers who wrote a configuration's entries: in managedFields for a server-side
// apply, and in an annotation for a client-side one. An apply removes the entries that it wrote
// before and now lacks, and conflicts over those that another wrote. Entries that nobody claims
// are safe from both.

// disclaim drops the server's own claim, which each of its writes makes.
func (r *Registrar) disclaim(ctx context.Context, watched *kubeapi.Watched[own.Configuration], live own.Configuration) error {
	patch := live.IfUnchanged()
	if patch.Metadata.ManagedFields = withoutClaims(live, func(manager string) bool { return manager == r.API.Agent() }); patch.Metadata.ManagedFields == nil {
		return nil
	}
	_, err := watched.Patch(ctx, patch)
	return err
}

// TakeOverEntries drops everybody's claim. It runs while an apply that switches to
// --register server waits for the watchdog, and before that apply reaches the configurations.
func (r *Registrar) TakeOverEntries(ctx context.Context) {
	const tries = 3 // the holder of the Lease may win the compare-and-swap
	for _, watched := range r.Configurations {
		err := takeOver(ctx, watched)
		for try := 1; kubeapi.IsConflict(err) && try < tries; try++ {
			err = takeOver(ctx, watched)
		}
		if err != nil && !kubeapi.IsNotFound(err) {
			r.Log.Warn("could not take over the entries; the apply will remove them until they are repaired", "error", err)
			return
		}
	}
	r.Log.Info("took over the entries from the manifests")
}

func takeOver(ctx context.Context, watched *kubeapi.Watched[own.Configuration]) error {
	live, err := watched.Get(ctx)
	if err != nil {
		return err
	}
	patch := live.IfUnchanged()
	patch.Metadata.ManagedFields = withoutClaims(live, func(string) bool { return true })
	if applied, had := withoutMember([]byte(live.Metadata.Annotations[wellknown.LastAppliedAnnotation]), "webhooks"); had {
		patch.Metadata.Annotations = map[string]string{wellknown.LastAppliedAnnotation: string(applied)}
	} else if patch.Metadata.ManagedFields == nil {
		return nil
	}
	_, err = watched.Patch(ctx, patch)
	return err
}

// withoutClaims returns the managedFields without some managers' claims on the entries, or nil if they have none.
func withoutClaims(live own.Configuration, of func(manager string) bool) (changed []metav1.ManagedFieldsEntry) {
	all := slices.Clone(live.Metadata.ManagedFields)
	for i, claim := range all {
		if claim.FieldsV1 == nil || !of(claim.Manager) {
			continue
		}
		fields, _ := claim.FieldsV1.MarshalJSON() // it came as JSON
		if rest, had := withoutMember(fields, "f:webhooks"); had {
			all[i].FieldsV1 = &metav1.FieldsV1{}
			_ = all[i].FieldsV1.UnmarshalJSON(rest) // it only copies
			changed = all
		}
	}
	return changed
}

// withoutMember reports false for text that is no JSON object with that member.
func withoutMember(text []byte, name string) (rest []byte, had bool) {
	var members map[string]jsontext.Value
	if json.Unmarshal(text, &members) != nil || members[name] == nil {
		return nil, false
	}
	delete(members, name)
	rest, err := json.Marshal(members, json.Deterministic(true))
	return rest, err == nil
}
