package model

import (
	"slices"

	core "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/terms"
)

func nameLabel() Path { return Namespace("metadata", "labels", core.LabelMetadataName) }

func (s Scope) onNamespace() Condition {
	return Labelled(Namespace("metadata", "labels"), s.NamespaceSelector)
}

// RulesOut reports whether the selector leaves out a namespace by its name.
func (s Scope) RulesOut(namespace string) bool {
	return SimplifyGiven(Equals(nameLabel(), Text(namespace)), s.onNamespace()).IsFalse()
}

// NamesNamespace reports whether the rule selects a namespace by its name, and not just among all.
func (r Rule) NamesNamespace(name string) bool {
	names := r.Match.Namespaces
	paths := []Path{nameLabel(), Namespace("metadata", "name"), Request("namespace"), Object("metadata", "namespace"), Pod("metadata", "namespace")}
	if slices.ContainsFunc(r.Match.Kinds, func(t target.Target) bool { return t.Is("", "Namespace") }) {
		names, paths = slices.Concat(names, r.Match.Names), append(paths, Object("metadata", "name"))
	}
	return slices.Contains(names, name) || r.Scope.onNamespace().lists(paths, name) || r.Match.Where.lists(paths, name)
}

// lists reports a test that asks one of the fields to have this text.
func (c Condition) lists(fields []Path, text string) bool {
	if c.form < leaf {
		return slices.ContainsFunc(c.parts, func(part Condition) bool { return part.lists(fields, text) })
	}
	return !c.negated && slices.ContainsFunc(fields, c.path.Is) && slices.ContainsFunc(c.tests, func(t test) bool {
		return slices.Contains([]terms.TestKind{terms.Equals, terms.OneOf, terms.Like}, t.kind) && slices.ContainsFunc(t.operands, func(v Value) bool { return v.has(text) })
	})
}

// has reports whether the value is this text, or a list with it.
func (v Value) has(text string) bool {
	if len(v.parts) == 1 && v.parts[0].parameter != nil {
		v = v.parts[0].parameter.value
	}
	return v.Same(Text(text)) || slices.ContainsFunc(v.items, Text(text).Same)
}
