package latest_test

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/usher/usher/internal/kube/podschema"
)

var update = flag.Bool("update", false, "write fields.txt from k8s.io/api") //nolint:gochecknoglobals // a test flag

// kinds has the Go type of each kind that the table is for.
func kinds(t *testing.T) map[schema.GroupVersionKind]reflect.Type {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(
		admissionv1.AddToScheme, appsv1.AddToScheme, authenticationv1.AddToScheme, autoscalingv1.AddToScheme, autoscalingv2.AddToScheme,
		batchv1.AddToScheme, certificatesv1.AddToScheme, coordinationv1.AddToScheme, corev1.AddToScheme, discoveryv1.AddToScheme,
		networkingv1.AddToScheme, nodev1.AddToScheme, policyv1.AddToScheme, rbacv1.AddToScheme, resourcev1.AddToScheme,
		schedulingv1.AddToScheme, storagev1.AddToScheme,
	)
	require.NoError(t, groups.AddToScheme(scheme))
	all := scheme.AllKnownTypes()
	maps.DeleteFunc(all, func(kind schema.GroupVersionKind, goType reflect.Type) bool {
		return !strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") || strings.HasSuffix(kind.Kind, "List")
	})
	return all
}

func TestTheTableIsThatOfTheLatestAPI(t *testing.T) {
	const file = "../kube/podschema/fields.txt"
	all := structs{}
	for _, goType := range kinds(t) {
		all.formOf(goType)
	}
	var want strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		want.WriteString(strings.Join(slices.Insert(all[name], 0, name), " ") + "\n")
	}
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(want.String()), 0o600))
	}
	table, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, want.String(), strings.ReplaceAll(string(table), "\r", ""), "run this test with -update")
}

func TestPoliciesKnowEveryFieldOfTheLatestAPI(t *testing.T) {
	all, fields := structs{}, 0
	var walk func(path string, known podschema.Type, form string)
	walk = func(path string, known podschema.Type, form string) {
		form = strings.TrimLeft(form, "*=")
		if item, ok := strings.CutPrefix(form, "[]"); ok {
			walk(path+"[*]", known.Item(), item)
			return
		}
		if value, ok := strings.CutPrefix(form, "{}"); ok {
			member, _ := known.Member("key")
			walk(path+".key", member, value)
			return
		}
		assert.Equal(t, form == "any", known.Shape() == podschema.Unknown, path)
		var names []string
		for _, member := range all[form] {
			name, form, _ := strings.Cut(member, ":")
			field, _ := known.Member(name)
			walk(path+"."+name, field, form)
			names = append(names, name)
		}
		assert.Equal(t, names, known.Members(), path)
		fields += len(names)
	}
	for kind, goType := range kinds(t) {
		walk(kind.Kind, podschema.Of(kind.Group, kind.Version, kind.Kind), all.formOf(goType))
	}
	assert.Greater(t, fields, 10000)
}

// structs has the members of each struct that was met, in the notation that podschema describes.
type structs map[string][]string

func (all structs) formOf(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return all.formOf(t.Elem())
	case t == reflect.TypeFor[resource.Quantity]():
		return "quantity"
	case t == reflect.TypeFor[intstr.IntOrString]():
		return "intOrString"
	case t == reflect.TypeFor[metav1.Time](), t == reflect.TypeFor[metav1.MicroTime](), t == reflect.TypeFor[[]byte]():
		return "string"
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
		return "any"
	case t.Kind() == reflect.Slice:
		return "[]" + all.formOf(t.Elem())
	case t.Kind() == reflect.Map:
		return "{}" + all.formOf(t.Elem())
	case slices.Contains([]reflect.Kind{reflect.String, reflect.Bool, reflect.Int32, reflect.Int64}, t.Kind()):
		return t.Kind().String()
	case t.Kind() != reflect.Struct:
		return "any"
	}
	folders := strings.Split(t.PkgPath(), "/")
	name := strings.Join(folders[len(folders)-2:], "/") + "." + t.Name()
	if _, met := all[name]; !met {
		all[name] = nil
		all[name] = all.membersOf(t)
	}
	return name
}

func (all structs) membersOf(t reflect.Type) (members []string) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		var marks string
		if field.Type.Kind() == reflect.Pointer {
			marks += "*"
		}
		if field.Tag.Get("patchMergeKey") != "" {
			marks += "="
		}
		if name == "" && field.Anonymous {
			members = append(members, all.membersOf(field.Type)...)
		} else if name != "" && name != "-" {
			members = append(members, name+":"+marks+all.formOf(field.Type))
		}
	}
	return members
}
