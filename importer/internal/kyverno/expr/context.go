package expr

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// WithContext returns the scope with the entries of a context.
func (s Scope) WithContext(context *source.Node) Scope {
	for _, node := range context.Items() {
		name, own := node.Get("name").Required().Text(), s.At(node)
		own.inBraces = false
		var value Value
		switch {
		case node.Get("variable").Exists():
			value = own.loadVariable(node.Get("variable"))
		case node.Get("configMap").Exists():
			value = own.loadConfigMap(name, node.Get("configMap"))
		case node.Get("apiCall", "service").Exists(), node.Get("apiCall", "data").Exists():
			own.refuse("the rule calls a service, or asks the API server for a review", name)
		case node.Get("apiCall").Exists():
			value = own.loadCall(name, node.Get("apiCall"))
		case node.Get("imageRegistry").Exists():
			own.refuse("the rule asks a registry about an image", name)
		default:
			own.refuse("a context entry is of a kind that the importer does not convert", name)
		}
		if value == nil {
			value = only(null{})
		}
		s = s.with(name, value)
	}
	return s
}

// searching applies JMESPath that may have variables in it.
func (s Scope) searching(expression *source.Node, search func(s Scope, expression string) Value) Value {
	return s.At(expression).substitute(expression.Text(), func(marked string, s Scope) Value { return search(s, marked) })
}

func (s Scope) loadVariable(node *source.Node) Value {
	fallback, path := only(failure{}), node.Get("jmesPath")
	if node.Get("default").Exists() {
		fallback = s.data(node.Get("default"))
	}
	orFallback := func(v Value) Value {
		return forgiven(v).lenient().then(func(t term) Value {
			if t == (null{}) {
				return fallback
			}
			return only(t)
		})
	}
	switch given := node.Get("value"); {
	case given.Exists() && path.Exists():
		if node.Get("default").Exists() {
			s.unsupported("a variable with a value, a path and a default")
		}
		return s.data(given).then(func(t term) Value {
			return s.searching(path, func(s Scope, expression string) Value { return orFallback(s.search(expression, t)) })
		})
	case given.Exists():
		fallback = only(failure{})
		return orFallback(s.data(given))
	case path.Exists():
		return s.searching(path, func(s Scope, expression string) Value { return orFallback(s.query(expression)) })
	}
	return fallback
}

func (s Scope) loadConfigMap(entry string, node *source.Node) Value {
	namespace := s.data(node.Get("namespace"))
	if written := node.Get("namespace").Text(); written == "" && s.request.Namespace != "" {
		namespace = only(literal{value: s.request.Namespace})
	} else if written == "" {
		namespace = only(literal{value: "default"})
	}
	return together([]Value{namespace, s.data(node.Get("name").Required())}, func(t []term) Value {
		found := s.lookUp(entry, target.Of("v1", "ConfigMap"), t[0], t[1], model.Truth(true))
		if found.origin == fromRequester {
			found.origin = fromTeam
		}
		data := found.member("data")
		data.absent = null{}
		return either(model.Present(found.path), only(recordOf(map[string]Value{"data": only(data), "metadata": only(found.member("metadata"))})), only(failure{}))
	})
}

// lookUp adds a look-up. Without a name it is for a list, and without a namespace for all of them.
func (s Scope) lookUp(entry string, kind target.Target, namespace, name term, where model.Condition) field {
	l := model.Lookup{As: strings.ToLower(regexp.MustCompile(`\W|_`).ReplaceAllString(entry, "-")), Kind: kind, Where: where}
	constant, isConstant := namespace.(literal)
	switch cluster, _ := s.request.Input.Kinds.ClusterScoped(kind); {
	case kind.Is("", "Secret"):
		s.refuse("the rule reads a Secret", entry)
	case namespace == nil && !cluster:
		l.Namespace = "*"
	case isConstant:
		l.Namespace = constant.value
	case namespace != nil && !s.isOwnNamespace(namespace):
		s.unsupported("an object in a namespace that the request chooses")
	}
	if s.request.Namespace != "" && (namespace == nil || isConstant && constant.value != s.request.Namespace) {
		s.at.Refuse(source.Invalid("%s reads outside the namespace of its Policy", s.at.Path()))
	}
	found := field{shape: shapeOf(kind, s.request.Input), sure: []string{"metadata.name"}}
	if name != nil {
		if l.Name = s.operand(name); isConstant && isLiteral(name) || namespace == nil && isLiteral(name) {
			found.origin = fromOperator
		}
	}
	for base, n := l.As, 2; slices.ContainsFunc(s.lookups, func(known model.Lookup) bool { return known.As == l.As }); n++ {
		l.As = base + "-" + strconv.Itoa(n)
	}
	s.lookups, found.path = append(s.lookups, l), model.Found(l.As)
	return found
}

func isLiteral(t term) bool {
	_, ok := t.(literal)
	return ok
}

func (s Scope) isOwnNamespace(t term) bool {
	f, ok := t.(field)
	return ok && slices.ContainsFunc([]model.Path{model.Request("namespace"), model.Object("metadata", "namespace"), model.Pod("metadata", "namespace")}, f.path.Is)
}

func (s Scope) loadCall(entry string, node *source.Node) Value {
	node.Get("method").OneOf("GET")
	return s.substitute(node.Get("urlPath").Required().Text(), func(marked string, inURL Scope) Value {
		answer, found := inURL.get(entry, marked)
		if path := node.Get("jmesPath"); path.Exists() {
			whole := answer
			answer = s.searching(path, func(s Scope, expression string) Value {
				return whole.then(func(t term) Value { return s.search(expression, t) })
			})
		}
		otherwise := only(failure{})
		if node.Get("default").Exists() {
			otherwise = s.data(node.Get("default"))
		}
		return either(found, answer.strict(), otherwise)
	})
}

// get returns the API server's answer to a path, and where there is one.
func (s Scope) get(entry, address string) (answer Value, found model.Condition) {
	parts := regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/?]+))?/([a-zA-Z0-9]+)(?:/([^/?]+))?/?(?:\?(.*))?$`).FindStringSubmatch(address)
	if parts == nil || strings.Contains(parts[1]+parts[2], markStart) {
		s.refuse("the rule asks the API server for something other than objects of one kind", entry)
		return only(null{}), found
	}
	kinds, err := s.request.Input.Kinds.OfResource(parts[1], parts[2], strings.ToLower(parts[4]), "")
	if err != nil {
		s.at.Refuse(err)
		return only(null{}), found
	}
	var namespace, name term
	if parts[3] != "" {
		namespace = unmark(parts[3], s.inserted)
	}
	if parts[5] != "" {
		name = unmark(parts[5], s.inserted)
	}
	where, named := s.selecting(parts[6])
	switch {
	case kinds[0].Is("", "Namespace") && s.isOwnNamespace(name) && !s.request.kind.Is("", "Namespace"):
		return only(field{path: model.Namespace(), shape: shapeOf(kinds[0], s.request.Input), origin: fromOperator, sure: []string{"metadata.name", "metadata.labels"}}), found
	case name != nil:
		object := s.lookUp(entry, kinds[0], namespace, name, where)
		return only(object), model.Present(object.path)
	case named != nil && namespace != nil:
		object := s.lookUp(entry, kinds[0], namespace, named, where)
		return only(recordOf(map[string]Value{"items": either(model.Present(object.path), only(fixed(only(object))), only(list{}))})), found
	case named != nil:
		where = model.All(where, model.Equals(model.Object("metadata", "name"), s.operand(named)))
	}
	objects := s.lookUp(entry, kinds[0], namespace, nil, where)
	if cluster, known := s.request.Input.Kinds.ClusterScoped(kinds[0]); known && !cluster {
		objects.sure = append(objects.sure, "metadata.namespace")
	}
	objects.sure = append(objects.sure, "metadata.uid")
	items := strand{over: &objects, each: func(item field) []strand {
		item.shape, item.sure = objects.shape, objects.sure
		return []strand{{item: only(item)}}
	}}
	return only(recordOf(map[string]Value{"items": only(list{strands: []strand{items}})})), found
}

// selecting reads the query of a list: a constant selector of labels, and the name that a selector of fields asks for.
func (s Scope) selecting(query string) (where model.Condition, name term) {
	values, err := url.ParseQuery(query)
	s.at.Refuse(err)
	for key, value := range values {
		wanted, byName := strings.CutPrefix(value[0], "metadata.name=")
		switch {
		case key == "fieldSelector" && byName && !strings.ContainsAny(wanted, ",="):
			name = unmark(wanted, s.inserted)
		case key == "labelSelector" && !strings.Contains(value[0], markStart):
			selector, err := metav1.ParseToLabelSelector(value[0])
			s.at.Refuse(err)
			where = model.Labelled(model.Object("metadata", "labels"), selector)
		default:
			s.refuse("the rule asks the API server for something other than objects of one kind", query)
		}
	}
	return where, name
}
