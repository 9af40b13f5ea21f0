//go:build e2e

package lifecycle

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

const cronJobs = "cronjobs.batch.example.com"

// conversionBundle returns the caBundle of a CustomResourceDefinition.
func (s *site) conversionBundle(name string) []byte {
	var crd struct {
		Spec struct {
			Conversion struct {
				Webhook struct {
					ClientConfig struct {
						CABundle []byte `json:"caBundle"`
					} `json:"clientConfig"`
				} `json:"webhook"`
			} `json:"conversion"`
		} `json:"spec"`
	}
	s.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+name, &crd)
	return crd.Spec.Conversion.Webhook.ClientConfig.CABundle
}

// issuerForConversion shakes hands as the API server would to convert a CronJob, and returns the CA's key ID.
func (s *site) issuerForConversion(replica *e2e.Replica) (string, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.conversionBundle(cronJobs))
	connection, err := tls.Dial("tcp", replica.Address, &tls.Config{RootCAs: roots, ServerName: s.install.Name + "." + s.install.Namespace + ".svc"})
	if err != nil {
		return "", err
	}
	defer connection.Close()
	return string(connection.ConnectionState().PeerCertificates[0].AuthorityKeyId), nil
}

func TestTheCronJobExampleIsReadAsEitherVersionThroughACARotation(t *testing.T) {
	t.Parallel()
	const account = "system:serviceaccount:cronjob-system:cronjob"
	example := func(name string) string { return e2e.Path(t, "examples/cronjob", name) }
	s := prepare(t, e2e.Options{Binary: e2e.Build(t, "./examples/cronjob")})
	s.ApplyCRDs(t, example("crd.yaml"))
	s.apply(t)
	s.startReplicas(t, 2)

	var refusal string
	e2e.Await(t, "a CronJob in v2 to be validated", func() bool {
		refusal = s.apps.Try(t, "create", "--dry-run=server", "-f", example("testdata/invalid.yaml")).Stderr
		return strings.Contains(refusal, "spec.schedule.minute")
	})
	assert.Contains(t, refusal, "(Forbidden)")
	assert.Contains(t, refusal, `spec.schedule.month: Invalid value: "0-3"`)
	collection := func(version string) string {
		return "/apis/batch.example.com/" + version + "/namespaces/" + s.apps.Namespace + "/cronjobs"
	}
	status, _ := s.Request(http.MethodPost, collection("v1"), `{"apiVersion":"batch.example.com/v1","kind":"CronJob","metadata":{"name":"a"},"spec":{"schedule":"daily"}}`)
	assert.Regexp(t, `"causes":\[\{"reason":"FieldValueInvalid","message":"[^}]*five fields[^}]*","field":"spec.schedule"\}\]\},"code":403`, status)

	apply := []string{"apply", "--server-side", "-f", example("testdata/v1.yaml"), "-f", example("testdata/v2.yaml")}
	s.apps.Must(t, apply...)
	s.apps.Must(t, apply...)
	const v1, v2 = "cronjobs.v1.batch.example.com/", "cronjobs.v2.batch.example.com/"
	assert.Equal(t, "30 1-5 Forbid backup 1", s.apps.Field(t, v2+"backup",
		"{.spec.schedule.minute} {.spec.schedule.dayOfWeek} {.spec.concurrencyPolicy} {.spec.jobTemplate..name} {.metadata.generation}"))
	assert.Equal(t, `0 6,18 * * * {"batch.example.com/time-zone":"Europe/Lisbon"} Forbid 1`, s.apps.Field(t, v1+"report",
		"{.spec.schedule} {.metadata.annotations} {.spec.concurrencyPolicy} {.metadata.generation}"))
	assert.Equal(t, "Europe/Lisbon ", s.apps.Field(t, v2+"report", "{.spec.timeZone} {.metadata.annotations}"))

	mayPatch := func(name string) bool {
		return strings.HasPrefix(s.As(account).Try(t, "auth", "can-i", "patch", "customresourcedefinitions/"+name).Stdout, "yes")
	}
	assert.True(t, mayPatch(cronJobs))
	assert.False(t, mayPatch("others.batch.example.com"))

	reads := e2e.StartLoad(t, 2, 20*time.Millisecond, func() error {
		for path, want := range map[string]string{
			collection("v1") + "/report": `"schedule":"0 6,18 * * *"`, collection("v2") + "/backup": `"minute":"30"`,
			collection("v2") + "?limit=500": `"timeZone":"Europe/Lisbon"`,
		} {
			if reply, err := s.Request(http.MethodGet, path, ""); err != nil || !strings.Contains(reply, want) {
				return fmt.Errorf("%s lacks %s: %w", reply, want, err)
			}
		}
		return nil
	})
	// The API server's kept connections would hide a certificate that it does not trust.
	handshakes := e2e.StartLoad(t, 1, 100*time.Millisecond, func() error {
		for _, replica := range s.install.Replicas() {
			if _, err := s.issuerForConversion(replica); err != nil && replica.Ready() {
				_, err = s.issuerForConversion(replica) // it may have become ready meanwhile
				return err
			}
		}
		return nil
	})
	replicas := s.install.Replicas()
	old, err := s.issuerForConversion(replicas[0])
	require.NoError(t, err)
	signedByOld := func(replica *e2e.Replica) bool {
		issuer, err := s.issuerForConversion(replica)
		require.NoError(t, err)
		return issuer == old
	}

	// While the definition cannot be given the new CA, that CA signs nothing.
	rights := s.Field(t, "clusterrole/cronjob", "{.rules}")
	setRights := func(rules string) {
		s.Must(t, "patch", "clusterrole/cronjob", "--type=merge", `-p={"rules":`+rules+`}`)
	}
	setRights(strings.Replace(rights, `["customresourcedefinitions"],"verbs":["get","list","watch","patch"]`, `["customresourcedefinitions"],"verbs":["get","list","watch"]`, 1))
	e2e.Await(t, "RBAC to change", func() bool { return !mayPatch(cronJobs) })
	s.system().Must(t, "annotate", "secret", "cronjob-tls", "usher.internal/rotate-ca=now")
	e2e.Await(t, "the webhook entries to have both CAs", func() bool { return s.registeredCAs(strings.Replace(validatingPath, "usher", "cronjob", 1)) == 2 })
	time.Sleep(6 * time.Second) // three rounds, of which a change of signer takes one
	assert.True(t, signedByOld(replicas[0]) && signedByOld(replicas[1]))

	setRights(rights)
	e2e.Await(t, "the new CA to be served", func() bool { return !signedByOld(replicas[0]) && !signedByOld(replicas[1]) })
	assert.Equal(t, 2, countCertificates(s.conversionBundle(cronJobs)))
	// A changed definition makes the API server connect afresh.
	s.system().Must(t, "annotate", "secret", "cronjob-tls", "usher.internal/keep-old-cas-until-")
	e2e.Await(t, "the old CA to go", func() bool { return countCertificates(s.conversionBundle(cronJobs)) == 1 })
	s.ApplyCRDs(t, example("crd.yaml"))
	assert.Equal(t, 1, countCertificates(s.conversionBundle(cronJobs)), "an apply keeps the caBundle")
	handshakes.Finish(t, "rounds of handshakes")
	reads.Finish(t, "rounds of three reads")
	assert.Positive(t, replicas[0].Metric(t, "usher_reviews_total", `outcome="converted"`)+replicas[1].Metric(t, "usher_reviews_total", `outcome="converted"`))
}

func twoVersions(kind, plural, conversion string) string {
	const version = "{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {%s: {type: integer}}}}}"
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: %s, plural: %[1]s}, versions: [%[3]s, %s], %s}}`,
		plural, kind, fmt.Sprintf(version, "v1", true, "size"), fmt.Sprintf(version, "v2", false, "length"), conversion)
}

func convertedBy(service string) string {
	return "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: " +
		service + "-system, name: " + service + ", path: /convert}}}}"
}

func TestAProgramCanWatchWhatItConverts(t *testing.T) {
	t.Parallel()
	s := prepare(t, e2e.Options{Binary: e2e.Build(t, "./internal/e2e/lifecycle/testdata/boxes")})
	s.Apply(t, twoVersions("Box", "boxes", convertedBy("boxes")))
	e2e.Await(t, "a Box to be stored", func() bool {
		_, err := s.Request(http.MethodPost, "/apis/example.com/v1/namespaces/"+s.apps.Namespace+"/boxes",
			`{"apiVersion":"example.com/v1","kind":"Box","metadata":{"name":"a"},"size":7}`)
		return err == nil
	})
	// The cache cannot fill before the Service has a ready replica to convert its list.
	s.apply(t)
	s.startReplicas(t, 1)
	replica := s.install.Replicas()[0]

	create := func(name, labels string) e2e.Result {
		return s.apps.Stdin("{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+", labels: "+labels+"}}").Try(t, "create", "--dry-run=server", "-f", "-")
	}
	e2e.Await(t, "a handler to list the Box as v2", func() bool {
		return strings.Contains(create("loud", "{ask: x}").Stderr, "configmaps beside boxes of [7]")
	})
	assert.Zero(t, create("quiet", "{ask: x}").ExitCode, "the group's match condition")
	assert.Zero(t, create("loud", "{}").ExitCode, "the group's object selector")
	page, err := exec.Command("curl", "-sS", "--noproxy", "*", replica.OpsAddress+"/lengths").Output()
	require.NoError(t, err)
	assert.Equal(t, "[7] <nil>", string(page))

	replica.AwaitLog(t, `name=crates.example.com reason="it is not installed"`)
	s.Apply(t, twoVersions("Crate", "crates", convertedBy("other")))
	replica.AwaitLog(t, "it names another webhook")
	assert.Empty(t, s.conversionBundle("crates.example.com"))

	s.Apply(t, twoVersions("Crate", "crates", ""))
	e2e.Await(t, "a definition with no conversion to be given one", func() bool {
		crate := s.apps.Stdin("{apiVersion: example.com/v2, kind: Crate, metadata: {name: a}, length: 3}")
		return crate.Try(t, "create", "--dry-run=server", "-f", "-", "-o=jsonpath={.length}").Stdout == "3"
	})
}
