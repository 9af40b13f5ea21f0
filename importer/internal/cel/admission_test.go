package cel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/cel"
	"github.com/usher/usher/importer/internal/cel/celtest"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/importtest"
)

func TestReadsAsIfWrittenByHand(t *testing.T) {
	for _, name := range []string{"admission", "kyverno"} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, celtest.File(t, "testdata/"+name+".want.yaml"), converted(t, celtest.File(t, "testdata/"+name+".yaml")))
		})
	}
}

func TestRefusals(t *testing.T) {
	pods, widgets, gadgets := onPods("CREATE"), on("toys.example.com/v1/widgets", "CREATE"), on("toys.example.com/v1/gadgets", "CREATE")
	var doubling []string
	for i := range 40 {
		doubling = append(doubling, fmt.Sprintf("{name: v%d, expression: 'variables.v%d + variables.v%[2]d'}", i+1, i))
	}
	blowUp := func(start string) string {
		return fmt.Sprintf("%s, variables: [{name: v0, expression: %q}, %s]", pods, start, strings.Join(doubling, ", "))
	}
	nested := "true"
	for i := range 8 {
		nested = fmt.Sprintf("[1, 2, 3, 4, 5, 6].all(x%d, %s)", i, nested)
	}
	for _, c := range []struct{ spec, expression, reason string }{
		{pods, "size(object.spec.containers) * 2 < 5", "computes what Usher's conditions cannot"},
		{pods, "object.metadata.name < 'm'", "computes what Usher's conditions cannot"},
		{pods, "duration(object.metadata.annotations.ttl) < duration('1h')", "a function that Usher has no counterpart of"},
		{pods, "authorizer.path('/healthz').check('get').allowed()", "reads what Usher has no counterpart of"},
		{pods, "params.data.size == '1'", "reads what Usher has no counterpart of"},
		{pods, "object.metadata.labels.all(k, k in oldObject.metadata.labels || k == object.metadata.labels[k])", "a map's keys"},
		{pods, "object.metadata.labels.all(k, !k.matches('^a+$'))", "a map's keys"},
		{pods, "object.spec.volumes.orValue([]).size() == 0", "orValue is called on what is not optional"},
		{pods, "object.spec.hostPID ? has(object.?metadata.labels) : true", "has of an optional"},
		{pods, "object.metadata.name", "something else than true or false"},
		{pods, "object.metadata.name.matches('(')", "wrong form"},
		{pods, "object.spec.hostPID ==", "not valid CEL"},
		{pods + `, matchConditions: [{name: a, expression: "namespaceObject.metadata.name == 'a'"}]`, "true", "namespaceObject is read where"},
		{pods + ", variables: [{name: a, expression: variables.a}]", "variables.a", "wrong form"},
		{pods, strings.Repeat("(", 500) + "true" + strings.Repeat(")", 500), "too large"},
		{pods, strings.Repeat("object.spec.hostPID || ", 2000) + "true", "too large"},
		{pods, nested, "too large"},
		{blowUp("object.spec.containers"), "size(variables.v40) > 0", "too large"},
		{blowUp("'text'"), "variables.v40 == ''", "too large"},
		{blowUp("object.metadata.name"), "variables.v40 == object.metadata.name", "too large"},
		{widgets, "object.spec.port == 1", "several types"},
		{widgets, "object.spec.port.startsWith('1')", "several types"},
		{widgets, "has(object.spec.owner)", "may be null"},
		{gadgets, "object.spec.size == 1", "the type of a custom field matters"},
		{gadgets, "object.spec.size == 'true'", "the type of a custom field matters"},
		{gadgets, "'a' in object.spec.things", "the type of a custom field matters"},
		{on("toys.example.com/v1/sprockets", "CREATE"), "false", "a custom kind is not known"},
		{on("*/*/*", "CREATE"), "false", "a wildcard"},
		{on("/v1/pods/*", "CREATE"), "false", "a wildcard"},
		{on("apps/v1/pods", "CREATE"), "false", "no resource that a cluster serves"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			objects := "---\n" + celtest.File(t, "testdata/cluster.yaml") + "---\n{apiVersion: toys.example.com/v1, kind: Gadget, metadata: {name: a}}"
			assert.Contains(t, refusal(t, bound("p", c.spec+", "+validating(c.expression), "")+objects).Reason, c.reason, c.expression)
		})
	}
}

func TestARefusalNamesThePartAndItsLine(t *testing.T) {
	why := refusal(t, bound("p", onPods("CREATE")+",\n validations: [{expression: 'true'},\n {expression: 'has(object.spec.hostname) && isURL(object.spec.hostname)'}]", ""))
	assert.Equal(t, "isURL(object.spec.hostname)", why.Detail)
	assert.Equal(t, 4, why.Line)
}

func TestAPolicyAndItsBindingNeedEachOther(t *testing.T) {
	halves := strings.Split(bound("p", onPods("CREATE")+", "+validating("false"), ""), "---\n")
	assert.Contains(t, refusal(t, halves[1]).Reason, "has no binding")
	assert.Contains(t, refusal(t, halves[2]).Reason, "policy is not among the input")
}

func TestAuditAnnotationsAreLeftOutByThemselves(t *testing.T) {
	spec := onPods("CREATE") + ", " + validating("false") + `, auditAnnotations: [{key: a, valueExpression: "'b'"}]`
	p := importtest.Convert(t, bound("p", spec, ""), cel.Source)[0]
	require.Equal(t, convert.Partly, p.Outcome())
	assert.Contains(t, p.Rules[1].Refusal.Reason, "audit annotations")
}

func TestTextStaysText(t *testing.T) {
	const text = "${{ $values.x }} ${{ kind }} *"
	spec := fmt.Sprintf("%s, paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: %q, message: %q}]",
		on("/v1/configmaps", "CREATE"), fmt.Sprintf("object.data.a == %q && object.data.b.startsWith(params.data.b) && object.data.c in params.data.b.split(',')", text), text)
	documents := bound("p", spec, "paramRef: {name: own, namespace: a, parameterNotFoundAction: Deny}") +
		fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: own, namespace: a}, data: {b: %q}}", text)
	cluster := importtest.Install(t, converted(t, documents), "")
	configMap := func(a, b, c string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: %q, b: %q, c: %q}}", a, b, c)
	}
	assert.Empty(t, cluster.Create(configMap(text, text+"more", text)).Findings)
	other := strings.TrimSuffix(text, "*") + "x"
	for _, object := range []string{configMap(other, text, text), configMap(text, other, text), configMap(text, text, other)} {
		findings := cluster.Create(object).Findings
		require.Len(t, findings, 1, object)
		assert.Contains(t, findings[0].Advice, text)
	}
}

func TestCustomParametersGetTheirDefaults(t *testing.T) {
	spec := on("apps/v1/deployments", "CREATE") + ", paramKind: {apiVersion: toys.example.com/v1, kind: Widget}, " + validating("object.spec.replicas <= params.spec.size")
	documents := bound("p", spec, "paramRef: {name: own, namespace: a, parameterNotFoundAction: Deny}") +
		"---\n{apiVersion: toys.example.com/v1, kind: Widget, metadata: {name: own, namespace: a}, spec: {}}\n---\n" + celtest.File(t, "testdata/cluster.yaml")
	assert.Contains(t, converted(t, documents), "p_size: 2")
}

func TestAScaleLeavesOutZero(t *testing.T) {
	text := converted(t, bound("p", on("apps/v1/deployments/scale", "UPDATE")+", "+validating("object.spec.replicas <= 5"), ""))
	assert.Contains(t, text, "{path: spec.replicas, above: 0, max: 5}")
}

func TestAnExpressionThatAlwaysFailsIsNoted(t *testing.T) {
	p := importtest.Convert(t, bound("p", onPods("CREATE, DELETE")+", "+validating("!has(object.spec.hostPID)"), ""), cel.Source)[0]
	assert.Contains(t, strings.Join(p.Rules[0].Notes, "\n"), "an error in every DELETE")
	assert.NotContains(t, strings.Join(p.Rules[0].Notes, "\n"), "CREATE")
}

func TestACustomKindWithoutItsDefinition(t *testing.T) {
	expression := "object.spec.parts.all(p, p.name.startsWith('a')) && object.spec.?links.orValue({}).all(k, object.spec.links[k] != 'self')"
	gadget := func(spec string) string {
		return "{apiVersion: toys.example.com/v1, kind: Gadget, metadata: {name: a}, spec: {" + spec + "}}"
	}
	policies := importtest.Convert(t, bound("p", on("toys.example.com/v1/gadgets", "CREATE")+", "+validating(expression), "")+"---\n"+gadget(""), cel.Source)
	assert.Contains(t, strings.Join(policies[0].Rules[0].Notes, "\n"), "a custom field is taken to have the type")
	cluster := importtest.Install(t, importtest.Text(t, policies), "")
	for spec, denied := range map[string]bool{
		"parts: []": false, "parts: [{name: ab}], links: {a: b}": false, "": true, "parts: [{}]": true, "parts: [{name: b}]": true, "parts: [], links: {a: self}": true,
	} {
		assert.Equal(t, denied, cluster.Create(gadget(spec)).Denied(), spec)
	}
}

func TestAnUpdateThatIsForbiddenIsNoOldViolation(t *testing.T) {
	const object = `{apiVersion: v1, kind: ConfigMap, metadata: {name: locked}, data: {a: %s}}`
	for spec, refused := range map[string]bool{
		on("/v1/configmaps", "CREATE, UPDATE"): false,
		on("/v1/configmaps", "UPDATE"):         true,
		on("/v1/configmaps", "CREATE, UPDATE") + `, matchConditions: [{name: a, expression: "request.userInfo.username != 'owner'"}]`: true,
		on("/v1/configmaps", "CREATE, UPDATE") + `, matchConditions: [{name: a, expression: "object.metadata.namespace != 'lab'"}]`:   false,
	} {
		cluster := importtest.Install(t, converted(t, bound("p", spec+", "+validating("object.metadata.name != 'locked'"), "")), "")
		assert.Equal(t, refused, cluster.Update(fmt.Sprintf(object, "b"), fmt.Sprintf(object, "c")).Denied(), spec)
	}
}

func TestAResourceInAnyGroupIsEachKnownOneOfThatName(t *testing.T) {
	const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: services.toys.example.com},
  spec: {group: toys.example.com, scope: Namespaced, names: {kind: Service, plural: services}, versions: [{name: v1, served: true}]}}`
	text := converted(t, bound("p", on("*/*/services", "CREATE")+", "+validating("object.metadata.name != 'a'"), "")+"---\n"+definition)
	cluster := importtest.Install(t, text, "")
	for _, version := range []string{"v1", "toys.example.com/v1"} {
		assert.True(t, cluster.Create(`{apiVersion: `+version+`, kind: Service, metadata: {name: a}}`).Denied(), text)
	}
}
