package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/command"
)

func TestTheAuditListsAnExceptionFrom30DaysBeforeItsLastDay(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: old}, spec: {containers: [{name: app, image: app}]}}"
	for until, want := range map[string]string{"1999-12-31": "ended on 1999-12-31", "2000-01-01": "ends on 2000-01-01", "2000-01-31": "ends on 2000-01-31", "2000-02-01": ""} {
		synctest.Test(t, func(t *testing.T) { // it is 1 January 2000 there
			path := filepath.Join(t.TempDir(), "policy.yaml")
			const policy = "{apiVersion: usher.internal/v1, kind: Policy, rules: [{name: r, requireImages: {digest: true}, except: [{namespaces: [old], until: %s}]}]}"
			require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, policy, until), 0o600))
			var out, warnings strings.Builder
			code := command.Run(t.Context(), command.Program{Name: "usher", Namespace: "usher-system"},
				[]string{"audit", "--strict", "--policy", path, "-"}, command.Streams{In: strings.NewReader(pod), Out: &out, Err: &warnings})
			assert.Equal(t, strings.HasPrefix(want, "ended"), code == 1, warnings.String())
			_, listed, _ := strings.Cut(out.String(), "the exception to r ")
			listed, _, _ = strings.Cut(listed, "\n")
			assert.Equal(t, want, listed)
		})
	}
}
