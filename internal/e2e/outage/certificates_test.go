//go:build e2e

package outage

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/tlsutil"
)

// cert-manager does not run here. The test does what the manifests ask of it.
func TestWithCertManagerNothingIsRegisteredBeforeItCanBeAnswered(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "issued")
	s.write(t, s.policy(t, ""), "--certs=cert-manager")
	good := e2e.StartLoad(t, 2, 60*time.Millisecond, func() error { return s.createConfigMap("good", "") })
	assert.Contains(t, s.cluster.Refused(t, "apply", "-f", s.Dir), `no matches for kind "Issuer"`)
	s.cluster.AwaitWebhooks(t)
	assert.Equal(t, "watchdog.issued.usher.internal", s.entries(t, ".name"))

	require.NoError(t, os.Remove(filepath.Join(s.Dir, "30-cert-manager.yaml")))
	s.Apply(t)
	ca, err := tlsutil.NewCA("issuer", time.Now(), 1000*time.Hour)
	require.NoError(t, err)
	pair, err := tlsutil.Issue(ca, certset.ServiceHosts(s.name, s.Namespace), time.Now(), 1000*time.Hour)
	require.NoError(t, err)
	s.home().Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: issued-tls}, stringData: {ca.crt: %q, tls.crt: %q, tls.key: %q}}`, ca.Cert, pair.Cert, pair.Key))
	s.start(t)
	s.awaitWell(t)
	good.Finish(t, "good writes")
	assert.Equal(t, "issued-system/issued", s.cluster.Field(t, "validatingwebhookconfiguration/issued", `{.metadata.annotations.cert-manager\.io/inject-ca-from}`))

	// What cert-manager injects is followed, and not undone.
	writes := s.keepWriting(t)
	renewed, err := tlsutil.NewCA("renewed", time.Now(), 1000*time.Hour)
	require.NoError(t, err)
	bundle := base64.StdEncoding.EncodeToString(slices.Concat(ca.Cert, renewed.Cert))
	s.cluster.Must(t, "patch", "mutatingwebhookconfiguration/issued", "--type=json", "-p", `[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"`+bundle+`"}]`)
	e2e.Await(t, "every entry to have the bundle", func() bool { return s.entries(t, ".clientConfig.caBundle") == bundle+" "+bundle })
	more := writeFile(t, s.header("main")+"rules:\n"+forbidding+"---\n"+s.header("more")+"rules:\n"+refusing("more"))
	s.put(t, more)
	s.awaitWell(t, "--policy", more)
	writes.Finish(t, "writes")

	// The connections that are open go on working.
	s.service.Cut(true)
	assert.Contains(t, s.awaitFault(t, health.Unreachable).Remedy, "targetPort")
	s.awaitAlarm(t, health.Unreachable)
	assert.GreaterOrEqual(t, s.Replicas()[0].Metric(t, "usher_watchdog_age_seconds"), 20.0)
	s.service.Cut(false)
	s.awaitWell(t)
}

func TestStatusAsksAServerWithStaticCertificates(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "static")
	certificates, policy := t.TempDir(), s.policy(t, "")
	ca, err := tlsutil.NewCA("static", time.Now(), 100_000*time.Hour)
	require.NoError(t, err)
	nearItsEnd, err := tlsutil.Issue(ca, append(certset.ServiceHosts("static", "static-system"), certset.LocalHosts()...), time.Now(), 72*time.Hour)
	require.NoError(t, err)
	s.write(t, policy, "--certs=static")
	require.NoError(t, certset.Set{CA: ca, Serving: nearItsEnd}.Write(certificates))
	e2e.Command(t, e2e.Build(t, "."), "certs", "--out", certificates, "--inject", s.Dir)
	s.Apply(t)
	s.home().Must(t, "patch", "secret", "static-tls", "-p", fmt.Sprintf(`{"stringData":{"tls.crt":%q,"tls.key":%q}}`, nearItsEnd.Cert, nearItsEnd.Key))
	assert.Contains(t, s.awaitFault(t, "Down").Message, "no replica answers")
	s.start(t)

	assert.Equal(t, "usher certs --inject DIR, and apply the manifests again", s.awaitFault(t, "CertificateExpiring").Remedy)
	writes := s.keepWriting(t)
	s.InjectCertificates(t)
	s.Apply(t)
	syncVolumes := func() {
		for _, replica := range s.Replicas() {
			replica.SyncVolumes(t)
		}
	}
	syncVolumes()
	s.awaitWell(t, "--policy", policy)
	assert.Contains(t, s.cluster.Usher(t, "audit", "--install=static", "-n", s.apps.Namespace).Stdout, "the installed policy of static-system/static")

	broken := s.policy(t, "  - {name: typo, requier: []}\n")
	s.put(t, broken)
	syncVolumes()
	assert.Contains(t, s.awaitFault(t, health.PolicyNotLoaded, "--policy", broken, "--wait=1h").Message, "requier")
	writes.Finish(t, "writes")
}

func TestACertificateThatTheServerCannotRenewIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "overdue")
	s.write(t, s.policy(t, ""))
	s.Apply(t)
	s.service = s.StartService(t)
	for range 2 {
		s.StartReplica(t, "--cert-lifetime=48s")
	}
	s.home().Must(t, "patch", "role", "overdue", "--type=json", "-p", `[{"op":"test","path":"/rules/0/resourceNames/0","value":"overdue-tls"},
		{"op":"replace","path":"/rules/0/verbs","value":["get","list","watch"]}]`)
	assert.Contains(t, s.awaitFault(t, "CertificateExpiring").Remedy, "apply the manifests again")
	s.Apply(t)
	s.awaitWell(t)
}
