// Package certs makes and renews an install's certificates, so that each one that is served is trusted at all times.
package certs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/internal/kube/wellknown"
)

// The Secret's annotations.
const (
	rotateAnnotation = "usher.internal/rotate-ca"
	keepAnnotation   = "usher.internal/keep-old-cas-until"
)

// A Keeper gives a replica its certificate. It remembers the Secret from round to round.
type Keeper struct {
	*own.Objects
	// secret is nil if the certificates are somebody else's, whose CA is in caFile.
	secret  *kubeapi.Watched[own.Secret]
	caFile  string
	issuer  issuer
	stored  state
	history history
	served  chain
	pair    atomic.Pointer[tls.Certificate]
	bundle  []byte
}

// New takes a caFile if cert-manager makes the certificates.
func New(o *own.Objects, lifetimes Lifetimes, caFile string) *Keeper {
	k := &Keeper{Objects: o, caFile: caFile, issuer: issuer{o.Install.Name, certset.ServiceHosts(o.Install.Name, o.Install.Namespace), lifetimes}}
	if caFile == "" {
		k.secret = own.Watch[own.Secret](o, o.Ref("v1", "Secret", o.Install.SecretName()))
	}
	return k
}

// Bundle returns what every caBundle is to be. It is empty until that is known.
func (k *Keeper) Bundle() []byte { return k.bundle }

// Certificate returns the certificate to serve. It is nil until there is one that the API server trusts.
func (k *Keeper) Certificate() *tls.Certificate { return k.pair.Load() }

// Sync settles the certificate and the bundle, given the configurations and the caBundle of each definition that calls
// the install. Where another manages the certificates, it also injects the bundle, and sooner than the kubelet brings it.
func (k *Keeper) Sync(ctx context.Context, live []own.Configuration, definitions [][]byte, now time.Time) (err error) {
	if k.secret != nil {
		err = k.syncCertificates(ctx, trustOf(live, definitions, now), now)
		k.bundle = k.stored.CA.Cert
		return err
	}
	for _, e := range live[dispatch.Mutate].Webhooks {
		if own.IsWatchdog(e) && len(e.ClientConfig.CABundle) > 0 {
			k.bundle = e.ClientConfig.CABundle
			return nil
		}
	}
	k.bundle, err = os.ReadFile(k.caFile)
	return err
}

func (k *Keeper) syncCertificates(ctx context.Context, registered trust, now time.Time) error {
	v := view{now: now, remembered: k.stored, served: k.served, settled: k.history.add(registered, now)}

	stored, err := k.syncSecret(ctx, v)
	next := k.issuer.chainOf(stored, now)
	// A Secret that cannot be brought up to date still beats having no certificate.
	if next.leaf == nil || err != nil && k.served.validAt(now) {
		return err
	}
	k.stored = stored
	if next.leaf.Equal(k.served.leaf) || !v.mayServe(next, registered) {
		return err
	}
	return cmp.Or(k.serve(stored, next), err)
}

// TakeStored is for a replica that cannot see the caBundles. If it has no certificate, it takes the Secret's as it is.
func (k *Keeper) TakeStored(ctx context.Context, now time.Time) {
	if k.secret == nil || k.Certificate() != nil {
		return
	}
	live, _ := k.secret.Get(ctx) // the next round tries again
	stored := state{Set: certset.FromData(live.Data)}
	if next := k.issuer.chainOf(stored, now); next.leaf != nil {
		_ = k.serve(stored, next)
	}
}

func (k *Keeper) serve(stored state, next chain) error {
	pair, err := tls.X509KeyPair(stored.Serving.Cert, stored.Serving.Key)
	if err != nil {
		return err
	}
	k.served = next
	k.pair.Store(&pair)
	k.Log.Info("certificate loaded", "expires", next.leaf.NotAfter, "ca_expires", next.ca.NotAfter)
	return nil
}

// syncSecret advances the Secret. Even with an error, it returns what the Secret was last known to hold.
func (k *Keeper) syncSecret(ctx context.Context, v view) (state, error) {
	live, err := own.GetOrCreate(ctx, k.Objects, k.secret, func(blank own.Object) own.Secret {
		// The type cannot be changed later, and requires these keys.
		return own.Secret{Object: blank, Type: wellknown.TLSSecretType, Data: map[string][]byte{certset.Cert: {}, certset.Key: {}}}
	})
	if err != nil {
		return state{}, err
	}

	found := state{Set: certset.FromData(live.Data)}
	_, found.rotate = live.Metadata.Annotations[rotateAnnotation]
	found.keepOldCAsUntil, _ = time.Parse(time.RFC3339, live.Metadata.Annotations[keepAnnotation]) // unreadable is as absent
	next, err := k.issuer.advance(found, v)
	if err != nil {
		return found, err
	}
	changed := next.changedKeys(found)
	if len(changed) == 0 && next.keepOldCAsUntil.Equal(found.keepOldCAsUntil) {
		return next, nil
	}
	if _, err := k.secret.Patch(ctx, next.patch(live)); err != nil {
		return found, err
	}
	k.Log.Info("certificates stored", "secret", k.secret.Name, "changed", changed)
	return next, nil
}

func (s state) changedKeys(before state) []string {
	data, old := s.Data(), before.Data()
	maps.DeleteFunc(data, func(key string, value []byte) bool { return bytes.Equal(value, old[key]) })
	return slices.Sorted(maps.Keys(data))
}

func (s state) patch(live own.Secret) own.SecretPatch[[]byte] {
	patch := own.SecretPatch[[]byte]{Data: s.Data()}
	patch.Metadata.ResourceVersion = live.Metadata.ResourceVersion
	patch.Metadata.Annotations = map[string]*string{rotateAnnotation: nil, keepAnnotation: nil}
	if !s.keepOldCAsUntil.IsZero() {
		patch.Metadata.Annotations[keepAnnotation] = new(s.keepOldCAsUntil.UTC().Format(time.RFC3339))
	}
	return patch
}

// trustOf counts the definitions too, so that a new CA signs nothing before they have it. One that trusts none
// of the install's CAs has no call that could fail for that reason, and must not keep a replica from serving.
func trustOf(live []own.Configuration, definitions [][]byte, now time.Time) (all trust) {
	for _, e := range own.Entries(live) {
		all = append(all, certset.ParseAuthorities(e.ClientConfig.CABundle, now))
	}
	ours := slices.Concat(all...)
	for _, bundle := range definitions {
		if cas := certset.ParseAuthorities(bundle, now); slices.ContainsFunc(cas, ours.Has) {
			all = append(all, cas)
		}
	}
	return all
}
