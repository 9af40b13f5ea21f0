package cel

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// resources are a policy's matchConstraints, or a binding's matchResources.
type resources struct {
	node                              *source.Node
	rules, exclusions                 []resourceRule
	namespaceSelector, objectSelector *metav1.LabelSelector
	exact                             bool
}

type resourceRule struct {
	groups, versions, resources, names []string
	operations                         target.Operations
	scope                              string
}

func readResources(n *source.Node) resources {
	return resources{
		node: n, rules: readResourceRules(n.Get("resourceRules")), exclusions: readResourceRules(n.Get("excludeResourceRules")),
		namespaceSelector: n.Get("namespaceSelector").LabelSelector(), objectSelector: n.Get("objectSelector").LabelSelector(),
		exact: n.Get("matchPolicy").OneOf("Equivalent", "Exact") == "Exact",
	}
}

func readResourceRules(list *source.Node) (rules []resourceRule) {
	for _, item := range list.Items() {
		r := resourceRule{
			groups: item.Get("apiGroups").Required().Texts(), versions: item.Get("apiVersions").Required().Texts(),
			resources: item.Get("resources").Required().Texts(), names: item.Get("resourceNames").Texts(),
			scope: item.Get("scope").OneOf(target.Any, "Namespaced", "Cluster"),
		}
		for _, name := range item.Get("operations").Required().Texts() {
			operation, err := target.ParseOperation(name)
			if name == target.Any {
				operation, err = target.Create|target.Update|target.Delete|target.Connect, nil
			}
			item.Get("operations").Refuse(err)
			r.operations |= operation
		}
		rules = append(rules, r)
	}
	return rules
}

func (r resourceRule) isOpen() bool {
	return slices.Contains(r.groups, target.Any) || slices.ContainsFunc(r.resources, func(name string) bool { return strings.Contains(name, target.Any) })
}

// audiences are the requests that all the sets select. Of those the first is the policy's.
func (c *Converter) audiences(engine symbolic.Engine, sets ...resources) (all []audience) {
	listing := sets[0]
	if last := sets[len(sets)-1]; slices.ContainsFunc(listing.rules, resourceRule.isOpen) && len(last.rules) > 0 {
		listing = last
	}
	if len(sets[0].rules) == 0 {
		listing.node.Refuse(source.Invalid("%s has no resourceRules", listing.node.Path()))
	}
	for _, kind := range c.kindsOf(listing) {
		for _, operation := range operations() {
			a := audience{kind: kind, operation: operation}
			if kind.Possible().Has(operation) && c.narrow(&a, engine, sets) {
				all = append(all, a)
			}
		}
	}
	return all
}

func (c *Converter) kindsOf(set resources) (kinds []target.Target) {
	for _, r := range set.rules {
		var own []target.Target
		for _, group := range r.groups {
			for _, resource := range r.resources {
				found, err := c.resolve(group, r.versions, resource)
				set.node.Refuse(err)
				own = append(own, found...)
			}
		}
		if own == nil {
			set.node.Refuse(source.Because("a rule names no resource that a cluster serves", source.Mend).About("%s", strings.Join(r.resources, ", ")))
		}
		for _, kind := range own {
			if !slices.ContainsFunc(kinds, func(earlier target.Target) bool { return earlier.String() == kind.String() }) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

// resolve gives nothing for what one of Kubernetes' own groups lacks, since a rule stands for every mixture of its lists.
func (c *Converter) resolve(group string, versions []string, resource string) (kinds []target.Target, err error) {
	plural, subresource, _ := strings.Cut(resource, "/")
	builtin := c.in.Kinds.Builtin(group)
	// Events are in two groups, of which a name alone finds one.
	if group == target.Any && plural == "events" || subresource == target.Any || plural == target.Any && (builtin == nil || subresource != "") {
		return nil, source.Because("a wildcard takes in kinds that Usher would have to know by name", "list the groups and the resources, and import again").About("%s", strings.TrimPrefix(group+"/"+resource, "/"))
	}
	plurals := []string{plural}
	if plural == target.Any {
		plurals = builtin
	}
	for _, plural := range plurals {
		for _, version := range versions {
			found, err := c.in.Kinds.OfResource(group, version, plural, subresource)
			if err != nil && builtin == nil {
				return nil, err
			}
			for _, kind := range found {
				served := c.versionsOf(kind)
				for _, each := range served {
					if version == target.Any || version == each {
						kind.Version = each
						kinds = append(kinds, kind)
					}
				}
				if served == nil && !kind.Removed() && kind.Doubt() == "" {
					kinds = append(kinds, kind)
				}
			}
		}
	}
	return kinds, nil
}

// versionsOf lists those that are served, for a kind that is known and may have several.
func (c *Converter) versionsOf(kind target.Target) []string {
	if kind.Is("autoscaling", "HorizontalPodAutoscaler") {
		return []string{"v2", "v1"}
	}
	return c.catalog.Versions(kind)
}

// narrow says which of an audience's requests the sets select, and reports whether there are any.
func (c *Converter) narrow(a *audience, engine symbolic.Engine, sets []resources) bool {
	var asks []func(*symbolic.Evaluator) *formula.Formula
	several := len(c.versionsOf(a.kind)) > 1 || c.versionsOf(a.kind) == nil && !a.kind.Builtin()
	for _, set := range sets {
		selected, excluded := c.covering(set, set.rules, *a, several), c.covering(set, set.exclusions, *a, several)
		if len(set.rules) > 0 && selected == nil || slices.ContainsFunc(excluded, func(r resourceRule) bool { return r.names == nil }) {
			return false
		}
		if set.exact && several && a.kind.Version != target.AnyVersion {
			asks = append(asks, func(e *symbolic.Evaluator) *formula.Formula {
				return formula.OneOf(e.SentVersion(), formula.Text(a.kind.Version))
			})
		}
		asks = append(asks, func(e *symbolic.Evaluator) *formula.Formula {
			return formula.And(formula.Or(formula.Constant(len(set.rules) == 0), named(e, engine, selected)), formula.Not(named(e, engine, excluded)))
		})
	}
	a.narrow = func(e *symbolic.Evaluator) *formula.Formula {
		all := make([]*formula.Formula, len(asks))
		for i, ask := range asks {
			all[i] = ask(e)
		}
		return formula.And(all...)
	}
	return true
}

// covering returns the rules that take in the audience, but for their names.
func (c *Converter) covering(set resources, rules []resourceRule, a audience, severalVersions bool) (found []resourceRule) {
	among := func(list []string, name string) bool {
		return slices.Contains(list, name) || slices.Contains(list, target.Any)
	}
	cluster, scoped := c.in.Kinds.ClusterScoped(a.kind)
	otherVersion := false
	for _, r := range rules {
		covers := slices.ContainsFunc(r.resources, func(resource string) bool {
			plural, subresource, _ := strings.Cut(resource, "/")
			return among([]string{plural}, a.kind.Resource) && among([]string{subresource}, a.kind.Subresource)
		})
		switch {
		case !covers || !among(r.groups, a.kind.Group) || !r.operations.Has(a.operation):
		case r.scope != target.Any && !scoped:
			set.node.Refuse(source.Because("the scope of a custom kind is not known", "give its CustomResourceDefinition with --objects").About("%s", a.kind.Kind))
		case r.scope != target.Any && cluster != (r.scope == "Cluster"):
		case among(r.versions, a.kind.Version):
			found = append(found, r)
		default:
			otherVersion = true
		}
	}
	if found == nil && otherVersion && severalVersions {
		set.node.Refuse(source.Because("the rules of a policy name a kind in different versions", "give them the same apiVersions, and import again").About("%s", a.kind.Kind))
	}
	return found
}

// named holds for the names that one of the rules is for.
func named(e *symbolic.Evaluator, engine symbolic.Engine, rules []resourceRule) *formula.Formula {
	var all []*formula.Formula
	for _, r := range rules {
		all = append(all, formula.Constant(r.names == nil))
		for _, name := range r.names {
			all = append(all, formula.OneOf(e.Name(), formula.Text(name)))
			if engine == symbolic.KyvernoMutating { // it then takes a name as the start of generateName
				all = append(all, formula.And(formula.Not(e.Name().Exists()), formula.Like(e.NamePrefix(), formula.Join(formula.Text(name), formula.Anything()))))
			}
		}
	}
	return formula.Or(all...)
}

// scope has the selectors of all the sets, which the API server reads for a webhook as it does for a policy.
func scope(audiences []audience, sets ...resources) (s model.Scope) {
	for _, set := range sets {
		twice := s.ObjectSelector != nil && slices.ContainsFunc(audiences, func(a audience) bool { return a.operation == target.Update })
		if set.objectSelector != nil && (twice || slices.ContainsFunc(audiences, func(a audience) bool { return a.kind.HasOwnKind() })) {
			set.node.Get("objectSelector").Refuse(source.Because("an objectSelector would select other requests in Usher", source.Hand))
		}
		s.NamespaceSelector, s.ObjectSelector = model.BothSelect(s.NamespaceSelector, set.namespaceSelector), model.BothSelect(s.ObjectSelector, set.objectSelector)
	}
	return s
}
