package dispatch

import (
	"cmp"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
)

// The system namespaces are the install's own and the [hooklimit.LeftOutNamespaces]. Nothing that the cluster or the
// server needs in order to start is of a custom kind, and operators often keep their objects there. So a Go
// handler gets the custom kinds that it names in those namespaces too, by entries of their own.

// systemPath ends the URL path of such an entry.
const systemPath = "system"

// SystemNamespaces lists those that the webhook's other entries leave out, for an install in ownNamespace.
func (w *Webhook) SystemNamespaces(ownNamespace string) []string {
	return append([]string{ownNamespace}, slices.DeleteFunc(hooklimit.LeftOutNamespaces(), w.includes)...)
}

// SystemSelector returns the namespaceSelector of the [Webhook.SystemEntries].
func (w *Webhook) SystemSelector(ownNamespace string) *metav1.LabelSelector {
	return w.selectorWith(metav1.LabelSelectorOpIn, ownNamespace)
}

func (w *Webhook) selectorWith(operator metav1.LabelSelectorOperator, ownNamespace string) *metav1.LabelSelector {
	selector := cmp.Or(w.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
	selector.MatchExpressions = append(selector.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: wellknown.NamespaceNameLabel, Operator: operator, Values: w.SystemNamespaces(ownNamespace)})
	return selector
}

// coversSystem leaves out a workload's target, since no mutator of its Pods is called there.
func (r *Route) coversSystem(t target.Target) bool {
	return r.GoHandler && !t.IsWildcard() && !t.Builtin() && t.Templates == nil && t.Operations.Has(target.Create|target.Update)
}

// SystemEntries derives the webhook's entries for the system namespaces.
func (w *Webhook) SystemEntries(phase Phase, ownNamespace string) []Entry {
	named := *w
	named.Routes = nil
	var derived []Condition
	for _, route := range w.Routes {
		// An update that only lets go makes no call, so that the install can be removed with no replica alive.
		narrowed := Route{Phase: route.Phase, LetsGo: true}
		for _, t := range route.Targets {
			if route.Phase == phase && route.coversSystem(t) {
				t.Operations &= target.Create | target.Update
				narrowed.Targets = append(narrowed.Targets, t)
				if slices.Contains(certManagerGroups(), t.Group) {
					derived = []Condition{notOwnCertificates(ownNamespace)}
				}
			}
		}
		named.Routes = append(named.Routes, narrowed)
	}
	entries := named.entries(phase, derived)
	for i := range entries {
		e := &entries[i]
		e.Suffix, e.System = "."+systemPath+e.Suffix, true
		for j := range e.Rules {
			e.Rules[j].Scope = new(registration.NamespacedScope) // any selector matches a cluster-scoped object
		}
	}
	return entries
}

func certManagerGroups() []string { return []string{"acme.cert-manager.io", "cert-manager.io"} }

// notOwnCertificates spares what cert-manager must write before the server can have its certificate.
func notOwnCertificates(ownNamespace string) Condition {
	return Condition{
		Name:       "not-own-certificates",
		Expression: "request.namespace != " + celString(ownNamespace) + " || !(request.resource.group in " + celList(certManagerGroups()) + ")",
		Holds: func(req *review.Request) bool {
			return req.Namespace != ownNamespace || !slices.Contains(certManagerGroups(), req.Resource.Group)
		},
	}
}
