//go:build e2e

package lifecycle

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/tlsutil"
)

func TestStaticCertificatesNeedNoRightsAndAreReloaded(t *testing.T) {
	t.Parallel()
	s := prepare(t, e2e.Options{Certs: "static"})
	s.install.InjectCertificates(t)
	s.apply(t)
	s.startReplicas(t, 2)
	s.awaitAdmission(t)
	assert.Empty(t, s.system().Must(t, "get", "role,rolebinding,clusterrole,clusterrolebinding", "-l", "app.kubernetes.io/name=usher", "-o=name"))
	assert.Equal(t, "policy tls", s.system().Must(t, "get", "pods", "-o=jsonpath={.items[0].spec.volumes[*].name}"), "no token is mounted")

	finish := s.keepBusy(t)
	s.store(t, map[string][]byte{certset.Key: []byte("junk")})
	for _, replica := range s.install.Replicas() {
		replica.SyncVolumes(t)
		replica.AwaitLog(t, "certificate not reloaded")
	}
	renewed, err := tlsutil.Issue(s.stored().CA, []string{serviceHost}, time.Now(), time.Hour)
	require.NoError(t, err)
	s.store(t, map[string][]byte{certset.Cert: renewed.Cert, certset.Key: renewed.Key})
	for _, replica := range s.install.Replicas() {
		replica.SyncVolumes(t)
	}
	s.awaitStoredIsServed(t)
	finish()

	replica := s.install.Replicas()[0]
	assert.Equal(t, float64(s.served(t, replica).NotAfter.Unix()), replica.Metric(t, "usher_certificate_expiry_timestamp_seconds"))
	s.Must(t, "delete", "-f", s.install.Dir, "--timeout="+e2e.Patience.String())
	assert.Empty(t, s.leftovers())
}

// applyWithCertManager does what the manifests ask of cert-manager, from their own fields. It does not run here.
func (s *site) applyWithCertManager(t *testing.T) {
	t.Helper()
	for _, kind := range []string{"Issuer", "Certificate"} {
		s.ApplyCRDs(t, writeFile(t, "crd.yaml", fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.cert-manager.io}
spec:
  group: cert-manager.io
  scope: Namespaced
  names: {plural: %[1]ss, kind: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, strings.ToLower(kind), kind)))
	}
	s.apply(t)

	ca, err := tlsutil.NewCA("issuer", time.Now(), time.Hour)
	require.NoError(t, err)
	for _, configuration := range []string{"mutatingwebhookconfiguration/" + s.install.Name, "validatingwebhookconfiguration/" + s.install.Name} {
		namespace, name, _ := strings.Cut(s.Field(t, configuration, `{.metadata.annotations.cert-manager\.io/inject-ca-from}`), "/")
		kubectl := s.In(namespace)
		field := func(path string) string { return kubectl.Field(t, "certificate/"+name, path) }
		kubectl.Must(t, "get", "issuer", field("{.spec.issuerRef.name}"))
		pair, err := tlsutil.Issue(ca, strings.Fields(field("{.spec.dnsNames[*]}")), time.Now(), time.Hour)
		require.NoError(t, err)
		kubectl.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {ca.crt: %q, tls.crt: %q, tls.key: %q}}`,
			field("{.spec.secretName}"), ca.Cert, pair.Cert, pair.Key))
		s.Must(t, "patch", configuration, "--type=json", "-p",
			fmt.Sprintf(`[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":%q}]`, base64.StdEncoding.EncodeToString(ca.Cert)))
	}
}

func TestCertManagerManifestsLeadToAWorkingCertificate(t *testing.T) {
	t.Parallel()
	s := prepare(t, e2e.Options{Certs: "cert-manager"})
	s.applyWithCertManager(t)
	s.startReplicas(t, 1)
	s.awaitAdmission(t)
	assert.Contains(t, s.system().As(serviceAccount).Refused(t, "get", "secret", "usher-tls"), "forbidden")
}

func TestSecretValuesAndKeysAreInNoLogLine(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-s3cr3t"
	s := running(t, e2e.Options{ServeArgs: []string{"--log-level=debug"}, Policy: writeFile(t, "policy.yaml", podPolicy("pods", "256Mi")+`
  - name: copy-password
    match: {kinds: [Secret, ConfigMap]}
    default: [{path: metadata.annotations.copy, value: "${{ data.password }}"}]
  - name: digits-only
    match: {kinds: [Secret, ConfigMap]}
    require: [{path: data.password, regex: "[0-9]+"}]
`)})
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	assert.Contains(t, s.apps.Refused(t, "create", "configmap", "a", "--from-literal=password="+secret), secret, "the finding quotes it")
	refusal := s.apps.Refused(t, "create", "secret", "generic", "a", "--from-literal=password="+secret)
	assert.Contains(t, refusal, "digits-only")
	first := s.stored()
	s.rotateCA(t)
	s.awaitStoredIsServed(t)

	var logs string
	for _, replica := range s.install.Replicas() {
		logs += replica.Log()
	}
	assert.Regexp(t, `uid=[-0-9a-f]{36} .*kind=Secret .*changedBy=\[copy-password\]`, logs)
	assert.Regexp(t, `kind=ConfigMap .*deniedBy=\[digits-only\]`, logs)
	keyLine := func(key []byte) string { return strings.Split(string(key), "\n")[2] }
	for _, text := range []string{secret, encoded, "PRIVATE KEY", keyLine(first.CA.Key), keyLine(s.stored().Serving.Key)} {
		assert.NotContains(t, logs+refusal, text)
	}
	assert.NotRegexp(t, `[A-Za-z0-9+]{40}`, logs, "nothing is logged in base64 either")
}
