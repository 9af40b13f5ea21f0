package kyverno

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// actions say where a failure refuses the request.
type actions struct {
	given, enforces bool
	overrides       []override
}

type override struct {
	enforces   bool
	namespaces []string
	selector   *labelSelector
}

func enforces(action *source.Node) bool {
	return strings.EqualFold(action.OneOf("Audit", "Enforce", "audit", "enforce"), "Enforce")
}

func readActions(action, overrides *source.Node) actions {
	a := actions{given: action.Exists(), enforces: enforces(action)}
	for _, node := range overrides.Items() {
		o := override{enforces(node.Get("action").Required()), node.Get("namespaces").Texts(), readLabelSelector(node.Get("namespaceSelector"))}
		if o.selector != nil && slices.ContainsFunc(sortedKeys(o.selector.labels), func(key string) bool { return expr.HasWildcard(key + o.selector.labels[key]) }) {
			node.Refuse(source.Invalid("%s has a wildcard in its selector", node.Path()))
		}
		a.overrides = append(a.overrides, o)
	}
	return a
}

// over lets a rule's own action and overrides take the place of its policy's.
func (a actions) over(policy actions) actions {
	if !a.given {
		a.enforces = policy.enforces
	}
	if len(a.overrides) == 0 {
		a.overrides = policy.overrides
	}
	return a
}

// mayEnforce is the action of the rule. Exceptions soften it.
func (a actions) mayEnforce() bool {
	return a.enforces || slices.ContainsFunc(a.overrides, func(o override) bool { return o.enforces })
}

// softened returns the exceptions for where the rule only audits. The first override that fits decides. Kyverno
// looks twice, once asking for the namespaces or the selector and once for both, and refuses only if both looks say so.
func (r *rule) softened(a actions, kind target.Target) (exceptions []model.Exception) {
	if !a.mayEnforce() || len(a.overrides) == 0 {
		return nil
	}
	if kind.Is("", "Namespace") {
		r.node.Refuse(source.Because("a rule for Namespaces has overrides of its action", source.Hand))
	}
	cluster, _ := r.in.Kinds.ClusterScoped(kind)
	soft := func(s model.Selector) {
		exceptions = append(exceptions, model.Exception{Selector: s, Action: r.audit()})
	}
	byEither, byBoth := model.Truth(a.enforces), model.Truth(a.enforces)
	plain := a.enforces && !cluster
	for _, o := range slices.Backward(a.overrides) {
		named := r.inNamespaces(o.namespaces, kind)
		both := condition(named, true)
		either := model.All(both, model.Truth(o.selector == nil || len(o.namespaces) > 0))
		if o.selector != nil {
			selected := r.namespaceMatches(*o.selector, kind, r.node)
			both, either, named.Where = model.All(both, selected), model.Any(either, selected), model.All(named.Where, selected)
		}
		if cluster {
			either = model.Truth(o.selector == nil && len(o.namespaces) == 0)
		}
		decide := func(fits, otherwise model.Condition) model.Condition {
			if o.enforces {
				return model.Any(fits, otherwise)
			}
			return model.All(model.Not(fits), otherwise)
		}
		byEither, byBoth, plain = decide(either, byEither), decide(both, byBoth), plain && !o.enforces && (o.selector == nil || len(o.namespaces) == 0)
		soft(named)
	}
	if slices.Reverse(exceptions); !plain {
		exceptions = nil
		soft(model.Selector{Where: model.Simplify(model.Not(model.All(byEither, byBoth)))})
	}
	return exceptions
}

func (r *rule) audit() model.Action {
	if r.warns {
		return model.Warn
	}
	return model.Audit
}
