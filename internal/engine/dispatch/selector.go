package dispatch

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/labelselector"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// RegisteredSelector returns the namespaceSelector of the webhook's entries, for an install in
// ownNamespace. That one is never covered, so that the server's own Pods can always start.
func (w *Webhook) RegisteredSelector(ownNamespace string) *metav1.LabelSelector {
	return w.selectorWith(metav1.LabelSelectorOpNotIn, ownNamespace)
}

func (w *Webhook) includes(namespace string) bool {
	return slices.Contains(w.IncludeNamespaces, namespace)
}

// surelyCalledWith reports whether other covers a namespace that w is called in, whatever
// its labels. A nil w counts on all.
func (w *Webhook) surelyCalledWith(other *Webhook, namespace string) bool {
	if w == nil || w == other {
		return true
	}
	if w.includes(namespace) && !other.includes(namespace) && slices.Contains(hooklimit.LeftOutNamespaces(), namespace) {
		return false
	}
	return labelselector.Includes(w.NamespaceSelector, other.NamespaceSelector)
}

// HasLabels reports whether the target's requests carry their object's labels. A Scale has
// none, and those of an Eviction or a Binding are its sender's choice.
func HasLabels(t target.Target) bool { return !subresource.Of(t).StandIn }

// UnmetObjectTerm returns the term of the webhook's object selector that keeps a request
// from it, if any. As in the API server, either version of the object may match.
func (t *Table) UnmetObjectTerm(w *Webhook, req *review.Request) (term string) {
	selector := t.objectSelectors[w]
	if selector == nil || !HasLabels(target.Target{Group: req.Kind.Group, Kind: req.Kind.Kind, Subresource: req.Subresource}) {
		return ""
	}
	for _, object := range [...]*patch.Document{req.OldObject, req.Object} {
		if object == nil {
			continue
		}
		if term = unmetTerm(selector, object); term == "" {
			break
		}
	}
	return term
}

// Selects reports whether the running webhook's object selector matches a version of the object.
func (c *Call) Selects(object *patch.Document) bool {
	return unmetTerm(c.table.objectSelectors[c.running.webhook], object) == ""
}

func unmetTerm(selector labels.Requirements, object *patch.Document) string {
	for _, term := range selector {
		var set labels.Set
		if value := object.Get("metadata", "labels", term.Key()); value != nil {
			set = labels.Set{term.Key(): value.Text()}
		}
		if !term.Matches(set) {
			return term.String()
		}
	}
	return ""
}
