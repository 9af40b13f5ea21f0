//go:build e2e

package outage

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/inspect"
)

func TestMain(m *testing.M) {
	// The tests spend their time waiting.
	if err := flag.Set("test.parallel", "7"); err != nil {
		panic(err)
	}
	e2e.Main(m)
}

// A site is an install whose policies cover the namespaces with the label site=NAME, such as apps.
type site struct {
	*e2e.Install
	cluster *e2e.Cluster
	name    string
	apps    e2e.Kubectl
	service *e2e.Service
}

func newSite(t *testing.T, cluster *e2e.Cluster, name string) *site {
	return &site{cluster: cluster, name: name, apps: cluster.NewNamespace(t, "site="+name, "team=blue")}
}

func serveArgs() []string { return []string{"--shutdown-delay=2s"} }

// write writes the manifests of a policy, with the command's own choice of who registers.
func (s *site) write(t *testing.T, policy string, flags ...string) {
	t.Helper()
	s.Install = s.cluster.Prepare(t, e2e.Options{Policy: policy, ManifestArgs: append([]string{"--name=" + s.name, "--register="}, flags...), ServeArgs: serveArgs()})
}

// applied returns a site whose two replicas have a policy with these rules in force.
func applied(t *testing.T, name, rules string) *site {
	t.Helper()
	return appliedTo(t, e2e.Shared(t), name, rules)
}

func appliedTo(t *testing.T, cluster *e2e.Cluster, name, rules string) *site {
	t.Helper()
	s := newSite(t, cluster, name)
	s.write(t, s.policy(t, rules))
	require.Empty(t, s.Apply(t))
	s.start(t)
	s.awaitWell(t)
	return s
}

// released is a site that is installed by Helm with these flags. It starts no replica.
func released(t *testing.T, name string, flags func(*site) []string) *site {
	t.Helper()
	s := newSite(t, e2e.Shared(t), name)
	s.Install = s.cluster.PrepareRelease(t, name, name+"-home", e2e.Options{ServeArgs: serveArgs()})
	s.HelmUpgrade(t, flags(s)...)
	return s
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *site) header(name string) string {
	return "apiVersion: usher.internal/v1\nkind: Policy\nname: " + name + "\nnamespaceSelector: {matchLabels: {site: " + s.name + "}}\n"
}

// forbidding is the rule that [site.keepWriting] tests.
const forbidding = "  - {name: forbidden, match: {kinds: [ConfigMap]}, require: [{path: metadata.labels.forbidden, present: false}]}\n"

// policy writes one that has these rules beside [forbidding].
func (s *site) policy(t *testing.T, rules string) string {
	return writeFile(t, s.header("main")+"rules:\n"+forbidding+rules)
}

// refusing is a rule that shows which policy is in force.
func refusing(name string) string {
	return "  - {name: marker, match: {kinds: [ConfigMap], names: [" + name + "]}, deny: it is marked}\n"
}

// change applies the whole folder for a policy.
func (s *site) change(t *testing.T, policy string) {
	t.Helper()
	s.WriteManifests(t, policy)
	require.Empty(t, s.Apply(t))
}

// put changes only the ConfigMap.
func (s *site) put(t *testing.T, policy string) {
	t.Helper()
	text, err := os.ReadFile(policy)
	require.NoError(t, err)
	s.home().Must(t, "patch", "configmap", s.name+"-policy", "-p", fmt.Sprintf(`{"data":{"policy.yaml":%q}}`, text))
}

func (s *site) home() e2e.Kubectl { return s.cluster.In(s.Namespace) }

func (s *site) launch(t *testing.T) {
	t.Helper()
	if s.service == nil {
		s.service = s.StartService(t)
	}
	s.LaunchReplica(t)
	s.LaunchReplica(t)
}

func (s *site) start(t *testing.T) {
	t.Helper()
	s.launch(t)
	s.service.AwaitEndpoints(t, s.Replicas()...)
}

func (s *site) kill() {
	for _, replica := range s.Replicas() {
		replica.Kill()
	}
}

func stop(t *testing.T, replicas []*e2e.Replica) {
	t.Helper()
	for _, replica := range replicas {
		replica.Signal(syscall.SIGTERM)
	}
	for _, replica := range replicas {
		replica.Wait(t)
	}
}

// survivesRestarts replaces both replicas under load, then stops both at once, and then kills both.
func (s *site) survivesRestarts(t *testing.T) {
	t.Helper()
	writes, old := s.keepWriting(t), s.Replicas()
	s.start(t)
	stop(t, old)
	writes.Finish(t, "writes through a rolling restart")

	stop(t, s.Replicas())
	s.start(t)
	s.keepWriting(t).Finish(t, "writes after both were stopped")
	s.kill()
	s.start(t)
	s.keepWriting(t).Finish(t, "writes after both were killed")
}

// create sends a dry run to the site's namespace. The path has %s for that.
func (s *site) create(path, object string) error {
	_, err := s.cluster.Request(http.MethodPost, fmt.Sprintf(path, s.apps.Namespace)+"?dryRun=All", object)
	return err
}

func (s *site) createConfigMap(name, labels string) error {
	return s.create("/api/v1/namespaces/%s/configmaps", fmt.Sprintf(`{"metadata":{"name":%q,"labels":{%s}}}`, name, labels))
}

func isDenial(err error) bool {
	return err != nil && strings.Contains(err.Error(), "denied the request")
}

// expect returns an error unless a write was denied just if it should be.
func expect(denial bool, err error) error {
	switch {
	case err != nil && !isDenial(err):
		return err
	case isDenial(err) != denial:
		return fmt.Errorf("%w: got %v", e2e.ErrMisjudged, err) //nolint:errorlint // it may be nil
	}
	return nil
}

// keepWriting takes turns at a good write, a forbidden one, and any others.
func (s *site) keepWriting(t *testing.T, writes ...func() error) *e2e.Load {
	writes = append(writes,
		func() error { return expect(false, s.createConfigMap("good", "")) },
		func() error { return expect(true, s.createConfigMap("bad", `"forbidden":"a"`)) })
	var turn atomic.Int64
	return e2e.StartLoad(t, 2, 60*time.Millisecond, func() error { return writes[int(turn.Add(1))%len(writes)]() })
}

func (s *site) usherStatus(t *testing.T, flags ...string) e2e.Result {
	t.Helper()
	return s.cluster.Usher(t, append([]string{"status", "--install", s.Namespace + "/" + s.name}, flags...)...)
}

// awaitWell is the documented step after a deploy.
func (s *site) awaitWell(t *testing.T, flags ...string) {
	t.Helper()
	result := s.usherStatus(t, append(flags, "--wait", e2e.Patience.String())...)
	require.Zero(t, result.ExitCode, result.Stdout+result.Stderr)
	require.Contains(t, result.Stdout, "All is well.")
}

// awaitFault returns the first fault of a kind that status reports, with exit code 1.
func (s *site) awaitFault(t *testing.T, reason health.Reason, flags ...string) (fault health.Fault) {
	t.Helper()
	e2e.Await(t, "status to report "+string(reason), func() bool {
		result := s.usherStatus(t, append(flags, "-o=json")...)
		var status inspect.Status
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &status), result.Stderr)
		i := slices.IndexFunc(status.Faults, func(f health.Fault) bool { return f.Reason == reason })
		if i >= 0 {
			require.Equal(t, 1, result.ExitCode)
			fault = status.Faults[i]
		}
		return i >= 0
	})
	t.Log(fault)
	return fault
}

// awaitRefusal requires that the step after a deploy fails, long before its wait is over, and that an Event and the metrics say so too.
func (s *site) awaitRefusal(t *testing.T, policy string, reason health.Reason) health.Fault {
	t.Helper()
	fault := s.awaitFault(t, reason, "--policy", policy, "--wait=1h")
	s.awaitAlarm(t, reason)
	for _, replica := range s.Replicas() {
		assert.Equal(t, 1.0, replica.Metric(t, "usher_policy_reload_failing"))
	}
	return fault
}

func (s *site) awaitAlarm(t *testing.T, reason health.Reason) {
	t.Helper()
	for _, replica := range s.Replicas() {
		e2e.Await(t, "the metric", func() bool { return replica.Metric(t, "usher_fault", `reason="`+string(reason)+`"`) == 1 })
	}
	e2e.Await(t, "the Event", func() bool {
		return strings.Contains(s.home().Must(t, "events", "--for=deployment/"+s.name, "--types=Warning"), " "+string(reason)+" ")
	})
}

func (s *site) entries(t *testing.T, path string) string {
	return s.cluster.Must(t, "get", "mutatingwebhookconfiguration,validatingwebhookconfiguration", s.name, "-o=jsonpath={.items[*].webhooks[*]"+path+"}")
}

// stages returns the versions that the validating configuration has while a change is made. It looks often and from
// the start, since on a busy machine a stage can pass before kubectl has finished an apply.
func (s *site) stages(t *testing.T, change func()) (versions []string) {
	t.Helper()
	looks := e2e.StartLoad(t, 1, 100*time.Millisecond, func() error {
		live, err := s.cluster.Request(http.MethodGet, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/"+s.name, "")
		versions = append(versions, live)
		return err
	})
	change()
	looks.Finish(t, "looks at the entries")
	return slices.Compact(versions)
}
