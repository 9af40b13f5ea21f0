package parse

import (
	"regexp"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

func (d document) readWorkloads(v yamlform.Value) (workloads []tree.Workload) {
	for kind, paths := range v.Entries() {
		switch t, err := d.parseTarget(kind); {
		case err != nil:
			paths.Fail("workloads: %v", err)
		case t.Operations != 0:
			paths.Fail("workloads takes no operations: put them in a rule's match")
		default:
			if t = withTemplates(t, paths); t.Templates != nil {
				workloads = append(workloads, tree.Workload{At: paths.Position(), Target: t})
			}
		}
	}
	return workloads
}

// withTemplates reads one path, or a list of them.
func withTemplates(t target.Target, v yamlform.Value) target.Target {
	paths := []yamlform.Value{v}
	if v.Tag() == yamldoc.Seq {
		paths = v.Some()
	}
	for _, path := range paths {
		var err error
		if !path.IsScalar() {
			path.Fail("workloads gives each kind the path of its pod template, or a list of paths, as in {argoproj.io/v1alpha1/Rollout: spec.template}")
		} else if t, err = podview.Workload(t, path.Text()); err != nil {
			path.Fail("workloads: %v", err)
		}
	}
	return t
}

func includedNamespaces(v yamlform.Value) (names []string) {
	leftOut := hooklimit.LeftOutNamespaces()
	for _, item := range v.Items() {
		switch name := item.Text(); {
		case slices.Contains(leftOut, name):
			names = append(names, name)
		case !item.IsScalar():
		case len(validation.IsDNS1123Label(name)) > 0:
			item.Fail("%q is not a namespace's name: includeNamespaces takes %s", name, strings.Join(leftOut, " and "))
		default:
			item.Warn("no-effect", "including %s changes nothing: only %s can be added, and Usher's own namespace is never covered; to choose among the others, use namespaceSelector",
				name, strings.Join(leftOut, " and "))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func matchConditions(v yamlform.Value) (conditions []registration.MatchCondition) {
	items := v.Items()
	if len(items) > hooklimit.MaxMatchConditions {
		v.Fail("a policy can have %d matchConditions: join some with &&", hooklimit.MaxMatchConditions)
		return nil
	}
	for _, item := range items {
		if item.IsScalar() {
			item.Fail("each of matchConditions has a name and an expression, as in {name: not-nodes, expression: \"!('system:nodes' in request.userInfo.groups)\"}")
			continue
		}
		item.Keys("name", "expression")
		name, expression := item.Get("name").Required(), item.Get("expression").Required()
		c := registration.MatchCondition{Name: name.Text(), Expression: strings.TrimSpace(expression.Text())}
		switch {
		case !name.IsScalar():
		case len(validation.IsQualifiedName(c.Name)) > 0:
			name.Fail("the API server would refuse the name %q: use at most 63 letters, digits, dashes, dots and underscores", c.Name)
		case slices.ContainsFunc(conditions, func(other registration.MatchCondition) bool { return other.Name == c.Name }):
			name.Fail("two of matchConditions are named %s: rename one", c.Name)
		}
		if expression.IsScalar() {
			checkExpression(expression, c.Expression)
		}
		conditions = append(conditions, c)
	}
	return conditions
}

// checkExpression finds the slips in CEL that show without a compiler. For any one of them
// the API server would refuse the whole webhook configuration.
func checkExpression(v yamlform.Value, expression string) {
	const (
		rawText = `[rR](?:"""(?s:.*?)"""|'''(?s:.*?)'''|"[^"\n]*"|'[^'\n]*')`
		text    = `"""(?s:\\.|.)*?"""|'''(?s:\\.|.)*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
		comment = `//.*`
	)
	code := regexp.MustCompile(rawText+"|"+text+"|"+comment).ReplaceAllString(expression, " ")
	paired := func(brackets string) bool {
		return strings.Count(code, brackets[:1]) == strings.Count(code, brackets[1:])
	}
	switch {
	case v.IsTagged():
		v.Fail("YAML takes the ! at the start of this expression for a tag, and drops it: put the whole expression in quotes")
	case expression == "":
		v.Fail("expression is empty: write CEL, such as request.userInfo.username != 'ann'")
	case strings.Contains(code, "$"):
		v.Fail("expression is CEL, which has no $ or ${{ }}: start at request, object or oldObject")
	case strings.ContainsAny(code, `"'`):
		v.Fail("expression has a quote that is not closed, so the API server would refuse it: close the quote")
	case !paired("()") || !paired("[]") || !paired("{}"):
		v.Fail("expression has a bracket without its pair, so the API server would refuse it: add the other")
	case regexp.MustCompile(`(^|[^=!<>])=($|[^=])`).MatchString(code):
		v.Fail("expression has a single =, so the API server would refuse it: compare with ==")
	case !regexp.MustCompile(`\b(request|object|oldObject|authorizer|true|false)\b`).MatchString(code):
		v.Warn("idle-expression", "expression reads nothing of the request, so the API server may refuse it: start at request, object, oldObject or authorizer")
	}
}
