//go:build e2e

package lifecycle

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// A fleet is an install on the shared control plane, whose policy changes while its volumes never do.
type fleet struct {
	*e2e.Install
	cluster *e2e.Cluster
	name    string
	service *e2e.Service
	// Every policy of a history selects strict, and all but one select plain.
	plain, strict string
	// links has the way of each replica to the API server.
	links map[*e2e.Replica]*link
}

// newFleet leaves Install to the caller.
func newFleet(t *testing.T, name string) *fleet {
	t.Helper()
	cluster := e2e.Shared(t)
	return &fleet{
		cluster: cluster, name: name, links: map[*e2e.Replica]*link{},
		plain:  cluster.NewNamespace(t, name+"=a", name+"-too=a").Namespace,
		strict: cluster.NewNamespace(t, name+"=a", name+"-too=a", name+"-strict=a").Namespace,
	}
}

// appliedFleet runs two replicas with the first policy of the history. The flags are those of kubectl apply.
func appliedFleet(t *testing.T, name, register string, flags ...string) *fleet {
	t.Helper()
	f := newFleet(t, name)
	f.Install = f.cluster.Prepare(t, e2e.Options{
		Policy: f.policy(t, 0), ManifestArgs: []string{"--name=" + name, "--register=" + register}, ServeArgs: []string{"--shutdown-delay=5s"},
	})
	require.Empty(t, f.Apply(t, flags...))
	f.start(t)
	return f
}

// start returns when the first replica holds the Lease, and the first policy is in force.
func (f *fleet) start(t *testing.T) {
	t.Helper()
	f.service = f.StartService(t)
	f.addReplica(t)
	f.awaitInForce(t, 0)
	f.addReplica(t)
	f.cluster.AwaitWebhooks(t)
}

func (f *fleet) addReplica(t *testing.T) *e2e.Replica {
	t.Helper()
	l := &link{}
	f.Intercept(t, l.pass)
	replica := f.StartReplica(t)
	f.links[replica] = l
	f.service.AwaitEndpoints(t, f.Replicas()...)
	return replica
}

func (f *fleet) home() e2e.Kubectl { return f.cluster.In(f.Namespace) }

// history is what the policy goes through. At every step, all that [fleet.misjudgement]
// writes gets the same verdict, but by other rules and with other mutations.
func (f *fleet) history() []string {
	named := func(name, label string, rules ...string) string {
		return fmt.Sprintf("---\napiVersion: usher.internal/v1\nkind: Policy\nname: %s\nnamespaceSelector: {matchLabels: {%s: a}}\nrules:\n%s",
			name, f.name+label, strings.Join(rules, ""))
	}
	rule := func(name, body string) string {
		return fmt.Sprintf("  - {name: %s, match: {kinds: [ConfigMap], labels: {probe: \"*\"}}, %s}\n", name, body)
	}
	tier := func(value string) string {
		return rule("default-tier", "default: [{path: metadata.labels.tier, value: "+value+"}]") +
			rule("require-tier", "require: [{path: metadata.labels.tier, equals: "+value+"}]")
	}
	forbidden := rule("forbidden", "require: [{path: metadata.labels.forbidden, present: false}]")
	advice := named("advice", "", rule("advise", "action: warn, require: [{path: metadata.labels.advised, present: true}]"))
	history := []string{
		named("base", "", forbidden),
		named("base", "", forbidden, tier("gold")) + advice,
		named("renamed", "", forbidden, tier("gold")) + advice,
		named("renamed", "", forbidden, tier("silver")),
		named("renamed", "", tier("silver")) + named("moved", "-too", forbidden),
		named("moved", "-too", forbidden),
	}
	for step := range history {
		history[step] += named("strict", "-strict",
			rule("owner", "require: [{path: metadata.labels.owner, present: true}]"),
			rule("marker", fmt.Sprintf("require: [{path: metadata.labels.probe, noneOf: [step-%d]}]", step)))
	}
	return history
}

func (f *fleet) policy(t *testing.T, step int) string {
	t.Helper()
	return writeFile(t, "policy.yaml", f.history()[step])
}

// write creates a ConfigMap with these labels, as members of a JSON object.
func (f *fleet) write(namespace, labels string) (denied bool, err error) {
	_, err = f.cluster.Request(http.MethodPost, "/api/v1/namespaces/"+namespace+"/configmaps", `{"metadata":{"generateName":"probe-","labels":{`+labels+`}}}`)
	if err != nil && strings.Contains(err.Error(), "denied the request") {
		return true, nil
	}
	return false, err
}

// misjudgement returns a function that takes turns at valid and invalid writes. It fails for a wrong verdict, or none.
func (f *fleet) misjudgement() func() error {
	var turn atomic.Int64
	writes := []struct {
		namespace, labels string
		invalid           bool
	}{
		{f.plain, `"probe":"a"`, false},
		{f.plain, `"probe":"a","forbidden":"a"`, true},
		{f.strict, `"probe":"a","owner":"a"`, false},
		{f.strict, `"probe":"a"`, true},
	}
	return func() error {
		w := writes[int(turn.Add(1))%len(writes)]
		denied, err := f.write(w.namespace, w.labels)
		if err == nil && denied != w.invalid {
			err = fmt.Errorf("%w: denied is %t for {%s} in %s", e2e.ErrMisjudged, denied, w.labels, w.namespace)
		}
		return err
	}
}

func (f *fleet) keepWriting(t *testing.T) *e2e.Load {
	return e2e.StartLoad(t, 2, 30*time.Millisecond, f.misjudgement())
}

// inForce reports whether the write that only one step refuses is refused.
func (f *fleet) inForce(step int) bool {
	denied, _ := f.write(f.strict, fmt.Sprintf(`"probe":"step-%d","owner":"a"`, step))
	return denied
}

func (f *fleet) awaitInForce(t *testing.T, step int) {
	t.Helper()
	start := time.Now()
	e2e.Await(t, fmt.Sprint("step ", step, " to be in force"), func() bool { return f.inForce(step) })
	t.Logf("step %d was in force after %.1f s", step, time.Since(start).Seconds())
}

// sync applies the whole folder for a step.
func (f *fleet) sync(t *testing.T, step int, flags ...string) {
	t.Helper()
	f.WriteManifests(t, f.policy(t, step))
	assert.Empty(t, f.Apply(t, flags...))
}

func (f *fleet) configuration(kind string) string {
	text, _ := f.cluster.Request(http.MethodGet, "/apis/admissionregistration.k8s.io/v1/"+kind+"webhookconfigurations/"+f.name, "")
	return text
}

// awaitSteady waits for the end of a change, when no URL names a revision.
func (f *fleet) awaitSteady(t *testing.T) {
	t.Helper()
	e2e.Await(t, "the change to end", func() bool {
		return !strings.Contains(f.configuration("mutating")+f.configuration("validating"), "/revision/")
	})
}

func (f *fleet) assertNoDiff(t *testing.T, flags ...string) {
	t.Helper()
	diff := f.cluster.Try(t, append([]string{"diff", "-f", f.Dir}, flags...)...)
	assert.Zero(t, diff.ExitCode, diff.Stdout+diff.Stderr)
}
