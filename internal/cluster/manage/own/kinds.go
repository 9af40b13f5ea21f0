package own

import (
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/install/manifest"
)

// RBAC is the apiVersion of roles and their bindings.
const RBAC = "rbac.authorization.k8s.io/v1"

// Object is what all kinds have in common.
type Object struct {
	APIVersion string            `json:"apiVersion,omitzero"`
	Kind       string            `json:"kind,omitzero"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
}

// Exists is false for the zero Object.
func (o Object) Exists() bool { return o.Metadata.ResourceVersion != "" }

// IfUnchanged starts a patch that fails if the object was written since it was read.
func (o Object) IfUnchanged() Object {
	return Object{Metadata: metav1.ObjectMeta{ResourceVersion: o.Metadata.ResourceVersion}}
}

// An Entry stands for both kinds of webhook entry: a validating one only lacks reinvocationPolicy.
type Entry = registration.MutatingWebhook

// IsWatchdog reports whether e is the watchdog's entry.
func IsWatchdog(e Entry) bool {
	service := e.ClientConfig.Service
	return service != nil && service.Path != nil && *service.Path == manifest.WatchdogPath
}

// A Configuration is a webhook configuration of either kind.
type Configuration struct {
	Object
	Webhooks []Entry `json:"webhooks"`
}

// Entries returns those of all the configurations.
func Entries(all []Configuration) (entries []Entry) {
	for _, c := range all {
		entries = append(entries, c.Webhooks...)
	}
	return entries
}

// A Secret is what is read of one.
type Secret struct {
	Object
	Type string            `json:"type,omitzero"`
	Data map[string][]byte `json:"data"`
}

// A SecretPatch can remove an annotation, with nil.
type SecretPatch[V []byte | *[]byte] struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Data map[string]V `json:"data"`
}
