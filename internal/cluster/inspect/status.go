package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/policy"
)

// The reasons that only an observer can see.
const (
	down                health.Reason = "Down"
	replicaNotReady     health.Reason = "ReplicaNotReady"
	notInForce          health.Reason = "NotInForce"
	certificateExpiring health.Reason = "CertificateExpiring"
)

// A Status is how an install is.
type Status struct {
	Install  string `json:"install"`
	Healthy  bool   `json:"healthy"`
	Replicas struct {
		Wanted int   `json:"wanted"`
		Pods   []Pod `json:"pods"`
		// Holder has the Lease.
		Holder string `json:"leaseHolder,omitzero"`
	} `json:"replicas"`
	Policy struct {
		// InForce is a revision, and NotLoaded that of a policy which the replicas have refused.
		InForce   string `json:"inForce,omitzero"`
		NotLoaded string `json:"notLoaded,omitzero"`
	} `json:"policy"`
	Entries []Entry `json:"entries"`
	// Reached is the watchdog's finding: that the API server gets through to a replica.
	Reached      bool `json:"reached"`
	Certificates struct {
		Serving time.Time `json:"servingExpires,omitzero"`
		CA      time.Time `json:"caExpires,omitzero"`
	} `json:"certificates"`
	Faults []health.Fault `json:"faults"`

	// refusal is the reason, if the policy that is waited for has been refused.
	refusal health.Reason
}

// A Pod is one of the Deployment's. State is "ready", "pending", or what is wrong.
type Pod struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

// An Entry is one of a webhook configuration's.
type Entry struct {
	Phase         string `json:"phase"`
	Name          string `json:"name"`
	FailurePolicy string `json:"failurePolicy"`
}

// A Query says which install to look at, and what to expect of it.
type Query struct {
	API     *kubeapi.Client
	Install Install
	// Program is the command's name, for remedies.
	Program string
	// Policy, if set, must be the one in force.
	Policy []policy.File
	// Wait is how long to wait for all to be well.
	Wait time.Duration
	// Compile finds the mistake in a policy that no replica is alive to name.
	Compile func([]policy.File) error
}

const (
	// secondLook is how long what may be passing is looked at again: a change of policy, or one call that got no answer.
	secondLook = 12 * time.Second
	// retried is the time in which a replica has tried a policy again, after the apply that brought its rights.
	retried = 4 * time.Second
)

// observer is a query with what it has seen.
type observer struct {
	Query
	lease *lease
}

// Look returns an error only if it cannot tell how the install is.
func Look(ctx context.Context, q Query) (*Status, error) {
	o, start := &observer{Query: q}, time.Now()
	for {
		s, err := o.look(ctx)
		waited := time.Since(start)
		switch {
		case err != nil && (waited >= q.Wait || ctx.Err() != nil || kubeapi.IsForbidden(err)):
			return nil, err
		case err != nil:
		case s.Healthy, s.refusal == health.PolicyNotLoaded:
			return s, nil
		case s.refusal != "" && s.refusal != health.CannotManage:
			if waited >= retried {
				return s, nil
			}
		case waited >= q.Wait && (waited >= secondLook || slices.ContainsFunc(s.Faults, isLasting)):
			return s, nil
		}
		if err := pause(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

func isLasting(f health.Fault) bool { return f.Reason != notInForce && f.Reason != health.Unreachable }

func (o *observer) look(ctx context.Context) (*Status, error) {
	found, err := o.readDeployment(ctx)
	var heard sign
	switch {
	case err != nil || found.deployment == nil:
	case found.deployment.Managed():
		heard, err = o.awaitRenewal(ctx)
	default:
		heard, err = o.probe(ctx)
	}
	if err == nil {
		err = o.readRest(ctx, found, heard)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot tell how %s is: %w", o.Install, err)
	case found.deployment == nil && len(found.entries) == 0:
		return nil, errors.New("there is no install " + o.Install.String() + ": name yours with --install NAMESPACE/NAME")
	case found.deployment != nil && !found.deployment.Managed() && found.missing == nil && !found.hasWatchdog():
		return nil, errOlderServer
	}
	return o.assess(found, heard), nil
}
