package symbolic

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/schema"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/internal/kube/target"
)

// A lookup is another object that an expression reads.
type lookup struct {
	model.Lookup
	key  string
	root *formula.Path
}

// Lookups returns those that the paths start at.
func (e *Evaluator) Lookups(paths []*formula.Path) (used []model.Lookup, key string) {
	for _, l := range e.lookups {
		if slices.ContainsFunc(paths, func(p *formula.Path) bool { return p.Names[0] == l.root.Names[0] }) {
			used, key = append(used, l.Lookup), key+l.key
		}
	}
	return used, key
}

// find reads one object or, with no name, a list. An empty namespace is the request's.
func (e *Evaluator) find(as string, kind target.Target, namespace string, name *formula.Operand) *formula.Path {
	l := lookup{Lookup: model.Lookup{As: as, Kind: kind, Namespace: namespace}, key: kind.String() + " " + namespace + " "}
	t := e.tools.Catalog.Of(kind)
	if name == nil {
		t = schema.ListOf(t)
	} else {
		l.Name, l.key = name.Value(nil), l.key+name.Key()
	}
	if i := slices.IndexFunc(e.lookups, func(earlier lookup) bool { return earlier.key == l.key }); i >= 0 {
		return e.lookups[i].root
	}
	if slices.ContainsFunc(e.lookups, func(earlier lookup) bool { return earlier.As == as }) {
		l.As += strconv.Itoa(len(e.lookups) + 1)
	}
	t.Presence = schema.Optional
	l.root = formula.Root(model.Found(l.As), t)
	e.lookups = append(e.lookups, l)
	return l.root
}

// lookUp is Kyverno's resource.Get and resource.List. Their arguments are the apiVersion, the plural, the namespace and perhaps the name.
func (e *Evaluator) lookUp(args []value) value {
	apiVersion, isConstant := args[0].onlyText()
	plural, alsoConstant := args[1].onlyText()
	if !isConstant || !alsoConstant || e.request.Engine == APIServer || e.request.Engine == KyvernoRule {
		return e.unsupported()
	}
	named := target.Of(apiVersion, "")
	kinds, err := e.tools.Kinds.OfResource(named.Group, named.Version, plural, "")
	if err != nil {
		e.refusal = cmp.Or(e.refusal, err)
		return nil
	}
	kind, own := kinds[0], field{path: e.Namespace()}
	cluster, scoped := e.tools.Kinds.ClusterScoped(kind)
	as := strings.ToLower(kind.Kind[:1]) + kind.Kind[1:]
	return args[2].then(func(in term) value {
		namespace, ok := textOf(in)
		switch lists := len(args) == 3; {
		case !ok && !same(in, own), strings.Contains(namespace, "*"), cluster && (!ok || namespace != ""), !lists && ok && namespace == "" && scoped && !cluster:
			return e.unsupported()
		case lists:
			if ok && namespace == "" && !cluster {
				namespace = target.Any
			}
			return e.listed(kind, namespace)
		}
		return args[3].then(func(t term) value {
			name, ok := e.textOperand(t)
			if kind.Is("", "Namespace") && same(t, own) && e.roots.inNamespace == schema.Always {
				return at(e.roots.namespace)
			}
			// A name with no value would be a finding, wherever the look-up is used.
			if !ok || slices.ContainsFunc(name.Reads(), func(p *formula.Path) bool { return !p.Exists().IsTrue() || slices.Contains(p.Names, "*") }) {
				return e.unsupported()
			}
			return at(e.find(as, kind, namespace, &name))
		})
	})
}

// listed is the result of resource.List. Usher's look-up leaves out the object under review, of which the stored one is the old.
func (e *Evaluator) listed(kind target.Target, namespace string) value {
	all := []segment{{when: formula.Constant(true), over: e.find(kind.Resource, kind, namespace, nil), item: sure}}
	if own := e.request.Kind; kind.Is(own.Group, own.Kind) && e.request.Operation != target.Create {
		if own.HasOwnKind() || own.Version != kind.Version {
			return e.unsupported()
		}
		stored := single(e.named("oldObject", &scope{}))
		if namespace != "" && namespace != target.Any {
			stored.when = formula.OneOf(e.Namespace(), formula.Text(namespace))
		}
		all = append(all, stored)
	}
	return sure(special{member: func(name string) value {
		if name != "items" {
			return e.unsupported()
		}
		return sure(list{segments: all})
	}})
}
