// Package hooklimit has the limits on a webhook's settings, for policies and Go programs alike.
package hooklimit

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/wellknown"
)

// A webhook's timeout unless it is given one, and the most that the API server allows.
const (
	DefaultTimeoutSeconds = 10
	MaxTimeoutSeconds     = 30
)

// MaxMatchConditions leaves room for the derived ones among the 64 that an entry can have.
const MaxMatchConditions = 56

// A route's name goes into messages, metrics and comma-separated annotations.
const (
	RouteNamePattern = `^[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$`
	RouteNameRule    = "1 to 63 letters, digits, dashes, dots and underscores, and starts with a letter or digit"
)

// LeftOutNamespaces are those that a webhook covers only if it includes them. A server that is
// down must not keep the cluster's own Pods, or the nodes' heartbeats, from being admitted.
func LeftOutNamespaces() []string {
	return []string{metav1.NamespaceSystem, wellknown.NodeLeaseNamespace}
}
