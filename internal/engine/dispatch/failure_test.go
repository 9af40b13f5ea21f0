package dispatch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

func advisory(route Route) Route {
	route.Advisory = true
	return route
}

// calls returns the entries by which the API server would send a request.
func calls(entries []Entry, req *review.Request) []Entry {
	resource := strings.TrimSuffix(req.Resource.Resource+"/"+req.Subresource, "/")
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
		return slices.ContainsFunc(e.Conditions, func(c Condition) bool { return c.Holds != nil && !c.Holds(req) }) ||
			!slices.ContainsFunc(e.Rules, func(r registration.RuleWithOperations) bool {
				wide := slices.Contains(r.Resources, target.Any) && req.Subresource == "" && req.Namespaced()
				return slices.Contains(r.Operations, registration.OperationType(req.Operation.String())) &&
					(r.APIGroups[0] == req.Resource.Group || r.APIGroups[0] == target.Any) && (wide || slices.Contains(r.Resources, resource))
			})
	})
}

func requestFor(t *testing.T, kind string, operation target.Operations, label string) *review.Request {
	t.Helper()
	to, err := target.Parse(kind)
	require.NoError(t, err)
	spec := review.Spec{Target: to, Operation: operation, Object: fmt.Appendf(nil, `{"metadata":{"labels":{%q:"a"}}}`, label), OldObject: []byte(`{}`)}
	if !to.ClusterScoped() {
		spec.Namespace = "shop"
	}
	req, err := review.Decode(string(spec.Encode()))
	require.NoError(t, err)
	return req
}

func TestPropertyARequestMakesOneCallThatFailsClosedOnlyForWhatIsEnforced(t *testing.T) {
	kinds := []string{"Pod", "Pod/status", "Deployment", "Deployment/scale", "Role", "ClusterRole", "Lease", "a.io/v1/Cog"}
	patterns := append([]string{"*", "apps/*/*", "rbac.authorization.k8s.io/*/*"}, kinds...)
	operations := []target.Operations{target.Create, target.Update, target.Delete}
	random := rand.New(rand.NewPCG(21, 0))
	seen := map[string]int{}
	for range 400 {
		var all, enforced []Route
		var described []string
		for range 1 + random.IntN(5) {
			route := validatorOf(t, "r", patterns[random.IntN(len(patterns))])
			if to := &route.Targets[0]; to.Subresource == "" {
				to.Operations = operations[random.IntN(3)]
				to.Operations |= operations[random.IntN(3)]
			} else if random.IntN(2) == 0 {
				route.WatchedDoors, route.Targets = []WatchedDoor{{Target: *to, Labels: []string{"team"}}}, nil
			}
			if route.Advisory = random.IntN(2) == 0; !route.Advisory {
				enforced = append(enforced, route)
			}
			all, described = append(all, route), append(described, fmt.Sprint(route.Advisory, route.Targets, route.WatchedDoors))
		}
		closedThroughout := webhookWith(all...)
		closedThroughout.FailurePolicy = registration.Fail
		wanted, strict, got := closedThroughout.Entries(Validate), webhookWith(enforced...).Entries(Validate), webhookWith(all...).Entries(Validate)
		for _, kind := range kinds {
			for i := range 2 * len(operations) {
				req := requestFor(t, kind, operations[i/2], []string{"team", "other"}[i%2])
				if req.Subresource != "" && req.Operation != target.Update {
					continue
				}
				made, about := calls(got, req), fmt.Sprint(req.Operation, " ", kind, " ", i%2, described)
				require.Len(t, made, min(len(calls(wanted, req)), 1), about)
				if len(made) == 1 {
					require.Equal(t, len(calls(strict, req)) == 0, made[0].FailsOpen, about)
					seen[fmt.Sprint(made[0].FailsOpen)]++
				}
			}
		}
	}
	assert.Greater(t, min(seen["true"], seen["false"]), 500)
}

func TestDuringAChangeTheStricterFailurePolicyHolds(t *testing.T) {
	before, err := NewTable(webhookWith(validatorOf(t, "r", "Pod"), advisory(validatorOf(t, "other", "Service"))))
	require.NoError(t, err)
	after := webhookWith(advisory(validatorOf(t, "r", "*")))
	failsOpen := func(w *Webhook, kind string) bool {
		made := calls(w.Entries(Validate), requestFor(t, kind, target.Create, "a"))
		require.Len(t, made, 1)
		return made[0].FailsOpen
	}
	for _, after.FailurePolicy = range []registration.FailurePolicyType{"", registration.Ignore} {
		assert.True(t, failsOpen(after, "Pod"))
		assert.False(t, failsOpen(after.AsStrictAs(before), "Pod"))
		assert.True(t, failsOpen(after.AsStrictAs(before), "Service"))
	}
}

func TestAnEntryKeepsItsNameUnlessBothFailurePoliciesAreNeeded(t *testing.T) {
	pods, services := validatorOf(t, "r", "Pod"), advisory(validatorOf(t, "r", "Service"))
	assert.Equal(t, []string{": [WRITE] [v1] [services]"}, outlineEntries(services))
	assert.Equal(t, []string{": [WRITE] [v1] [pods]", ".advisory: [WRITE] [v1] [services]"}, outlineEntries(pods, services))
}
