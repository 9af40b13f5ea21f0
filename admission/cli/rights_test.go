package cli_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "objects.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// asking refuses the Pods of a user who may not get Secrets.
func asking() *admission.Mux {
	mux := admission.NewMux()
	access := admission.Authorizer(mux)
	admission.Validate(mux, "asks", func(ctx context.Context, r *request) error {
		if allowed, _ := access.Can(ctx, r.User, authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: r.Namespace}); !allowed {
			r.Deny("", "may not")
		}
		return nil
	}, "Pod")
	return mux
}

// With static certificates the server has no right of its own, and no token.
func TestAProgramGetsTheRightsThatItAsksForAndAToken(t *testing.T) {
	own := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"no", "${name}: 'x'"}, Verbs: []string{"*"}}
	reviews := rbacv1.PolicyRule{APIGroups: []string{"authorization.k8s.io"}, Resources: []string{"subjectaccessreviews"}, Verbs: []string{"create"}}
	for name, c := range map[string]struct {
		mux     *admission.Mux
		options []cli.Option
		want    map[string][]rbacv1.PolicyRule
	}{
		"cluster":    {idle(), []cli.Option{cli.Rights(own)}, map[string][]rbacv1.PolicyRule{"ClusterRole": {own}}},
		"local":      {idle(), []cli.Option{cli.LocalRights(own)}, map[string][]rbacv1.PolicyRule{"Role": {own}}},
		"authorizer": {asking(), nil, map[string][]rbacv1.PolicyRule{"ClusterRole": {reviews}}},
		"all":        {asking(), []cli.Option{cli.Rights(own), cli.LocalRights(own)}, map[string][]rbacv1.PolicyRule{"ClusterRole": {reviews, own}, "Role": {own}}},
	} {
		code, out, errOut := run(t, c.mux, []string{"manifests", "--certs=static"}, c.options...)
		require.Zero(t, code, errOut)
		assert.Nil(t, find[appsv1.Deployment](t, out, "Deployment").Spec.Template.Spec.AutomountServiceAccountToken, name)
		for _, kind := range []string{"Role", "ClusterRole"} {
			if c.want[kind] == nil {
				assert.NotContains(t, out, "\nkind: "+kind, name)
				continue
			}
			assert.Equal(t, c.want[kind], find[rbacv1.Role](t, out, kind).Rules, name)
			assert.Equal(t, kind, find[rbacv1.RoleBinding](t, out, kind+"Binding").RoleRef.Kind, name)
		}
	}
}

func TestARightThatNoClusterWouldTakeIsRefused(t *testing.T) {
	get := []string{"get"}
	for _, option := range []cli.Option{
		cli.Rights(rbacv1.PolicyRule{Resources: []string{"pods"}, Verbs: get}),
		cli.Rights(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}}),
		cli.LocalRights(rbacv1.PolicyRule{NonResourceURLs: []string{"/metrics"}, Verbs: get}),
	} {
		assert.Panics(t, func() { run(t, idle(), []string{"version"}, option) })
	}
	assert.NotPanics(t, func() {
		run(t, idle(), []string{"version"}, cli.Rights(rbacv1.PolicyRule{NonResourceURLs: []string{"/metrics"}, Verbs: get}))
	})
}

func TestAWatchTakesItsNamespaceFromAFlag(t *testing.T) {
	var namespace string
	option := cli.Flags(func(flags *flag.FlagSet) { flags.StringVar(&namespace, "home", "", "") })
	mux := admission.NewMux()
	settings := admission.Watch[struct{}](mux, "ConfigMap", "*/settings").In(&namespace)
	admission.Validate(mux, "reads", func(ctx context.Context, r *request) error {
		found, err := settings.Get(ctx, "ops", "settings")
		r.Warn("", "found: %t", found != nil)
		return err
	}, "Pod")

	_, out, _ := run(t, mux, []string{"manifests", "--certs=static", "--home=ops"}, option)
	role := find[rbacv1.Role](t, out, "Role")
	assert.Equal(t, "ops", role.Namespace)
	assert.Equal(t, []string{"settings"}, role.Rules[0].ResourceNames)
	assert.NotContains(t, out, "ClusterRole")
	_, out, _ = run(t, mux, []string{"manifests", "--certs=static", "--home=*"}, option)
	assert.Equal(t, role.Rules, find[rbacv1.Role](t, out, "ClusterRole").Rules)

	objects := fileOf(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: ops}}")
	for home, want := range map[string]string{"ops": "found: true", "*": "found: true", "dev": "outside the scopes"} {
		_, out, _ = run(t, mux, []string{"check", "-", "--objects", objects, "--home", home}, option)
		assert.Contains(t, out, want, home)
	}
	for _, bad := range []string{"", "ops/other", "Ops"} {
		code, _, errOut := run(t, mux, []string{"manifests", "--home=" + bad}, option)
		assert.Equal(t, 2, code, bad)
		assert.Contains(t, errOut, "give it a namespace", bad)
	}
	code, _, _ := run(t, mux, []string{"version"}, option)
	assert.Zero(t, code, "a command that does not take the flag needs no namespace")
	assert.Panics(t, func() { admission.Watch[struct{}](mux, "Node").In(&namespace) })
}

func TestOfflineCommandsSayWhatTheyDoNotKnowOfAUser(t *testing.T) {
	const binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: Group, name: dev}]}"
	for want, c := range map[string]struct {
		args []string
		code int
	}{
		"the input has no roles or bindings":                                  {[]string{"check", "-"}, 1},
		`the ClusterRole "edit", to which the RoleBinding "b" refers, is not`: {[]string{"check", "-", "--group=dev", "--objects", fileOf(t, binding)}, 2},
		"a stored object has none, so the answer was yes":                     {[]string{"audit", "-"}, 0},
	} {
		code, out, errOut := run(t, asking(), c.args)
		assert.Equal(t, c.code, code, out+errOut)
		assert.Contains(t, out+errOut, want)
	}
}

func TestAnAuditAnswersForAnyoneButTheAuthorByTheRoles(t *testing.T) {
	roles := fileOf(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: Group, name: dev}, {kind: User, name: ann}]}`)
	for _, c := range []struct {
		user admission.User
		code int
	}{
		{admission.User{Groups: []string{"dev"}}, 1}, {admission.User{Groups: []string{"guests"}}, 0},
		{admission.User{Name: "ann"}, 1}, {admission.User{Name: "bob"}, 0},
	} {
		mux := admission.NewMux()
		access := admission.Authorizer(mux)
		admission.Validate(mux, "private", func(ctx context.Context, r *request) error {
			allowed, err := access.Can(ctx, c.user, authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: r.Namespace})
			if allowed {
				r.Deny("", "others can read its Secrets")
			}
			return err
		}, "Pod")
		code, out, errOut := run(t, mux, []string{"audit", "-", "--objects", roles})
		assert.Equal(t, c.code, code, "%v: %s%s", c.user, out, errOut)
		assert.NotContains(t, out+errOut, "the answer was yes")
	}
}
