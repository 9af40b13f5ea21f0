package manage

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/engine/dispatch"
)

// mutationsFirst is how long an empty validating configuration stays so, after the mutating one
// is put right. A check that is registered before the mutation that it counts on refuses good writes.
const mutationsFirst = 400 * time.Millisecond

// readConfigurations leaves a missing configuration empty.
func (m *Manager) readConfigurations(ctx context.Context) (live []configuration, err error) {
	live = make([]configuration, len(m.configurations))
	for i, watched := range m.configurations {
		if live[i], err = watched.Get(ctx); err != nil && !kubeapi.IsNotFound(err) {
			return nil, err
		}
	}
	return live, nil
}

// damageIn names what keeps the configurations from working, if anything does.
func damageIn(live []configuration) string {
	for _, c := range live {
		if !c.exists() || slices.ContainsFunc(c.Webhooks, func(e entry) bool { return len(e.ClientConfig.CABundle) == 0 }) {
			return "a configuration or a caBundle is missing"
		}
	}
	return ""
}

// register writes the wanted entries. With none known, it only keeps the caBundle right.
func (m *Manager) register(ctx context.Context, live, wanted []configuration, owner object) error {
	var refusals error
	for phase := range live {
		var err error
		if wanted == nil {
			err = m.keepTrusted(ctx, m.configurations[phase], live[phase])
		} else {
			err = m.registerOne(ctx, dispatch.Phase(phase), live[phase], wanted[phase], owner)
		}
		if !isRefused(err) && err != nil {
			return err
		}
		refusals = errors.Join(refusals, err)
	}
	return refusals
}

// repair takes the terms of AKS out only once. If they come back all the same, that would be a fight.
func (m *Manager) repair(phase dispatch.Phase, live, wanted configuration) (patch configuration, needed bool, err error) {
	if !live.changedByAKS() || m.undidAKS[phase] {
		return repair(live, wanted, m.bundle, m.watchdog.reachable(time.Now()))
	}
	patch, needed, err = repair(withoutTermsOfAKS(live), wanted, m.bundle, m.watchdog.reachable(time.Now()))
	return patch, needed || !equality.Semantic.DeepEqual(patch.Webhooks, live.Webhooks), err
}

func (m *Manager) registerOne(ctx context.Context, phase dispatch.Phase, live, wanted configuration, owner object) (err error) {
	watched := m.configurations[phase]
	if !live.exists() {
		if live, err = m.createConfiguration(ctx, watched); !live.exists() {
			return err
		}
	}
	patch, differs, err := m.repair(phase, live, wanted)
	if err != nil {
		return err
	}
	owners, owned := m.ownersOf(live.object, owner)
	switch {
	case phase == dispatch.Validate && m.awaitsMutations(live, patch):
		return nil
	case owned && !differs:
		return m.disclaim(ctx, watched, live)
	case !m.confirmed:
		return errUnconfirmed
	}
	patch.Metadata.OwnerReferences, m.validatingDue = owners, time.Time{}
	stored, err := watched.Patch(ctx, patch)
	if kubeapi.IsRefusal(err) {
		m.refused[phase] = wanted.Webhooks
		return errors.Join(entriesRefused(err), m.keepTrusted(ctx, watched, live))
	}
	if err != nil {
		return err
	}
	m.undidAKS[phase] = m.undidAKS[phase] || live.changedByAKS()
	m.log.Info("webhooks registered", "kind", watched.Kind, "entries", len(patch.Webhooks), "waiting_for_watchdog", len(wanted.Webhooks)-len(patch.Webhooks))
	return m.disclaim(ctx, watched, stored)
}

func (m *Manager) keepTrusted(ctx context.Context, watched *kubeapi.Watched[configuration], live configuration) (err error) {
	switch patch, needed := withBundle(live, m.bundle); {
	case needed && m.confirmed:
		_, err = watched.Patch(ctx, patch)
	case needed:
		err = errUnconfirmed
	}
	return err
}

// createConfiguration creates none for an install that is being removed.
func (m *Manager) createConfiguration(ctx context.Context, watched *kubeapi.Watched[configuration]) (created configuration, err error) {
	switch deployment, err := m.deployment.Get(ctx); {
	case kubeapi.IsNotFound(err), deployment.Metadata.DeletionTimestamp != nil, m.pace.wakeAt(m.creationDue):
		return created, nil
	case err != nil:
		return created, err
	case !m.confirmed:
		return created, errUnconfirmed
	}
	return getOrCreate(ctx, m, watched, func(blank object) configuration { return configuration{object: blank} })
}

func (m *Manager) awaitsMutations(live, patch configuration) bool {
	if len(live.Webhooks) > 0 || len(patch.Webhooks) == 0 {
		m.validatingDue = time.Time{}
		return false
	}
	if m.validatingDue.IsZero() {
		m.validatingDue = time.Now().Add(mutationsFirst)
	}
	return m.pace.wakeAt(m.validatingDue)
}
