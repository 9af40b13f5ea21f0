package managetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/kubeapi/fakeapi"
	"github.com/usher/usher/internal/cluster/manage"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/serve/metrics"
	"github.com/usher/usher/internal/serve/server"
)

// A Replica is a Manager, with its way to the API server.
type Replica struct {
	*manage.Manager
	Policy *server.Policy
	// Ended gets the error with which the replica gives up.
	Ended chan error

	cluster         *Cluster
	log             []string
	cancel          func()
	stopped, killed atomic.Bool
}

// Start wires a replica as the serve command does.
func (c *Cluster) Start() *Replica {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Replica{cluster: c, cancel: cancel, Ended: make(chan error, 1)}
	atHand := func(*dispatch.Table) (func(), error) { return func() {}, nil }
	r.Policy = server.NewPolicy(policyFolder, server.Loader{Read: c.readVolume, Compile: compile, Start: atHand, Prepare: atHand})

	config := c.Config
	config.API, config.Replica, config.Policy = kubeapi.Over(r, "home", "usher"), fmt.Sprint("usher-", len(c.replicas)), r.Policy
	config.Log, config.Metrics = slog.New(slog.NewTextHandler(r, nil)), &metrics.Registry{}
	config.Ready, config.Report = r.isReady, func() health.Report {
		report := health.Report{Serving: r.Policy.Serving(), Faults: r.Faults()}
		if refusal := r.Policy.Refused(); refusal != nil {
			report.Refused = refusal.Revision
		}
		return report
	}
	r.Manager = manage.New(config)
	c.mutex.Lock()
	c.replicas = append(c.replicas, r)
	c.mutex.Unlock()
	c.running.Go(func() { r.Run(ctx) })
	c.running.Go(func() {
		if err := r.Change.Run(ctx, server.NewWatcher("policy", config.Log, config.Metrics)); err != nil {
			r.Stop()
			r.Ended <- err
		}
	})
	return r
}

func (c *Cluster) readVolume() ([]policy.File, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return filesOf(c.volume), nil
}

func compile(files []policy.File) (*dispatch.Table, error) {
	set, err := policy.Compile(files)
	if err != nil {
		return nil, err
	}
	return dispatch.NewTable(set.Webhooks...)
}

// Replicas returns those that have been neither stopped nor killed.
func (c *Cluster) Replicas() []*Replica {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(c.replicas), func(r *Replica) bool { return r.stopped.Load() })
}

// Ready returns the replicas that the Service sends calls to.
func (c *Cluster) Ready() []*Replica {
	return slices.DeleteFunc(c.Replicas(), func(r *Replica) bool { return !r.isReady() })
}

// Holders returns the replicas that take the Lease for theirs.
func (c *Cluster) Holders() []*Replica {
	return slices.DeleteFunc(c.Replicas(), func(r *Replica) bool { return !r.Lease.Held() })
}

func (r *Replica) isReady() bool {
	return (r.cluster.Config.CAFile != "" || r.Certs.Certificate() != nil) && r.Change.Ready() == nil
}

// Stop is SIGTERM. It does not wait.
func (r *Replica) Stop() {
	r.stopped.Store(true)
	r.cancel()
}

// Kill lets no further call reach the API server.
func (r *Replica) Kill() {
	r.killed.Store(true)
	r.Stop()
}

// IsTrustedBy reports whether a caller with this caBundle would accept the replica's certificate now.
func (r *Replica) IsTrustedBy(bundle []byte) bool {
	c := r.cluster
	if c.Config.CAFile != "" {
		return len(bundle) > 0
	}
	leaf := r.Certs.Certificate().Leaf
	c.mutex.Lock()
	defer c.mutex.Unlock()
	key := [2]string{string(leaf.Raw), string(bundle)}
	if _, known := c.verified[key]; !known {
		c.verified[key] = certset.ParseAuthorities(bundle, time.Now()).IssuerOf(leaf) != nil
	}
	return c.verified[key] && time.Now().Before(leaf.NotAfter)
}

// HasFault reports whether the replica says that it has one of this kind.
func (r *Replica) HasFault(reason health.Reason) bool {
	return slices.ContainsFunc(r.Faults(), func(f health.Fault) bool { return f.Reason == reason })
}

// Write takes the replica's log, which a test that fails shows.
func (r *Replica) Write(line []byte) (int, error) {
	r.cluster.mutex.Lock()
	defer r.cluster.mutex.Unlock()
	r.log = append(r.log, string(line))
	return len(line), nil
}

// RoundTrip is the replica's way to the API server, where the faults are.
func (r *Replica) RoundTrip(call *http.Request) (*http.Response, error) {
	c := r.cluster
	if r.killed.Load() {
		return nil, errors.New("the replica is dead")
	}
	c.mutex.Lock()
	f, forbidden := c.fault, c.forbidden != nil && c.forbidden(call)
	strikes := f.strikes(call)
	c.mutex.Unlock()
	switch {
	case forbidden:
		return fakeapi.Reply(http.StatusForbidden, nil), nil
	case !strikes:
		return c.RoundTrip(call)
	case f.after:
		if response, err := c.RoundTrip(call); err == nil {
			_ = response.Body.Close() // the reply is lost
		}
	}
	if f.kills {
		r.Kill()
	}
	return fakeapi.Reply(http.StatusServiceUnavailable, nil), nil
}
