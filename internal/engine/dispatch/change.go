package dispatch

import (
	"slices"
	"strconv"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/labelselector"
	"github.com/usher/usher/internal/kube/review"
)

// A Pin starts an entry's URL path while the policy changes, and says which tables are to answer.
type Pin struct {
	// Revision has the entry's webhook. If it is empty, that is the table in force.
	Revision string
	// Or, if set, is a revision that must refuse the request too.
	Or string
	// Beside, if set, is a webhook of Or's whose selector and conditions the entry has as well.
	Beside string
}

const pinPrefix = "/revision/"

// Path is empty for the zero Pin.
func (p Pin) Path() string {
	if p.Revision == "" {
		return ""
	}
	return pinPrefix + strings.TrimRight(p.Revision+"."+p.Or+"."+p.Beside, ".")
}

// CutPin parts a URL path into its Pin, if it has one, and the rest.
func CutPin(path string) (p Pin, rest string) {
	pinned, found := strings.CutPrefix(path, pinPrefix)
	if !found {
		return p, path
	}
	pinned, rest, _ = strings.Cut(pinned, "/")
	p.Revision, pinned, _ = strings.Cut(pinned, ".")
	p.Or, p.Beside, _ = strings.Cut(pinned, ".")
	return p, "/" + rest
}

// ValidatorsBeside lists the webhooks that have a validating rule for the request, and that the
// API server is sure to call whenever it calls the given one, which may be another table's.
func (t *Table) ValidatorsBeside(webhook *Webhook, req *review.Request) (webhooks []*Webhook) {
	routes, _ := t.match(Validate, req, func(other *Webhook) bool {
		return !other.HasGoHandlers() && webhook.surelyCalledWith(other, req.Namespace) && webhook.hasConditionsOf(other) && t.UnmetObjectTerm(other, req) == ""
	})
	for _, e := range routes {
		webhooks = append(webhooks, e.webhook)
	}
	return slices.Compact(webhooks)
}

// Crossing lists the validating webhooks that are called for some of w's requests, where
// only the API server can tell which. Of those that select alike, it has the first.
func (t *Table) Crossing(w *Webhook) (crossing []*Webhook) {
	implies := func(a, b *Webhook) bool { return a.surelyCalledWith(b, "") && a.hasConditionsOf(b) }
	for _, other := range t.webhooks {
		validates := slices.ContainsFunc(other.Routes, func(r Route) bool { return r.Phase == Validate })
		alike := func(listed *Webhook) bool { return implies(listed, other) && implies(other, listed) }
		if validates && !implies(w, other) && !w.excludes(other) && !slices.ContainsFunc(crossing, alike) {
			crossing = append(crossing, other)
		}
	}
	return crossing
}

// Within returns a copy of w that is called only where other's namespace selector and
// conditions hold as well. A nil other changes nothing.
func (w *Webhook) Within(other *Webhook) *Webhook {
	if other == nil {
		return w
	}
	both := *w
	both.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: slices.Concat(labelselector.Terms(w.NamespaceSelector), labelselector.Terms(other.NamespaceSelector))}
	both.MatchConditions = slices.Clone(w.MatchConditions)
	for i, c := range other.MatchConditions {
		if c.Name = "next-" + strconv.Itoa(i); !w.hasCondition(c) {
			both.MatchConditions = append(both.MatchConditions, c)
		}
	}
	return &both
}

func (w *Webhook) hasCondition(c registration.MatchCondition) bool {
	return slices.ContainsFunc(w.MatchConditions, func(own registration.MatchCondition) bool { return own.Expression == c.Expression })
}

func (w *Webhook) hasConditionsOf(other *Webhook) bool {
	return !slices.ContainsFunc(other.MatchConditions, func(c registration.MatchCondition) bool { return !w.hasCondition(c) })
}

// excludes reports whether the two ask for different values of one label, as the policies of two teams do.
func (w *Webhook) excludes(other *Webhook) bool {
	for _, a := range labelselector.Terms(w.NamespaceSelector) {
		for _, b := range labelselector.Terms(other.NamespaceSelector) {
			shared := slices.ContainsFunc(a.Values, func(value string) bool { return slices.Contains(b.Values, value) })
			if a.Key == b.Key && a.Operator == metav1.LabelSelectorOpIn && b.Operator == metav1.LabelSelectorOpIn && !shared {
				return true
			}
		}
	}
	return false
}
