package kyverno

import (
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// A kindSelector is an item of kinds. Each of its words is a pattern.
type kindSelector struct{ group, version, kind, subresource string }

func parseKind(text string) kindSelector {
	words := strings.Split(text, "/")
	words = append(words[:len(words)-1], strings.Split(words[len(words)-1], ".")...)
	versioned := regexp.MustCompile(`^(v\d((alpha|beta)\d)?|\*)$`).MatchString(words[0])
	switch {
	case len(words) == 1, len(words) == 2 && (!versioned || words[0] == "*" && strings.ToLower(words[1]) == words[1]):
		words = append([]string{"*", "*"}, words...)
	case len(words) < 4 && versioned:
		words = append([]string{"*"}, words...)
	case len(words) > 4:
		return kindSelector{}
	}
	words = append(words, "")
	return kindSelector{words[0], words[1], words[2], words[3]}
}

// covers is for a kind that a rule names. What it says of a wildcard, or of one version among all, is left to a condition.
func (k kindSelector) covers(t target.Target) bool {
	return expr.Matches(k.group, t.Group) && expr.Matches(k.kind, t.Kind) && expr.Matches(k.subresource, t.Subresource) &&
		(t.Version == target.AnyVersion || expr.Matches(k.version, t.Version))
}

// resolve returns the targets of a selector. A wildcard is converted only within namespaces, since Usher's has no other kinds.
func (r *rule) resolve(k kindSelector, node *source.Node, namespaced bool) []target.Target {
	switch partial := func(word string) bool { return word != "*" && expr.HasWildcard(word) }; {
	case slices.ContainsFunc([]string{k.group, k.version, k.kind}, partial) || expr.HasWildcard(k.subresource) || k.kind == "*" && k.subresource != "":
		node.Refuse(source.Because("a kind has a wildcard within a word, or for its subresource", "list the kinds, and import it again").About("%s", node.Text()))
	case k.kind == "*" && !namespaced:
		node.Refuse(source.Because("a wildcard for the kind covers cluster-scoped kinds, which Usher's does not", "list the kinds, or namespaces, and import it again"))
	case k.kind == "*" && k.group == "*":
		all, _ := target.Parse("*")
		namespace, _ := target.Parse("Namespace")
		return []target.Target{all, namespace}
	default:
		found, err := r.in.Kinds.Named(k.group, k.version, k.kind, k.subresource)
		node.Refuse(err)
		// An object of another group with the name of a built-in kind does not show that the cluster has that kind. A definition does.
		builtin := slices.ContainsFunc(found, target.Target.Builtin)
		return slices.DeleteFunc(found, func(t target.Target) bool {
			_, defined := r.in.Kinds.ClusterScoped(t)
			return builtin && !defined
		})
	}
	return nil
}
