package model

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/parse"
)

// A WriteError says that the format cannot hold something of a rule.
type WriteError struct {
	Rule string
	Err  error
}

func (e *WriteError) Error() string { return "rule " + e.Rule + ": " + e.Err.Error() }

// YAML writes the document. Its error is a [*WriteError], unless no rule is to blame.
func (d Document) YAML() ([]byte, error) {
	w := newWriter()
	w.policy = d.Name
	shared := Enforce
	if len(d.Rules) > 0 && !slices.ContainsFunc(d.Rules, func(r Rule) bool { return r.Action != d.Rules[0].Action }) {
		shared = d.Rules[0].Action
	}
	rules := sequence()
	for _, r := range d.Rules {
		if r.Action == shared {
			r.Action = Enforce
		}
		if rules.Content = append(rules.Content, w.rule(r)); w.err != nil {
			return nil, &WriteError{r.Name, w.err}
		}
	}
	shareLists(rules)
	plurals, workloads := d.customKinds()
	top := mapping(slices.Concat(
		[]entry{{"apiVersion", text(parse.APIVersion)}, {"kind", text(parse.PolicyKind)}, {"name", text(d.Name)}, {"action", w.optional(string(shared))}},
		w.scope(d.Scope),
		[]entry{{"plurals", w.pairs(plurals)}, {"workloads", filled(mapping(workloads...))}, {"values", filled(mapping(w.values...))}, {"accept", w.plains(d.Accept)}, {"rules", rules}},
	)...)
	layOut(top, 0, false)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := cmp.Or(w.err, encoder.Encode(top), encoder.Close())
	return spaced(out.Bytes()), err
}

// spaced puts an empty line between rules. No value has a line end that is written as one.
func spaced(document []byte) []byte {
	const start, rule = "\nrules:\n", "\n  - name: "
	head, rules, found := bytes.Cut(document, []byte(start))
	if !found {
		return document
	}
	return slices.Concat(head, []byte(start), bytes.ReplaceAll(rules, []byte(rule), []byte("\n"+rule)))
}

func (d Document) customKinds() (plurals map[string]string, workloads []entry) {
	plurals = map[string]string{}
	for _, r := range d.Rules {
		for _, t := range slices.Concat(r.Match.Kinds, slice.Map(r.Lookups, func(l Lookup) target.Target { return l.Kind })) {
			if !t.IsWildcard() && !t.Builtin() && t.Resource != "" && t.Resource != target.Of(t.APIVersion(), t.Kind).Resource {
				plurals[t.Kind] = t.Resource
			}
			if t.Templates != nil {
				paths := slice.Map(*t.Templates, func(p fieldpath.Path) *yaml.Node { return text(p.String()) })
				workloads = append(workloads, entry{kindName(target.Target{Group: t.Group, Version: t.Version, Kind: t.Kind}), flow(sequence(paths...))})
			}
		}
	}
	return plurals, slice.Distinct(workloads, func(e entry) string { return e.key })
}

func (w *writer) scope(s Scope) []entry {
	var timeout *yaml.Node
	if s.TimeoutSeconds != 0 {
		timeout = bare(strconv.FormatInt(s.TimeoutSeconds, 10))
	}
	conditions := slice.Map(s.MatchConditions, func(c registration.MatchCondition) *yaml.Node {
		return mapping(entry{"name", w.plain(c.Name)}, entry{"expression", w.plain(strings.TrimSpace(c.Expression))})
	})
	return []entry{
		{"failurePolicy", w.optional(string(s.FailurePolicy))}, {"timeoutSeconds", timeout}, {"includeNamespaces", w.plains(s.IncludeNamespaces)},
		{"namespaceSelector", w.labelSelector(s.NamespaceSelector)}, {"objectSelector", w.labelSelector(s.ObjectSelector)},
		{"matchConditions", filled(sequence(conditions...))},
	}
}

func (w *writer) labelSelector(s *metav1.LabelSelector) *yaml.Node {
	if s == nil {
		return nil
	}
	terms := slice.Map(s.MatchExpressions, func(term metav1.LabelSelectorRequirement) *yaml.Node {
		return flow(mapping(entry{"key", w.plain(term.Key)}, entry{"operator", w.plain(string(term.Operator))}, entry{"values", w.plains(term.Values)}))
	})
	return filled(mapping(entry{"matchLabels", w.pairs(s.MatchLabels)}, entry{"matchExpressions", filled(sequence(terms...))}))
}

func (w *writer) rule(r Rule) *yaml.Node {
	clear(w.names)
	if required, ok := r.Verb.(Require); ok && required.IsFalse() {
		r.Verb, r.Advice = Deny{Message: Text(cmp.Or(strings.Join(strings.Fields(r.Advice), " "), "this is not allowed"))}, ""
	} else if ok {
		r.Verb = Require{w.foldContainers(&r, required.withoutGuards(false))}
	}
	r.Match.Where = r.Match.Where.withoutGuards(false)
	if _, denies := r.Verb.(Deny); denies {
		w.pickContainers(&r)
	}
	var list *yaml.Node
	if !r.Each.IsZero() {
		list = text(w.path(r.Each))
	}
	var exceptions []*yaml.Node
	for _, e := range r.Except {
		if !e.Where.IsFalse() {
			exceptions = append(exceptions, w.selector(e.Selector, entry{"controls", w.plains(e.Controls)}, entry{"action", w.optional(string(e.Action))}, entry{"reason", prose(e.Reason)}))
		}
	}
	match := filled(w.selector(r.Match))
	if match != nil && len(match.Content) > 2 {
		match.Style = 0
	}
	key, verb := r.Verb.write(w)
	return mapping(entry{"name", text(r.Name)}, entry{"action", w.optional(string(r.Action))}, entry{"accept", w.plains(r.Accept)},
		entry{"match", match}, entry{"except", filled(sequence(slice.Distinct(exceptions, fingerprint)...))}, entry{"each", list},
		entry{"lookup", filled(mapping(slice.Map(r.Lookups, w.lookup)...))}, entry{key, verb}, entry{"advice", prose(r.Advice)})
}

func (w *writer) selector(s Selector, more ...entry) *yaml.Node {
	node := mapping(append([]entry{
		{"kinds", w.plains(slice.Map(s.Kinds, kindName))}, {"operations", w.plains(s.Operations.Names())},
		{"namespaces", w.plains(s.Namespaces)}, {"names", w.plains(s.Names)}, {"users", w.plains(s.Users)}, {"userGroups", w.plains(s.UserGroups)},
		{"labels", w.pairs(s.Labels)}, {"annotations", w.pairs(s.Annotations)},
		{"containers", w.plains(s.Containers)}, {"images", w.plains(s.Images)}, {"containerTypes", containerTypes(s.ContainerTypes)},
		{"where", filled(w.conditions(s.Where, false))},
	}, more...)...)
	if s.Where.IsTrue() {
		flow(node)
	}
	return node
}

func (w *writer) lookup(l Lookup) entry {
	var name *yaml.Node
	if len(l.Name.parts) > 0 {
		name = w.value(l.Name)
	}
	node := mapping(entry{"kind", text(kindName(l.Kind))}, entry{"namespace", w.optional(l.Namespace)}, entry{"name", name}, entry{"where", filled(w.conditions(l.Where.withoutGuards(true), false))})
	if l.Where.IsTrue() {
		flow(node)
	}
	return entry{l.As, node}
}

// kindName is the shortest way to write a target.
func kindName(t target.Target) string {
	name, short := t.String(), strings.TrimSuffix(t.Kind+"/"+t.Subresource, "/")
	switch {
	case t.IsWildcard():
	case !t.Builtin():
		name = strings.Replace(name, "/"+target.AnyVersion+"/", "/", 1)
	default:
		if parsed, err := target.Parse(short); err == nil && parsed.String() == name {
			name = short
		}
	}
	return strings.TrimSpace(strings.Join(t.Operations.Names(), ",") + " " + name)
}
