package manage

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/serve/server"
)

// A replica never trades a policy that works for one that does not. These are the checks of a table before it is loaded.

// firstCheck is for a table that has never been in force, in a replica that has no other.
func (m *Manager) firstCheck(ctx context.Context) server.Check {
	return func(table *dispatch.Table) error {
		if err := m.config.CheckRights(ctx, table.Needs()); err != nil {
			return err
		}
		return m.entriesCheck(ctx)(table)
	}
}

// inForceCheck is for the revision in force, which starts without its rights. A new image may read more than the last did, though.
func (m *Manager) inForceCheck(ctx context.Context, live []configuration) server.Check {
	return func(table *dispatch.Table) error {
		if rights := registeredIn(live).Rights; rights == "" || rights == digestOfRights(table) {
			return nil
		}
		return m.config.CheckRights(ctx, table.Needs())
	}
}

// entriesCheck finds what only the cluster can, such as a match condition that does not compile, or a platform's rule against wildcards.
func (m *Manager) entriesCheck(ctx context.Context) server.Check {
	return func(table *dispatch.Table) error {
		own := manifest.Served{Webhooks: table.Webhooks()}
		if err := m.tryEntries(ctx, own, own); err != nil {
			return err
		}
		current := m.follower.policy.Table()
		if current == nil {
			return nil
		}
		mutators, validators := bridge(current, table, dispatch.Pin{Revision: "current", Or: "next"})
		err := m.tryEntries(ctx, mutators, validators)
		// A change must be able to get past entries that are refused by themselves.
		if alone := (manifest.Served{Webhooks: current.Webhooks()}); err != nil && m.tryEntries(ctx, alone, alone) != nil {
			return nil
		}
		return err
	}
}

// A dry run does not meet etcd's limit of 1.5 MiB. Each entry is still to get its caBundle and managedFields.
const mostStored, addedToEntry = 1400 << 10, 3 << 10

func (m *Manager) tryEntries(ctx context.Context, mutators, validators manifest.Served) error {
	wanted, err := m.configurationsFor(ctx, mutators, validators)
	for phase := 0; err == nil && phase < len(wanted); phase++ {
		c, ref := wanted[phase], m.configurations[phase].Ref
		if text, _ := json.Marshal(c); len(text)+addedToEntry*len(c.Webhooks) > mostStored {
			return entriesRefused(fmt.Errorf("%d entries are too many to store", len(c.Webhooks)))
		}
		if err = m.api.TryPatch(ctx, ref, configuration{Webhooks: c.Webhooks}, nil); kubeapi.IsNotFound(err) {
			err = m.api.TryCreate(ctx, ref, c)
		}
		if kubeapi.IsRefusal(err) {
			return entriesRefused(err)
		}
	}
	if err != nil {
		return health.NoAnswer(err)
	}
	return nil
}

func entriesRefused(err error) health.Fault {
	return health.Fault{
		Reason: health.EntriesRefused, Message: "the cluster refuses the webhook entries: " + err.Error(),
		Remedy: "change what that names in the policy, such as a wildcard in kinds or a match condition, and apply it again",
	}
}

// isRefused reports whether err is the cluster's refusal of entries.
func isRefused(err error) bool {
	fault, _ := errors.AsType[health.Fault](err)
	return fault.Reason == health.EntriesRefused
}
