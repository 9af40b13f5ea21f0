package change

import (
	"context"

	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/serve/server"
)

// A replica never trades a policy that works for one that does not. These are the checks of a table before it is loaded.

// firstCheck is for a table that has never been in force, in a replica that has no other.
func (f *Follower) firstCheck(ctx context.Context) server.Check {
	return func(table *dispatch.Table) error {
		if err := f.checkRights(ctx, table.Needs()); err != nil {
			return err
		}
		return f.entriesCheck(ctx)(table)
	}
}

// inForceCheck is for the revision in force, which starts without its rights. A new image may read more than the last did, though.
func (f *Follower) inForceCheck(ctx context.Context, live []own.Configuration) server.Check {
	return func(table *dispatch.Table) error {
		if rights := registeredIn(live).Rights; rights == "" || rights == digestOfRights(table) {
			return nil
		}
		return f.checkRights(ctx, table.Needs())
	}
}

// entriesCheck finds what only the cluster can, such as a match condition that does not compile, or a platform's rule against wildcards.
func (f *Follower) entriesCheck(ctx context.Context) server.Check {
	return func(table *dispatch.Table) error {
		served := manifest.Served{Webhooks: table.Webhooks()}
		if err := f.registrar.Try(ctx, served, served); err != nil {
			return err
		}
		current := f.policy.Table()
		if current == nil {
			return nil
		}
		mutators, validators := bridge(current, table, dispatch.Pin{Revision: "current", Or: "next"})
		err := f.registrar.Try(ctx, mutators, validators)
		// A change must be able to get past entries that are refused by themselves.
		if alone := (manifest.Served{Webhooks: current.Webhooks()}); err != nil && f.registrar.Try(ctx, alone, alone) != nil {
			return nil
		}
		return err
	}
}
