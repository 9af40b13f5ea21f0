package cli_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

type request = admission.Request[struct{}]

func muxOf(handler func(*request)) *admission.Mux {
	mux := admission.NewMux()
	admission.Validate(mux, "test", func(_ context.Context, r *request) error { handler(r); return nil }, "Pod")
	return mux
}

func idle() *admission.Mux { return muxOf(func(*request) {}) }

const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}"

// run gives the command a Pod as its standard input.
func run(t *testing.T, mux *admission.Mux, args []string, options ...cli.Option) (code int, out, errOut string) {
	var stdout, stderr strings.Builder
	code = cli.Run(t.Context(), mux, args, append(options, cli.Name("hook"), cli.Streams(strings.NewReader(pod), &stdout, &stderr))...)
	return code, stdout.String(), stderr.String()
}

func find[T any](t *testing.T, manifests, kind string) (object T) {
	t.Helper()
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if strings.Contains("\n"+document, "\nkind: "+kind+"\n") {
			require.NoError(t, yaml.Unmarshal([]byte(document), &object))
			return object
		}
	}
	require.Failf(t, "an object is missing", "no %s in:\n%s", kind, manifests)
	return object
}

func TestOwnFlagsReachTheHandlersTheHelpAndTheDeployment(t *testing.T) {
	var greeting string
	mux := muxOf(func(r *request) { r.Deny("", "%s", greeting) })
	flags := cli.Flags(func(flags *flag.FlagSet) {
		flags.StringVar(&greeting, "greeting", "hello", "what to say")
		flags.Bool("loud", false, "shout")
		flags.Duration("pause", 0, "how long to wait")
		flags.Func("also", "more to say (repeatable)", func(string) error { return nil })
	})

	code, out, _ := run(t, mux, []string{"check", "-", "--loud", "--greeting", "go away"}, flags)
	assert.Equal(t, 1, code)
	assert.Contains(t, out, "go away")
	for _, args := range [][]string{{"--help"}, {"serve", "--help"}, {"test", "--help"}, {"manifests", "--help"}} {
		_, out, _ = run(t, mux, args, flags)
		assert.Contains(t, out, "  --greeting string\n        what to say (default hello)\n", args)
	}
	for given, cause := range map[string]string{"--pause=soon": `invalid value "soon" for flag -pause`, "--greting=a": "did you mean --greeting?"} {
		code, _, errOut := run(t, mux, []string{"manifests", given}, flags)
		assert.Equal(t, 2, code)
		assert.Contains(t, errOut, cause)
	}

	long := strings.Repeat("many words ", 30)
	_, out, _ = run(t, mux, []string{"manifests", "--also", "a: #b\n- c", "--loud", "--image=hook:1", "--also=$(HOME) ${name} $$", "-greeting", long}, flags)
	args := find[appsv1.Deployment](t, out, "Deployment").Spec.Template.Spec.Containers[0].Args
	assert.Equal(t, []string{"--also=a: #b\n- c", "--loud=true", "--also=$$(HOME) $${name} $$$$", "--greeting=" + long}, args[len(args)-4:])
}

func TestABuiltInFlagGivesWayToTheProgramsOwn(t *testing.T) {
	own := map[string]string{}
	flags := cli.Flags(func(flags *flag.FlagSet) {
		for _, name := range []string{"image", "listen", "manage", "policy", "ops"} {
			flags.Func(name, "the program's", func(value string) error { own[name] = value; return nil })
		}
	})
	code, out, notes := run(t, idle(), []string{"manifests", "--image=agent:1", "--policy=lax", "--usher-image=hook:1", "--listen=closely"}, flags)
	require.Zero(t, code, notes)
	container := find[appsv1.Deployment](t, out, "Deployment").Spec.Template.Spec.Containers[0]
	assert.Equal(t, "hook:1", container.Image)
	assert.Equal(t, []string{
		"serve", "--usher-listen=:8443", "--ops-listen=:8080", "--shutdown-delay=10s", "--usher-manage",
		"--image=agent:1", "--policy=lax", "--listen=closely",
	}, container.Args)
	assert.Equal(t, "note: --policy is the program's own flag; that of manifests is --usher-policy\n", notes)

	// The server takes those arguments, and gets as far as checking them.
	clear(own)
	_, _, errOut := run(t, idle(), append(container.Args, "--cert-lifetime=1s"), flags)
	assert.Contains(t, errOut, "--cert-lifetime must be at least")
	assert.Equal(t, map[string]string{"image": "agent:1", "policy": "lax", "listen": "closely"}, own)

	_, out, _ = run(t, idle(), []string{"serve", "--help"}, flags)
	assert.Contains(t, out, "  --usher-listen ADDR\n")
	assert.Contains(t, out, "  --listen value\n        the program's\n")

	for _, reserved := range []string{"help", "usher-image"} {
		assert.PanicsWithValue(t, "cli: the flag --"+reserved+" needs another name: help and usher-* are reserved", func() {
			run(t, idle(), []string{"version"}, cli.Flags(func(flags *flag.FlagSet) { flags.String(reserved, "", "") }))
		})
	}
}

func TestAGroupHasEntriesOfItsOwnAndInheritsTheRest(t *testing.T) {
	mux := idle()
	judge := func(group *admission.Mux) {
		admission.Validate(group, "test", func(context.Context, *request) error { return nil }, "Pod")
	}
	judge(mux.Group("plain"))
	judge(mux.Group("own", admission.NamespaceSelector("env=test,tier!=free"), admission.ObjectSelector("a=b"),
		admission.MatchCondition("people", "!request.userInfo.username.startsWith('system:')"), admission.FailOpen(), admission.Timeout(time.Second)))
	_, out, _ := run(t, mux, []string{"manifests", "--register=manifests"}, cli.NamespaceSelector("env=prod"), cli.Timeout(7*time.Second))

	var entries []string
	for _, e := range find[registration.ValidatingWebhookConfiguration](t, out, "ValidatingWebhookConfiguration").Webhooks {
		namespaces := regexp.MustCompile(`,kubernetes.io[^)]*\)`).ReplaceAllString(metav1.FormatLabelSelector(e.NamespaceSelector), "")
		entries = append(entries, fmt.Sprint(*e.ClientConfig.Service.Path, " ", *e.FailurePolicy, " ", *e.TimeoutSeconds, " ", namespaces, " ",
			metav1.FormatLabelSelector(e.ObjectSelector), " ", len(e.MatchConditions)))
	}
	assert.Equal(t, []string{
		"/validate/handlers Fail 7 env=prod <none> 1",
		"/validate/plain Fail 7 env=prod <none> 1",
		"/validate/own Ignore 1 env=prod,env in (test),tier notin (free) a=b 1",
	}, entries)
}

func converting(pairs ...[2]string) *admission.Mux {
	mux, same := admission.NewMux(), func(_, _ *struct{}) error { return nil }
	for _, pair := range pairs {
		admission.Convert(mux, "example.com/Box(boxes)", pair[0], pair[1], same, same)
	}
	return mux
}

func TestManifestsSayWhatAConvertedDefinitionNeeds(t *testing.T) {
	for certs, advice := range map[string]string{
		"self":         "The server adds the caBundle",
		"cert-manager": "cert-manager.io/inject-ca-from: ops/hook",
		"static":       "hook certs --inject",
	} {
		code, out, notes := run(t, converting([2]string{"v1", "v2"}), []string{"manifests", "--namespace=ops", "--certs", certs})
		require.Zero(t, code, notes)
		assert.Contains(t, notes, "service: {namespace: ops, name: hook, path: /convert}")
		assert.Contains(t, notes, advice)
		assert.Equal(t, certs == "self", strings.Contains(out, "resourceNames: [boxes.example.com]"), certs)
		assert.NotContains(t, out, "--policy", "a program with conversions alone gets no starter policy")
	}
	_, values, _ := run(t, converting([2]string{"v1", "v2"}), []string{"manifests", "--helm-values"})
	assert.Regexp(t, `(?s)\nrights:\n.*patch.*customresourcedefinitions.*boxes.example.com`, values)
	assert.PanicsWithValue(t, "cli: there is no conversion of Box from v1 to v3: the program knows v1, v2, v3, v4", func() {
		run(t, converting([2]string{"v1", "v2"}, [2]string{"v3", "v4"}), []string{"version"})
	})
}

func TestCheckGivesHandlersTheOtherObjects(t *testing.T) {
	mux := admission.NewMux()
	accounts := admission.Watch[corev1.ServiceAccount](mux, "ServiceAccount")
	admission.Validate(mux, "account", func(ctx context.Context, r *request) error {
		account, err := accounts.Get(ctx, r.Namespace, "default")
		if account != nil {
			r.Deny("", "its account is %s", account.Labels["state"])
		}
		return err
	}, "Pod")
	objects := filepath.Join(t.TempDir(), "objects.yaml")
	require.NoError(t, os.WriteFile(objects, []byte("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, labels: {state: locked}}}"), 0o600))

	code, out, _ := run(t, mux, []string{"check", "-", "--objects", objects})
	assert.Equal(t, 1, code)
	assert.Contains(t, out, "its account is locked")
	code, _, _ = run(t, mux, []string{"check", "-"})
	assert.Zero(t, code)
}

func TestCheckConvertsOtherObjectsToTheWatchedVersion(t *testing.T) {
	type inches struct {
		Inches int `json:"inches"`
	}
	type feet struct {
		Feet int `json:"feet"`
	}
	mux := admission.NewMux()
	admission.Convert(mux, "example.com/Box(boxes)", "v1", "v2",
		func(from *inches, to *feet) error { to.Feet = from.Inches / 12; return nil },
		func(from *feet, to *inches) error { to.Inches = from.Feet * 12; return nil })
	boxes := admission.Watch[inches](mux, "example.com/v1/Box(boxes)")
	admission.Validate(mux, "boxes", func(ctx context.Context, r *request) error {
		all, err := boxes.List(ctx, "")
		for _, box := range all {
			r.Deny("", "a box has %d inches", box.Inches)
		}
		return err
	}, "Pod")
	objects := filepath.Join(t.TempDir(), "objects.yaml")
	require.NoError(t, os.WriteFile(objects, []byte(`{apiVersion: example.com/v2, kind: Box, metadata: {name: a}, feet: 2}
---
{apiVersion: example.com/v2, kind: Box, metadata: {name: b}, feet: many}`), 0o600))

	_, out, notes := run(t, mux, []string{"check", "-", "--objects", objects})
	assert.Equal(t, []string{"a box has 24 inches"}, regexp.MustCompile(`a box has .*`).FindAllString(out, -1))
	assert.Contains(t, out+notes, "objects.yaml:3: look-ups do not find this object, since its conversion failed: from v2 to v1: feet")
}

func TestCheckCallsEachHandlerInItsOwnVersion(t *testing.T) {
	mux := converting([2]string{"v1", "v2"}, [2]string{"v1", "v3"})
	for _, version := range []string{"v1", "v2"} {
		admission.Validate(mux, "for-"+version, func(_ context.Context, r *request) error {
			r.Deny("", "sent %s, written %s", r.APIVersion, r.RequestKind.Version)
			return nil
		}, "example.com/"+version+"/Box(boxes)")
	}
	for _, written := range []string{"v1", "v2", "v3"} {
		box := filepath.Join(t.TempDir(), "box.yaml")
		require.NoError(t, os.WriteFile(box, []byte("{apiVersion: example.com/"+written+", kind: Box, metadata: {name: a}}"), 0o600))
		code, out, _ := run(t, mux, []string{"check", box})
		assert.Equal(t, 1, code)
		assert.ElementsMatch(t, []string{"sent example.com/v1, written " + written, "sent example.com/v2, written " + written},
			regexp.MustCompile(`sent .*`).FindAllString(out, -1), out)
		assert.NotContains(t, out, "only a cluster")
	}
}
