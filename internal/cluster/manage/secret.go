package manage

import (
	"bytes"
	"context"
	"crypto/tls"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/internal/kube/wellknown"
)

// The Secret's annotations.
const (
	rotateAnnotation = "usher.internal/rotate-ca"
	keepAnnotation   = "usher.internal/keep-old-cas-until"
)

// certificates is what a replica remembers of the Secret from round to round.
type certificates struct {
	issuer  issuer
	stored  state
	history history
	served  chain
	pair    atomic.Pointer[tls.Certificate]
}

type secret struct {
	object
	Type string            `json:"type,omitzero"`
	Data map[string][]byte `json:"data"`
}

// Certificate returns the certificate to serve. It is nil until there is one that the API server trusts.
func (m *Manager) Certificate() *tls.Certificate { return m.certificates.pair.Load() }

// syncBundle settles what every caBundle is to be. Where another manages the certificates, it also injects the
// bundle, and sooner than the kubelet brings it.
func (m *Manager) syncBundle(ctx context.Context, live []configuration) (err error) {
	if m.secret != nil {
		err = m.syncCertificates(ctx, live)
		m.bundle = m.certificates.stored.CA.Cert
		return err
	}
	for _, e := range live[dispatch.Mutate].Webhooks {
		if isWatchdog(e) && len(e.ClientConfig.CABundle) > 0 {
			m.bundle = e.ClientConfig.CABundle
			return nil
		}
	}
	m.bundle, err = os.ReadFile(m.config.CAFile)
	return err
}

func (m *Manager) syncCertificates(ctx context.Context, live []configuration) error {
	c, now := &m.certificates, time.Now()
	registered := m.withDefinitions(ctx, trustOf(live, now), now)
	v := view{now: now, remembered: c.stored, served: c.served, settled: c.history.add(registered, now)}

	stored, err := m.syncSecret(ctx, v)
	next := c.issuer.chainOf(stored, now)
	// A Secret that cannot be brought up to date still beats having no certificate.
	if next.leaf == nil || err != nil && c.served.validAt(now) {
		return err
	}
	c.stored = stored
	if next.leaf.Equal(c.served.leaf) || !v.mayServe(next, registered) {
		return err
	}
	pair, pairErr := tls.X509KeyPair(stored.Serving.Cert, stored.Serving.Key)
	if pairErr != nil {
		return pairErr
	}
	c.served = next
	c.pair.Store(&pair)
	m.log.Info("certificate loaded", "expires", next.leaf.NotAfter, "ca_expires", next.ca.NotAfter)
	return err
}

// syncSecret advances the Secret. Even with an error, it returns what the Secret was last known to hold.
func (m *Manager) syncSecret(ctx context.Context, v view) (state, error) {
	live, err := getOrCreate(ctx, m, m.secret, func(blank object) secret {
		// The type cannot be changed later, and requires these keys.
		return secret{blank, wellknown.TLSSecretType, map[string][]byte{certset.Cert: {}, certset.Key: {}}}
	})
	if err != nil {
		return state{}, err
	}

	found := state{Set: certset.FromData(live.Data)}
	_, found.rotate = live.Metadata.Annotations[rotateAnnotation]
	found.keepOldCAsUntil, _ = time.Parse(time.RFC3339, live.Metadata.Annotations[keepAnnotation]) // unreadable is as absent
	next, err := m.certificates.issuer.advance(found, v)
	if err != nil {
		return found, err
	}
	changed := next.changedKeys(found)
	if len(changed) == 0 && next.keepOldCAsUntil.Equal(found.keepOldCAsUntil) {
		return next, nil
	}
	if _, err := m.secret.Patch(ctx, next.patch(live)); err != nil {
		return found, err
	}
	m.log.Info("certificates stored", "secret", m.secret.Name, "changed", changed)
	return next, nil
}

func (s state) changedKeys(before state) []string {
	data, old := s.Data(), before.Data()
	maps.DeleteFunc(data, func(key string, value []byte) bool { return bytes.Equal(value, old[key]) })
	return slices.Sorted(maps.Keys(data))
}

// secretPatch has metadata of its own because it must be able to remove an annotation, with null.
type secretPatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Data map[string][]byte `json:"data"`
}

func (s state) patch(live secret) secretPatch {
	patch := secretPatch{Data: s.Data()}
	patch.Metadata.ResourceVersion = live.Metadata.ResourceVersion
	patch.Metadata.Annotations = map[string]*string{rotateAnnotation: nil, keepAnnotation: nil}
	if !s.keepOldCAsUntil.IsZero() {
		patch.Metadata.Annotations[keepAnnotation] = new(s.keepOldCAsUntil.UTC().Format(time.RFC3339))
	}
	return patch
}
