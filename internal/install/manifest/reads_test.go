package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
)

func TestEveryModeGetsTheRightsOfItsLookUpsAndAToken(t *testing.T) {
	const odd = `it's "${name}" # [x]`
	webhook := dispatch.NewWebhook("default")
	webhook.Routes = []dispatch.Route{{Needs: []lookup.Need{
		{Kind: target.Of("networking.k8s.io/v1", "Ingress")},
		{Kind: target.Of("v1", "ConfigMap"), Name: odd, ByName: true},
		{Kind: target.Of("v1", "Service"), Namespace: "123"},
	}}}
	for _, certs := range []Certs{Self, Static, CertManager} {
		rulesOf := func(document []byte) []rbacv1.PolicyRule {
			var role rbacv1.Role
			require.NoError(t, yaml.UnmarshalStrict(document, &role))
			return role.Rules
		}
		plain, _ := byKind(t, shop(certs), nil)
		documents, kinds := byKind(t, shop(certs), nil, webhook)
		assert.Equal(t, append(rulesOf(plain["ClusterRole"]),
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{odd}, Verbs: []string{"get", "list", "watch"}},
			rbacv1.PolicyRule{APIGroups: []string{"networking.k8s.io"}, Resources: []string{"ingresses"}, Verbs: []string{"list", "watch"}},
		), rulesOf(documents["ClusterRole"]))
		assert.Contains(t, kinds, "ClusterRole ClusterRoleBinding Role RoleBinding ")
		assert.Contains(t, string(documents["Role"]), `namespace: "123"`)
		inOne := rulesOf(documents["Role"])
		assert.Equal(t, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"services"}, Verbs: []string{"list", "watch"}}, inOne[0])
		assert.Equal(t, certs != Static, len(inOne) > 1)
		assert.NotContains(t, string(documents["ServiceAccount"])+string(documents["Deployment"]), "automountServiceAccountToken")
	}

	webhook.Routes[0].Needs = webhook.Routes[0].Needs[2:]
	_, kinds := byKind(t, shop(Static), nil, webhook)
	assert.True(t, strings.HasPrefix(kinds, "Namespace ServiceAccount Role RoleBinding Service "), kinds)
}
