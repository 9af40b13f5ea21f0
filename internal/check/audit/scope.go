package audit

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
)

func isPod(t target.Target) bool { return t.Is("", "Pod") }

// storedTargets lists the route's targets that an audit can hold it to.
func storedTargets(route *dispatch.Route) []target.Target {
	var targets []target.Target
	for _, t := range route.Targets {
		switch {
		case !t.Stores():
		case route.Phase == dispatch.Mutate && t.Covers("", "Pod"):
			return []target.Target{target.Of("v1", "Pod")}
		case route.Phase == dispatch.Validate && route.Audit.Obstacle == "":
			targets = append(targets, t)
		}
	}
	return targets
}

func routes(table *dispatch.Table) iter.Seq2[*dispatch.Webhook, *dispatch.Route] {
	return func(yield func(*dispatch.Webhook, *dispatch.Route) bool) {
		for _, webhook := range table.Webhooks() {
			for i := range webhook.Routes {
				if !yield(webhook, &webhook.Routes[i]) {
					return
				}
			}
		}
	}
}

// coveredKinds lists, once each, the kinds and wildcards that the table has something to say of.
// With Pods come the workloads, which are their owners and say what a new Pod would be.
func coveredKinds(table *dispatch.Table) []target.Target {
	var kinds []target.Target
	add := func(targets ...target.Target) {
		for _, t := range targets {
			if t.Operations, t.Templates = 0, nil; !slices.Contains(kinds, t) {
				kinds = append(kinds, t)
			}
		}
	}
	for _, route := range routes(table) {
		add(storedTargets(route)...)
		if route.Audit.Injects != nil {
			add(slices.DeleteFunc(slices.Clone(route.Targets), func(t target.Target) bool { return !t.Stores() })...)
		}
	}
	if slices.ContainsFunc(kinds, isPod) {
		add(slices.DeleteFunc(podview.Targets(), func(t target.Target) bool { return t.Kind == "PodTemplate" })...)
	}
	return kinds
}

// isIncidental reports whether a kind is one that a namespace's admin may not list, and that rules
// cover only among all kinds or all that hold a pod.
func isIncidental(table *dispatch.Table, kind target.Target) bool {
	// Kubernetes' role admin has every namespaced kind of these groups, but for PodTemplates.
	groups := []string{"", "apps", "batch", "autoscaling", "policy", "networking.k8s.io", "discovery.k8s.io", wellknown.RBACGroup}
	template := kind.Is("", "PodTemplate")
	if !template && slices.Contains(groups, kind.Group) {
		return false
	}
	for _, route := range routes(table) {
		targets := storedTargets(route)
		names := func(t target.Target) bool { return t.Group != target.Any && t.Covers(kind.Group, kind.Kind) }
		if slices.ContainsFunc(targets, names) && (!template || len(targets) == 1 && !targets[0].IsWildcard()) {
			return false
		}
	}
	return true
}

func isWithheld(t target.Target) bool { return t.IsWildcard() || t.Is("", "Secret") }

// ServerKinds lists all that an audit with [Config.InServer] lists: no Secrets, and no kind
// that only a wildcard covers.
func ServerKinds(table *dispatch.Table) []target.Target {
	kinds := slices.DeleteFunc(coveredKinds(table), isWithheld)
	if selectsNamespaces(table) {
		kinds = append(kinds, namespaceKind())
	}
	if mutatesPods(table) {
		kinds = append(kinds, limitRangeKind())
	}
	return kinds
}

// Withheld names what the table covers, and an audit with [Config.InServer] does not list.
func Withheld(table *dispatch.Table) (names []string) {
	for _, t := range coveredKinds(table) {
		if isWithheld(t) {
			names = append(names, t.String())
		}
	}
	return names
}

func namespaceKind() target.Target { return target.Of("v1", "Namespace") }

func limitRangeKind() target.Target { return target.Of("v1", "LimitRange") }

func selectsNamespaces(table *dispatch.Table) bool {
	return slices.ContainsFunc(table.Webhooks(), func(w *dispatch.Webhook) bool { return w.NamespaceSelector != nil })
}

// mutatesPods reports whether a route changes new Pods.
func mutatesPods(table *dispatch.Table) bool {
	for _, route := range routes(table) {
		if route.Phase == dispatch.Mutate && len(storedTargets(route)) > 0 {
			return true
		}
	}
	return false
}

func injectors(table *dispatch.Table) (all []injector) {
	for webhook, route := range routes(table) {
		if route.Audit.Injects != nil {
			all = append(all, injector{dispatch.RuleName(webhook.Name, route.Name), route})
		}
	}
	return all
}

// unaudited lists the rules that no stored object can answer to.
func unaudited(table *dispatch.Table) []report.UnauditedRule {
	var all []report.UnauditedRule
	for webhook, route := range routes(table) {
		if len(storedTargets(route)) == 0 {
			all = append(all, report.UnauditedRule{Rule: dispatch.RuleName(webhook.Name, route.Name), Reason: obstacle(route)})
		}
	}
	return all
}

func obstacle(route *dispatch.Route) string {
	var requests []string
	for _, t := range route.Targets {
		switch {
		case t.Stores() && route.Audit.Injects != nil:
			return "it is a mutation, so it is compared only with the templates that it has been applied to"
		case t.Stores() && route.Phase == dispatch.Mutate:
			return "it is a mutation, which acts only when an object is written"
		case t.Stores():
			return route.Audit.Obstacle
		}
		if text := t.Operations.String() + " of " + strings.TrimSuffix(t.Kind+"/"+t.Subresource, "/"); !slices.Contains(requests, text) {
			requests = append(requests, text)
		}
	}
	if len(requests) == 0 {
		return "it can never fire"
	}
	return "it is only for " + report.Some(requests)
}

// notice reaches to the end of the thirtieth day from today.
const notice = 31 * 24 * time.Hour

// staleExceptions lists the exceptions that have ended or soon will and, if everything was read, those
// that spared no object anything.
func staleExceptions(table *dispatch.Table, exemptions *dispatch.Exemptions, everything bool) []report.StaleException {
	var order []dispatch.Exception
	rules, unknowable := map[dispatch.Exception][]string{}, map[dispatch.Exception]bool{}
	for webhook, route := range routes(table) {
		for _, e := range route.Audit.Exceptions {
			if rules[e] == nil {
				order = append(order, e)
			}
			rules[e] = append(rules[e], dispatch.RuleName(webhook.Name, route.Name))
			unknowable[e] = unknowable[e] || e.OfRequests || len(storedTargets(route)) == 0
		}
	}
	var stale []report.StaleException
	for _, e := range order {
		s := report.StaleException{At: e.At, Reason: e.Reason, Rules: slices.Compact(rules[e]), Status: report.Unused}
		if !e.End.IsZero() {
			s.Until = e.End.AddDate(0, 0, -1).Format(time.DateOnly)
		}
		switch left := time.Until(e.End); {
		case !e.End.IsZero() && left <= 0:
			s.Status = report.Ended
		case everything && !unknowable[e] && !exemptions.Has(e):
		case !e.End.IsZero() && left <= notice:
			s.Status = report.Ending
		default:
			continue
		}
		stale = append(stale, s)
	}
	return stale
}
