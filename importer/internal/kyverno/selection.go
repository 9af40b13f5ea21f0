package kyverno

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// A selection is a match or an exclude.
type selection struct {
	filters []filter
	// all says that each filter must hold, and not just one.
	all bool
}

// A filter holds if each of its keys does.
type filter struct {
	node             *source.Node
	kinds            []kindSelector
	hasKinds, hasPod bool
	operations       target.Operations

	names, namespaces   []string
	annotations         map[string]string
	labels, inNamespace *labelSelector

	users, groups       []string
	hasSubjects         bool
	roles, clusterRoles []string
}

// A labelSelector may have wildcards in its labels, unlike Kubernetes' own.
type labelSelector struct {
	labels map[string]string
	terms  *metav1.LabelSelector
}

// readSelection takes any before all, and that before the older form with one filter.
func readSelection(node *source.Node) (s selection) {
	anyOf, allOf, single := node.Get("any").Items(), node.Get("all").Items(), readFilter(node)
	if len(anyOf) > 0 && len(allOf) > 0 || len(anyOf)+len(allOf) > 0 && !single.isEmpty() {
		node.Refuse(source.Invalid("%s has more than one of any, all and a filter of its own", node.Path()))
	}
	for _, item := range slices.Concat(anyOf, allOf) {
		s.filters = append(s.filters, readFilter(item))
	}
	if s.all = len(allOf) > 0; !single.isEmpty() {
		s.filters = []filter{single}
	}
	return s
}

// namesRequesters reports a selection that takes only certain users' requests.
func (s selection) namesRequesters() bool {
	names := func(f filter) bool { return f.hasSubjects || len(f.roles)+len(f.clusterRoles) > 0 }
	if s.all {
		return slices.ContainsFunc(s.filters, names)
	}
	return !slices.ContainsFunc(s.filters, func(f filter) bool { return !names(f) })
}

func readFilter(node *source.Node) filter {
	resources := node.Get("resources")
	f := filter{
		node: node, names: resources.Get("names").Texts(), namespaces: resources.Get("namespaces").Texts(), annotations: readPairs(resources.Get("annotations")),
		labels: readLabelSelector(resources.Get("selector")), inNamespace: readLabelSelector(resources.Get("namespaceSelector")),
		roles: node.Get("roles").Texts(), clusterRoles: node.Get("clusterRoles").Texts(),
	}
	if name := resources.Get("name").Text(); name != "" {
		if f.names = append(f.names, name); len(f.names) > 1 {
			node.Refuse(source.Invalid("%s has both name and names", resources.Path()))
		}
	}
	for _, kind := range resources.Get("kinds").Texts() {
		f.kinds, f.hasKinds, f.hasPod = append(f.kinds, parseKind(kind)), true, f.hasPod || namesPod(kind)
	}
	for _, item := range resources.Get("operations").Items() {
		operation, _ := target.ParseOperation(item.OneOf("CREATE", "UPDATE", "DELETE", "CONNECT"))
		f.operations |= operation
	}
	for _, subject := range node.Get("subjects").Items() {
		subject.Harmless("apiGroup")
		name, namespace := subject.Get("name").Required().Text(), subject.Get("namespace").Text()
		switch f.hasSubjects = true; subject.Get("kind").Required().OneOf("User", "Group", "ServiceAccount") {
		case "User":
			f.users = append(f.users, name)
		case "Group":
			f.groups = append(f.groups, name)
		default:
			f.users = append(f.users, expr.ServiceAccountPrefix+namespace+":"+name)
		}
	}
	return f
}

func (f filter) isEmpty() bool {
	return len(f.kinds)+len(f.names)+len(f.namespaces)+len(f.annotations)+len(f.roles)+len(f.clusterRoles) == 0 &&
		f.operations == 0 && f.labels == nil && f.inNamespace == nil && !f.hasSubjects
}

func readPairs(node *source.Node) map[string]string {
	pairs := map[string]string{}
	for key, value := range node.Entries() {
		pairs[key] = value.Required().Text()
	}
	return pairs
}

func readLabelSelector(node *source.Node) *labelSelector {
	if !node.Exists() {
		return nil
	}
	s := &labelSelector{labels: readPairs(node.Get("matchLabels")), terms: &metav1.LabelSelector{}}
	for _, term := range node.Get("matchExpressions").Items() {
		s.terms.MatchExpressions = append(s.terms.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: term.Get("key").Text(), Operator: metav1.LabelSelectorOperator(term.Get("operator").Text()), Values: term.Get("values").Texts(),
		})
	}
	_, err := metav1.LabelSelectorAsSelector(s.terms)
	node.Refuse(err)
	return s
}

func sortedKeys(pairs map[string]string) []string { return slices.Sorted(maps.Keys(pairs)) }
