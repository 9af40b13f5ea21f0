package schema

import (
	"reflect"

	admission "k8s.io/api/admission/v1"
	apps "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batch "k8s.io/api/batch/v1"
	certificates "k8s.io/api/certificates/v1"
	coordination "k8s.io/api/coordination/v1"
	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	networking "k8s.io/api/networking/v1"
	node "k8s.io/api/node/v1"
	policy "k8s.io/api/policy/v1"
	rbac "k8s.io/api/rbac/v1"
	scheduling "k8s.io/api/scheduling/v1"
	storage "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kinds "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A Catalog has the types of the built-in kinds, and of those that are defined.
type Catalog struct {
	builtin *runtime.Scheme
	// versions are a definition's, by its group and kind.
	versions map[kinds.GroupKind]*patch.Document
}

// NewCatalog takes CustomResourceDefinitions. One that cannot be read counts as not given.
func NewCatalog(definitions []*source.Object) *Catalog {
	c := &Catalog{builtin: runtime.NewScheme(), versions: map[kinds.GroupKind]*patch.Document{}}
	groups := runtime.NewSchemeBuilder(
		apps.AddToScheme, autoscalingv1.AddToScheme, autoscalingv2.AddToScheme, batch.AddToScheme, certificates.AddToScheme,
		coordination.AddToScheme, core.AddToScheme, discovery.AddToScheme, networking.AddToScheme, node.AddToScheme,
		policy.AddToScheme, rbac.AddToScheme, scheduling.AddToScheme, storage.AddToScheme,
	)
	_ = groups.AddToScheme(c.builtin) // these only list types
	for _, o := range definitions {
		if d, err := o.Document(); err == nil {
			c.versions[kinds.GroupKind{Group: d.Get("spec", "group").Text(), Kind: d.Get("spec", "names", "kind").Text()}] = d.Get("spec", "versions")
		}
	}
	return c
}

// Versions lists those that the definition of a custom kind serves.
func (c *Catalog) Versions(t target.Target) (names []string) {
	for _, version := range c.versions[kinds.GroupKind{Group: t.Group, Kind: t.Kind}].Items() {
		if version.Get("served").Text() != "false" {
			names = append(names, version.Get("name").Text())
		}
	}
	return names
}

// Of is the type of the object that a request for the target carries.
func (c *Catalog) Of(t target.Target) Type {
	sent := review.KindSentFor(t)
	goType := c.builtin.AllKnownTypes()[kinds.GroupVersionKind{Group: sent.Group, Version: sent.Version, Kind: sent.Kind}]
	found := builtin(podschema.Of(sent.Group, sent.Version, sent.Kind), goType)
	versions := c.versions[kinds.GroupKind{Group: sent.Group, Kind: sent.Kind}]
	for _, version := range versions.Items() {
		named := version.Get("name").Text() == sent.Version || sent.Version == target.AnyVersion && versions.Len() == 1
		if schema := version.Get("schema", "openAPIV3Schema"); named && schema != nil {
			found = defined(schema)
		}
	}
	// A wildcard takes in kinds whose fields differ in type.
	found.Presence, found.top, found.Open = Always, t.Possible() != target.Connect, found.Open || t.IsWildcard()
	return found
}

// Request is the type of an admission request.
func Request() Type {
	t := builtin(podschema.Request(), reflect.TypeFor[admission.AdmissionRequest]())
	t.Presence = Always
	return t
}

func metadata() Type {
	t := builtin(podschema.Metadata(), reflect.TypeFor[metav1.ObjectMeta]())
	t.Presence = Always
	return t
}
