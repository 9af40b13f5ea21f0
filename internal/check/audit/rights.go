package audit

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/engine/dispatch"
)

// rightsInterval is how often a right that is missing is asked for again.
const rightsInterval = 5 * time.Second

// rights finds the kinds that a timed audit may not list, without waiting for the next audit.
type rights struct {
	table   *dispatch.Table
	askedAt time.Time
	missing atomic.Pointer[[]string]
}

// granted asks for a new table's rights, or for those that were missing. It reports whether the last of those has just come.
func (r *rights) granted(ctx context.Context, api *kubeapi.Client, table *dispatch.Table) bool {
	lacked := r.missing.Load() != nil
	if table == r.table && (!lacked || time.Since(r.askedAt) < rightsInterval) {
		return false
	}
	r.table, r.askedAt = table, time.Now()
	var missing []string
	for _, kind := range ServerKinds(table) {
		// After an error, the audit itself will show it.
		if allowed, err := api.May(ctx, kubeapi.Access{Verb: "list", Group: kind.Group, Resource: kind.Resource}); err == nil && !allowed {
			missing = append(missing, kind.Kind)
		}
	}
	if missing == nil {
		r.missing.Store(nil)
		return lacked
	}
	r.missing.Store(new(slices.Compact(slices.Sorted(slices.Values(missing)))))
	return false
}

// Faults names the kinds that the audit may not list.
func (t *Timer) Faults() []health.Fault {
	missing := t.rights.missing.Load()
	if missing == nil || !t.OnDuty() {
		return nil
	}
	return []health.Fault{{
		Reason: health.MissingRight, Message: "the timed audit may not list " + strings.Join(*missing, ", "), Remedy: health.RemedyForRights,
	}}
}
