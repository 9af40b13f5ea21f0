// Package managetest runs replicas of an install against an API server in memory, under testing/synctest.
// Each is a whole [manage.Manager], so a job is tested within the round that it has in a cluster.
package managetest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	jsonv1 "encoding/json"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi/fakeapi"
	"github.com/usher/usher/internal/cluster/manage"
	"github.com/usher/usher/internal/cluster/manage/certs"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/policy"
)

// The paths of the install's objects.
const (
	Namespace  = "/api/v1/namespaces/home"
	Secret     = Namespace + "/secrets/usher-tls"
	State      = Namespace + "/secrets/usher-state"
	ConfigMap  = Namespace + "/configmaps/usher-policy"
	Deployment = "/apis/apps/v1/namespaces/home/deployments/usher"
	Lease      = "/apis/coordination.k8s.io/v1/namespaces/home/leases/usher"
	Role       = "/apis/rbac.authorization.k8s.io/v1/clusterroles/usher"
	Binding    = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/usher"
	Mutating   = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/usher"
	Validating = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/usher"
)

const policyFolder = "/policy"

// A Cluster has one install.
type Cluster struct {
	T *testing.T
	*fakeapi.Server
	// Config is what replicas start from. A test may change it first.
	Config manage.Config
	// Always, if set, is checked after each write while the test waits.
	Always func() error
	// Unreachable keeps the API server from calling any replica.
	Unreachable atomic.Bool

	mutex    sync.Mutex
	replicas []*Replica
	// volume is the policy that the kubelet has delivered.
	volume    string
	forbidden func(*http.Request) bool
	refused   func(own.Entry) bool
	fault     *fault
	// decoded and verified spare the tests most of their own work.
	decoded  map[string]own.Configuration
	verified map[[2]string]bool
	running  sync.WaitGroup
}

// Run applies the default manifests with the policy "first", starts no replica, and runs the test in fake time.
func Run(t *testing.T, test func(*Cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cluster{T: t, Server: fakeapi.New(), decoded: map[string]own.Configuration{}, verified: map[[2]string]bool{}}
		c.Admit, c.Config = c.admit, manage.Config{
			Name: "usher", Lifetimes: certs.Lifetimes{CA: 24 * time.Hour, Serving: time.Hour},
			CheckRights: func(context.Context, []lookup.Need) error { return nil },
		}
		for _, path := range []string{Namespace, Role, Binding} {
			c.Merge(path, "{}")
		}
		c.Merge(Deployment, fmt.Sprintf(`{"spec":{"template":{"spec":{"volumes":[{"name":"policy","configMap":{"name":"usher-policy"}}],
			"containers":[{"args":["--policy=%[1]s"],"volumeMounts":[{"name":"policy","mountPath":"%[1]s"}]}]}}}}`, policyFolder))
		mutating, validating := manifest.Webhooks(manifest.Install{Name: "usher", Namespace: "home", Certs: manifest.Self}, nil)
		c.Merge(Mutating, encode(t, mutating))
		c.Merge(Validating, encode(t, validating))
		c.SetPolicy(Policy("first"))
		c.SetVolume(Policy("first"))
		defer func() {
			for _, r := range c.Replicas() {
				r.Kill()
			}
			c.running.Wait()
			time.Sleep(time.Second) // for the watches to end
		}()
		test(c)
	})
}

func encode[T any](t *testing.T, value T) string {
	text, err := jsonv1.Marshal(value) // as Kubernetes writes it
	assert.NoError(t, err)
	return string(text)
}

// Policy returns one that fills in a label and requires it, so that no two fit together.
func Policy(label string) string {
	return fmt.Sprintf(`apiVersion: usher.internal/v1
kind: Policy
name: %[1]s
rules:
  - {name: fill, match: {kinds: [Service]}, default: [{path: metadata.labels.%[1]s, value: a}]}
  - {name: check, match: {kinds: [Service]}, require: [{path: metadata.labels.%[1]s, present: true}]}
`, label)
}

func filesOf(text string) []policy.File {
	return []policy.File{{Name: policyFolder + "/policy.yaml", Data: []byte(text)}}
}

// Revision returns that of a policy.
func Revision(text string) string { return policy.RevisionOf(filesOf(text)) }

// UseCertManager leaves the certificates to another, whom every caBundle trusts. That halves the cost of a round.
func (c *Cluster) UseCertManager() {
	c.Config.CAFile = filepath.Join(c.T.TempDir(), "ca.crt")
	require.NoError(c.T, os.WriteFile(c.Config.CAFile, []byte("another's CA"), 0o600))
}

// SetPolicy changes the ConfigMap, and no volume.
func (c *Cluster) SetPolicy(text string) {
	c.Merge(ConfigMap, fmt.Sprintf(`{"data":{"policy.yaml":%q}}`, text))
}

// SetVolume changes the files of every replica.
func (c *Cluster) SetVolume(text string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.volume = text
}

// Forbid takes away the right to some calls, or to none with nil. A watch that is open stays so, as in a cluster.
func (c *Cluster) Forbid(calls func(*http.Request) bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.forbidden = calls
}

// Refuse has the cluster refuse a configuration with such an entry, or none with nil.
func (c *Cluster) Refuse(entries func(own.Entry) bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.refused = entries
}

// admit also fills in the default that an entry needs, and plays the watchdog's entry.
func (c *Cluster) admit(path string, object []byte) []byte {
	c.mutex.Lock()
	refused := c.refused
	c.mutex.Unlock()
	if refused != nil && slices.ContainsFunc(c.decode(object).Webhooks, refused) {
		return nil
	}
	if entries := slices.Clone(c.decode(object).Webhooks); len(entries) > 0 {
		for i, e := range entries {
			entries[i].ObjectSelector = cmp.Or(e.ObjectSelector, &metav1.LabelSelector{})
		}
		return fakeapi.Merged(object, `{"webhooks":`+encode(c.T, entries)+"}")
	}
	if path != Lease || c.Get(Lease) == nil || c.Unreachable.Load() {
		return object
	}
	for _, e := range c.Read(Mutating).Webhooks {
		if own.IsWatchdog(e) && slices.ContainsFunc(c.Ready(), func(r *Replica) bool { return r.IsTrustedBy(e.ClientConfig.CABundle) }) {
			return fakeapi.Merged(object, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, health.StampAnnotation, time.Now()))
		}
	}
	return object
}

// Read returns an object's metadata, and its entries if it has any. It is empty for a missing object.
func (c *Cluster) Read(path string) own.Configuration { return c.decode(c.Get(path)) }

func (c *Cluster) decode(text []byte) own.Configuration {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	object, known := c.decoded[string(text)]
	if !known && text != nil {
		assert.NoError(c.T, json.Unmarshal(text, &object))
		c.decoded[string(text)] = object
	}
	return object
}

// Entries returns those of a configuration, without the watchdog's.
func (c *Cluster) Entries(path string) []own.Entry {
	return slices.DeleteFunc(slices.Clone(c.Read(path).Webhooks), own.IsWatchdog)
}

// Enforces reports whether both configurations have entries, and all are for the policy of this label.
func (c *Cluster) Enforces(label string) bool {
	other := func(e own.Entry) bool { return !strings.HasPrefix(e.Name, label+".") }
	mutating, validating := c.Entries(Mutating), c.Entries(Validating)
	return len(mutating) > 0 && len(validating) > 0 && !slices.ContainsFunc(slices.Concat(mutating, validating), other)
}

// Report returns what the holder of the Lease has written there.
func (c *Cluster) Report() (report health.Report) {
	if text := c.Read(Lease).Metadata.Annotations[health.ReportAnnotation]; text != "" {
		require.NoError(c.T, json.Unmarshal([]byte(text), &report))
	}
	return report
}

// Install starts replicas, and waits until they enforce the policy and have nothing left to do.
func (c *Cluster) Install(replicas int) {
	c.T.Helper()
	for range replicas {
		c.Start()
	}
	c.Await("the install", 10*time.Second, func() bool { return len(c.Ready()) == replicas && c.Report().Registered })
}

// Await fails the test unless something comes true within a limit. It returns how long that took.
func (c *Cluster) Await(what string, limit time.Duration, done func() bool) time.Duration {
	c.T.Helper()
	start := time.Now()
	if !c.watch(limit, done) {
		require.FailNow(c.T, fmt.Sprintf("%s took more than %s%s", what, limit, c.fault), c.logs())
	}
	return time.Since(start)
}

// Pass lets time pass.
func (c *Cluster) Pass(duration time.Duration) {
	c.T.Helper()
	c.watch(duration, func() bool { return false })
}

func (c *Cluster) watch(limit time.Duration, done func() bool) bool {
	c.T.Helper()
	for end := time.Now().Add(limit); ; {
		synctest.Wait()
		changed := c.Changed()
		if c.Always != nil {
			if err := c.Always(); err != nil {
				require.FailNow(c.T, fmt.Sprint(err, c.fault), c.logs())
			}
		}
		if isDone := done(); isDone || !time.Now().Before(end) {
			return isDone
		}
		select {
		case <-changed:
		case <-time.After(min(100*time.Millisecond, time.Until(end))):
		}
	}
}

// logs returns the end of each replica's.
func (c *Cluster) logs() (all string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, r := range c.replicas {
		all += r.Replica + ":\n" + strings.Join(r.log[max(0, len(r.log)-12):], "")
	}
	return all
}
