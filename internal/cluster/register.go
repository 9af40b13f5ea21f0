package cluster

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/usher/usher/internal/kubeapi"
	"github.com/usher/usher/internal/manifest"
)

// configurationRefs gives the order in which the two configurations are always listed.
func (m *Manager) configurationRefs() []kubeapi.Ref {
	return m.clusterRefs("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
}

// readConfigurations leaves a missing configuration empty.
func (m *Manager) readConfigurations(ctx context.Context) ([]configuration, error) {
	refs := m.configurationRefs()
	live := make([]configuration, len(refs))
	for i, ref := range refs {
		if err := m.api.Get(ctx, ref, &live[i]); err != nil && !kubeapi.IsNotFound(err) {
			return nil, err
		}
	}
	return live, nil
}

// wantedConfigurations returns what `manifests` would write for the routes served now.
func (m *Manager) wantedConfigurations() (wanted []configuration, err error) {
	mutating, validating := manifest.Webhooks(m.install, m.webhooks())
	text, err := json.Marshal([]any{mutating, validating})
	if err == nil {
		err = json.Unmarshal(text, &wanted)
	}
	return wanted, err
}

func (m *Manager) register(ctx context.Context, live []configuration, bundle []byte, namespace object) error {
	wanted, err := m.wantedConfigurations()
	if err != nil {
		return err
	}
	for i, ref := range m.configurationRefs() {
		if err := m.registerOne(ctx, ref, live[i], wanted[i].Webhooks, bundle, namespace); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) registerOne(ctx context.Context, ref kubeapi.Ref, live configuration, wanted []entry, bundle []byte, namespace object) error {
	if !live.exists() {
		if deleted, err := m.isDeleted(ctx, m.deploymentRef()); err != nil || deleted {
			return err
		}
		// Owned from the start, it is collected even if this races with an uninstall.
		blank := m.blank(ref)
		blank.Metadata.OwnerReferences, _ = ownedBy(namespace, blank)
		if err := m.api.Create(ctx, ref, blank, &live); err != nil {
			return err
		}
	}
	patch, differs, err := repair(live, wanted, bundle, m.watchdog.reachable(time.Now()))
	if err != nil {
		return err
	}
	owners, owned := ownedBy(namespace, live.object)
	if owned && !differs {
		return nil
	}
	patch.Metadata.OwnerReferences = owners
	if err := m.api.Patch(ctx, ref, patch, nil); err != nil {
		return err
	}
	m.log.Info("webhooks registered", "kind", ref.Kind, "entries", len(patch.Webhooks), "waiting_for_watchdog", len(wanted)-len(patch.Webhooks))
	return nil
}
