package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// Kinds resolves what a source says of a kind. In its methods, a group or a version of "*" is any, and the group "" is the core group.
type Kinds struct {
	parser  *target.Parser
	builtin []target.Target
	// custom are known from a definition or, with a guessed plural, from an object.
	custom  []target.Target
	cluster map[string]bool
	// policy, if set, is the one whose tests may show a kind that is not known.
	policy *source.Object
}

func kindsOf(objects []*source.Object) *Kinds {
	k := &Kinds{parser: target.NewParser(), cluster: map[string]bool{}}
	for _, name := range target.KindNames() {
		if t, err := k.parser.Parse(name); err == nil {
			k.builtin = append(k.builtin, t)
		}
	}
	for _, o := range objects {
		if spec := o.Peek().Get("spec"); o.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
			t := target.Target{Group: spec.Get("group").Text(), Kind: spec.Get("names", "kind").Text(), Resource: spec.Get("names", "plural").Text()}
			k.cluster[t.Group+"/"+t.Kind] = spec.Get("scope").Text() == "Cluster"
			k.learn(t)
		}
	}
	for _, o := range objects {
		k.learn(target.Of(o.APIVersion, o.Kind))
	}
	return k
}

func (k *Kinds) learn(t target.Target) {
	if strings.Contains(t.Group, ".") && !t.Builtin() && !slices.ContainsFunc(k.custom, func(known target.Target) bool { return known.Is(t.Group, t.Kind) }) {
		k.custom = append(k.custom, t)
	}
}

// learnBeside learns the kind that fits from the objects beside the policy, if they have only one such.
func (k *Kinds) learnBeside(fits func(target.Target) bool) bool {
	if k.policy == nil {
		return false
	}
	near, known := kindsOf(k.policy.Beside()), len(k.custom)
	if found := slices.DeleteFunc(near.custom, func(t target.Target) bool { return !fits(t) }); len(found) == 1 {
		k.learn(found[0])
		if cluster, defined := near.ClusterScoped(found[0]); defined && len(k.custom) > known {
			k.cluster[found[0].Group+"/"+found[0].Kind] = cluster
		}
	}
	return len(k.custom) > known
}

// Named returns the targets for a Kind, perhaps with a subresource. For any group, those are
// the built-in kind of that name and each custom one among the objects.
func (k *Kinds) Named(group, version, kind, subresource string) ([]target.Target, error) {
	if group != target.Any {
		t, err := k.parse(group, version, kind, subresource)
		return []target.Target{t}, err
	}
	return k.matching(group, version, subresource, kind, func(t target.Target) bool { return t.Kind == kind })
}

// OfResource is Named for a plural, as the rules of a webhook have it.
func (k *Kinds) OfResource(group, version, resource, subresource string) ([]target.Target, error) {
	return k.matching(group, version, subresource, resource, func(t target.Target) bool { return t.Resource == resource })
}

func (k *Kinds) matching(group, version, subresource, name string, fits func(target.Target) bool) (found []target.Target, err error) {
	for _, known := range slices.Concat(k.builtin, k.custom) {
		if known.Builtin() && group != target.Any { // the table has only one of the kinds that share a name
			known.Group = group
			if !known.Builtin() {
				continue
			}
		}
		if !fits(known) || group != target.Any && known.Group != group {
			continue
		}
		t, err := k.parse(known.Group, version, known.Kind, subresource)
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	if found == nil && k.learnBeside(func(t target.Target) bool { return fits(t) && (group == target.Any || t.Group == group) }) {
		return k.matching(group, version, subresource, name, fits)
	}
	if found == nil {
		return nil, source.Because("a custom kind is not known", "give its CustomResourceDefinition with --objects, as from kubectl get crds -o yaml").About("%s", name)
	}
	return found, nil
}

func (k *Kinds) parse(group, version, kind, subresource string) (target.Target, error) {
	words := []string{cmp.Or(group, "core"), version, kind, subresource}
	if version == target.AnyVersion && kind != target.Any { // the API server converts a built-in kind's other versions
		words[1] = ""
	}
	name := strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "/")
	t, err := k.parser.Parse(name)
	if err != nil || strings.ContainsAny(name, " ,()") {
		return t, source.Because("a kind cannot be named in Usher", source.Hand).About("%s", name)
	}
	if i := slices.IndexFunc(k.custom, func(known target.Target) bool { return known.Is(t.Group, t.Kind) }); i >= 0 {
		t.Resource, t.Guessed = k.custom[i].Resource, k.custom[i].Guessed
	}
	return t, nil
}

// ClusterScoped reports whether a kind lives outside namespaces, and whether that is known.
func (k *Kinds) ClusterScoped(t target.Target) (cluster, known bool) {
	if t.Builtin() || t.IsWildcard() {
		return t.ClusterScoped(), true
	}
	cluster, known = k.cluster[t.Group+"/"+t.Kind]
	return cluster, known
}

// Builtin lists the plurals of one of Kubernetes' own groups. It is nil for any other.
func (k *Kinds) Builtin(group string) (plurals []string) {
	for _, t := range k.builtin {
		if t.Group = group; t.Builtin() {
			plurals = append(plurals, t.Resource)
		}
	}
	return plurals
}

// AllBuiltin lists the kinds that can be named without a group.
func (k *Kinds) AllBuiltin() []target.Target { return k.builtin }
