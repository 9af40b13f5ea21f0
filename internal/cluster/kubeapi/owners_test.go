package kubeapi

import (
	"fmt"
	"net/http"
	"path"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/target"
)

func TestAnOwnersSelectorIsRememberedOnlyIfItCannotChange(t *testing.T) {
	var calls atomic.Int32
	client := newClient(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		switch path.Base(r.URL.Path) {
		case "absent":
			w.WriteHeader(http.StatusNotFound)
		case "forbidden":
			w.WriteHeader(http.StatusForbidden)
		default:
			fmt.Fprint(w, `{"metadata":{"uid":"real"},"spec":{"selector":{"app":"web"}}}`)
		}
	})
	owners := &Owners{Connect: func() (*Client, error) { return client, nil }}
	replicaSet, controller := target.Of("apps/v1", "ReplicaSet"), target.Of("v1", "ReplicationController")
	for _, c := range []struct {
		kind                 target.Target
		namespace, name, uid string
		selector, failure    string
		callsForTwoInARow    int
	}{
		{replicaSet, "shop", "web", "real", `[{"app":"web"}]`, "", 1},
		{replicaSet, "shop", "web", "false", "null", "", 2},
		{replicaSet, "bank", "absent", "real", "null", "", 2},
		{replicaSet, "shop", "../secrets/a", "real", "null", "", 0},
		{replicaSet, "shop", "forbidden", "real", "null", "the server has no right to get replicasets.apps", 2},
		{controller, "shop", "web", "real", `[{"app":"web"}]`, "", 2},
	} {
		calls.Store(0)
		for range 2 {
			selector, err := owners.Selectors(t.Context(), ownership.Reference{Kind: c.kind, Namespace: c.namespace, Name: c.name, UID: c.uid})
			if assert.JSONEq(t, c.selector, string(selector.JSON()), c); c.failure == "" {
				require.NoError(t, err)
			} else {
				assert.EqualError(t, err, c.failure)
			}
		}
		assert.EqualValues(t, c.callsForTwoInARow, calls.Load(), c)
	}

	for i := range 2 * mostOwners {
		owners.remember(fmt.Sprint(i), "{}")
	}
	assert.LessOrEqual(t, len(owners.selectors), mostOwners)
}
