// Package wellknown has the few constants of k8s.io/api that Usher needs. To import their
// packages would link every core type, which adds over 1 MiB to the binary.
package wellknown

// Labels, annotations and taints.
const (
	NamespaceNameLabel    = "kubernetes.io/metadata.name"
	MirrorAnnotation      = "kubernetes.io/config.mirror"
	LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
	NotReadyTaint         = "node.kubernetes.io/not-ready"
	UnreachableTaint      = "node.kubernetes.io/unreachable"
	// AppArmorAnnotationPrefix is followed by a container's name.
	AppArmorAnnotationPrefix = "container.apparmor.security.beta.kubernetes.io/"
)

// Names of other things.
const (
	AuthenticatedGroup = "system:authenticated"
	NodeLeaseNamespace = "kube-node-lease"
	RBACGroup          = "rbac.authorization.k8s.io"
	TLSSecretType      = "kubernetes.io/tls"
)

// MaxDataBytes is what a ConfigMap or a Secret can hold.
const MaxDataBytes = 1 << 20

// NamespaceController is the user that empties a namespace that is being deleted.
const NamespaceController = "system:serviceaccount:kube-system:namespace-controller"

// ControllerGroups are the groups of the users under which the built-in controllers act.
func ControllerGroups() []string {
	return []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", AuthenticatedGroup}
}
