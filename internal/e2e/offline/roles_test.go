//go:build e2e

package offline_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/access"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// No other test has these users or groups, so the bindings disturb none.
func TestRolesAnswerAsTheAPIServerDoes(t *testing.T) {
	cluster, roles, random := e2e.Shared(t), access.Roles{}, rand.New(rand.NewPCG(1, 2))
	one, two := cluster.NewNamespace(t).Namespace, cluster.NewNamespace(t).Namespace
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	add := func(kind, namespace, name, labels, fields string) {
		text := fmt.Sprintf(`{"metadata":{"name":%q,"labels":{%s}},%s}`, name, labels, fields)
		path := "/apis/rbac.authorization.k8s.io/v1/"
		if !strings.HasPrefix(kind, "Cluster") {
			path += "namespaces/" + namespace + "/"
		}
		path += strings.ToLower(kind) + "s"
		_, err := cluster.Request(http.MethodPost, path, text)
		require.NoError(t, err)
		t.Cleanup(func() { _, _ = cluster.Request(http.MethodDelete, path+"/"+name, "") })
		object, err := patch.Parse(text)
		require.NoError(t, err)
		require.NoError(t, roles.Add(target.Of("rbac.authorization.k8s.io/v1", kind), namespace, object))
	}
	rules := func() string {
		return fmt.Sprintf(`"rules":[{"apiGroups":[%q],"resources":[%q],"verbs":[%q],"resourceNames":[%s]}]`,
			pick("", "apps", "*"), pick("things", "things/scale", "*/scale", "things/*", "*"), pick("get", "use", "*"), pick("", "", `"a"`, `"*"`))
	}
	const users = 20
	for i := range users {
		name, whole := fmt.Sprint("generated-", i), fmt.Sprint("generated-whole-", i)
		add("ClusterRole", "", name, `"part-of":"`+whole+`"`, rules())
		add("ClusterRole", "", whole, "", `"aggregationRule":{"clusterRoleSelectors":[{"matchLabels":{"part-of":"`+whole+`"}}]}`)
		add("Role", one, name, "", rules())
		for j, kind := range []string{"RoleBinding", "RoleBinding", "ClusterRoleBinding"} {
			role, account := `"kind":"ClusterRole","name":"`+pick(name, whole)+`"`, `"namespace":"`+pick(one, two)+`",`
			if j == 0 {
				role, account = `"kind":"Role","name":"`+name+`"`, ""
			}
			add(kind, one, fmt.Sprint(name, "-", j), "", fmt.Sprintf(`"roleRef":{%s},"subjects":[{%s"name":%q}]`,
				role, pick(`"kind":"User",`, `"kind":"Group",`, `"kind":"ServiceAccount",`+account), name))
		}
		e2e.Await(t, "the aggregation", func() bool {
			role, _ := cluster.Request(http.MethodGet, "/apis/rbac.authorization.k8s.io/v1/clusterroles/"+whole, "")
			return strings.Contains(role, `"verbs"`)
		})
	}
	clusterAllows := func(q access.Question) bool {
		body, err := json.Marshal(map[string]access.Question{"spec": q})
		require.NoError(t, err)
		reply, err := cluster.Request(http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews", string(body))
		require.NoError(t, err)
		return strings.Contains(strings.ReplaceAll(reply, " ", ""), `"allowed":true`)
	}
	// The authorizer learns of each kind's objects in order, so these last ones show that it has all.
	for _, kind := range []string{"Role", "ClusterRole"} {
		add(kind, one, "generated-last", "", `"rules":[{"apiGroups":[""],"resources":["last"],"verbs":["get"]}]`)
		add(kind+"Binding", one, "generated-last", "", fmt.Sprintf(`"roleRef":{"kind":%q,"name":"generated-last"},"subjects":[{"kind":"User","name":%[1]q}]`, kind))
		e2e.Await(t, "the authorizer", func() bool {
			return clusterAllows(access.Question{User: kind, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: one, Verb: "get", Resource: "last"}})
		})
	}

	answers := map[bool]int{}
	for i := range 1000 {
		name := fmt.Sprint("generated-", i%users)
		q := access.Question{
			User: pick(name, "system:serviceaccount:"+pick(one, two)+":"+name), Groups: []string{pick(name, "generated-other")},
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: pick(one, one, two, ""), Verb: pick("get", "use"), Group: pick("", "apps"),
				Resource: pick("things", "things", "others"), Subresource: pick("", "scale"), Name: pick("", "a", "b"),
			},
		}
		allowed, err := roles.Allows(t.Context(), q)
		require.NoError(t, err)
		require.Equal(t, clusterAllows(q), allowed, "%v", &q)
		answers[allowed]++
	}
	t.Logf("%d were allowed, and %d not", answers[true], answers[false])
	assert.Greater(t, min(answers[true], answers[false]), 50)
}
