package cel_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/usher/usher/importer/internal/cel"
	"github.com/usher/usher/importer/internal/cel/celtest"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/importtest"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/text/patch"
)

var seeds = flag.Int("seeds", 4, "how many batches of expressions to compare with cel-go's evaluator") //nolint:gochecknoglobals // A test's flag.

// oracle is cel-go's evaluator. A quantity is its number of thousandths there.
func oracle(t *testing.T) *celgo.Env {
	env, err := celgo.NewEnv(celgo.OptionalTypes(), celgo.CrossTypeNumericComparisons(true), ext.Strings(),
		celgo.Function("quantity", celgo.Overload("quantity", []*celgo.Type{celgo.StringType}, celgo.DoubleType, celgo.UnaryBinding(func(text ref.Val) ref.Val {
			q, err := resource.ParseQuantity(string(text.(types.String)))
			if err != nil {
				return types.WrapErr(err)
			}
			return types.Double(q.AsApproximateFloat64())
		}))),
		celgo.Function("compareTo", celgo.MemberOverload("compareTo", []*celgo.Type{celgo.DoubleType, celgo.DoubleType}, celgo.IntType,
			celgo.BinaryBinding(func(a, b ref.Val) ref.Val { return a.(types.Double).Compare(b) }))))
	require.NoError(t, err)
	return env
}

// decoded is a Pod as the API server hands it on, without what its Go type leaves out.
func decoded(t *testing.T, text []byte) (pod core.Pod) {
	require.NoError(t, json.Unmarshal(text, &pod))
	return pod
}

func unstructured(t *testing.T, pod *patch.Document) any {
	if pod == nil {
		return nil
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(new(decoded(t, pod.JSON())))
	require.NoError(t, err)
	return object
}

func generatedPod(t *testing.T, g celtest.Generator) core.Pod {
	pod := decoded(t, []byte(celtest.JSON(t, g.Of("Pod"))))
	pod.Spec.AutomountServiceAccountToken = new(false)
	if extra := decoded(t, []byte(celtest.JSON(t, g.Of("Pod")))).Spec.Containers[0]; g.IntN(4) == 0 {
		pod.Spec.EphemeralContainers = []core.EphemeralContainer{{EphemeralContainerCommon: core.EphemeralContainerCommon{
			Name: "debug", Image: extra.Image, Args: extra.Args, Env: extra.Env, SecurityContext: extra.SecurityContext,
		}}}
	}
	return pod
}

// Each expression stands once as a validation and once as a match condition, under each failure policy.
// That tells apart where it is true, where it is false, and where it fails.
func TestAgreesWithTheEvaluator(t *testing.T) {
	const expressions, pods = 50, 40
	env := oracle(t)
	verdicts, converted := map[ref.Val]int{}, 0
	for seed := range uint64(*seeds) {
		g := celtest.New(seed)
		type check struct {
			expression string
			program    celgo.Program
			text       []byte
			refuses    func(result ref.Val) bool
		}
		checks := map[string]*check{}
		var documents []string
		for i := range expressions {
			expression := g.Expression()
			tree, issues := env.Parse(expression)
			require.NoError(t, issues.Err())
			program, err := env.Program(tree)
			require.NoError(t, err)
			validation, condition := "validations: [{expression: %q}]", `validations: [{expression: "false"}], matchConditions: [{name: c, expression: %q}]`
			forms := []struct {
				spec    string
				refuses func(ref.Val) bool
			}{
				{validation, func(r ref.Val) bool { return r != types.True }},
				{validation + ", failurePolicy: Ignore", func(r ref.Val) bool { return r == types.False }},
				{condition, func(r ref.Val) bool { return r != types.False }},
				{condition + ", failurePolicy: Ignore", func(r ref.Val) bool { return r == types.True }},
			}
			for j, form := range forms {
				name := fmt.Sprintf("p%d-%d", i, j)
				checks[name] = &check{expression: expression, program: program, refuses: form.refuses}
				documents = append(documents, bound(name, onPods("CREATE, UPDATE, DELETE")+", "+fmt.Sprintf(form.spec, expression), ""))
			}
		}
		var texts []string
		for _, p := range importtest.Convert(t, strings.Join(documents, ""), cel.Source) {
			if p.Outcome() != convert.Converted {
				assert.NotContains(t, p.Rules[0].Refusal.Reason, "warning", "%s\n%s", checks[p.Object.Name].expression, p.Rules[0].Refusal)
				delete(checks, p.Object.Name)
				continue
			}
			converted++
			checks[p.Object.Name].text, texts = p.Text, append(texts, string(p.Text))
		}
		cluster := importtest.Install(t, strings.Join(texts, "---\n"), "")
		for i := range pods {
			pod := generatedPod(t, g)
			var outcome *apiserver.Outcome
			switch i % 5 {
			case 0:
				outcome = cluster.Delete(celtest.JSON(t, pod))
			case 1, 2:
				old := generatedPod(t, g)
				old.Name, old.Spec = pod.Name, pod.Spec // little else of a Pod can change
				pod.Finalizers = []string{"example.com/changed"}
				outcome = cluster.Update(celtest.JSON(t, old), celtest.JSON(t, pod))
			default:
				outcome = cluster.Create(celtest.JSON(t, pod))
			}
			require.True(t, outcome.Validated, "%v", outcome.Findings)
			found := map[string]bool{} // an old violation is a finding too
			for _, f := range outcome.Findings {
				found[f.Webhook] = true
			}
			input := map[string]any{"object": unstructured(t, outcome.Final.Object), "oldObject": unstructured(t, outcome.Final.OldObject)}
			for name, c := range checks {
				result, _, _ := c.program.Eval(input)
				if _, ok := result.(types.Bool); !ok {
					result = nil
				}
				verdicts[result]++
				if c.refuses(result) != found[name] {
					t.Errorf("seed %d: %s\ngives %v on %s for %s\n%s", seed, c.expression, result, outcome.Final.Operation, celtest.JSON(t, input), c.text)
					delete(checks, name)
				}
			}
		}
	}
	all := *seeds * expressions * 4
	t.Logf("%d of %d policies converted; true %d, false %d, failed %d times", converted, all, verdicts[types.True], verdicts[types.False], verdicts[nil])
	assert.Greater(t, converted, all*7/10)
	for _, result := range []ref.Val{types.True, types.False, nil} {
		assert.Greater(t, verdicts[result], converted*pods/10, "times that the result was "+strconv.Quote(fmt.Sprint(result)))
	}
}
