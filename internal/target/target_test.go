package target_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/target"
)

func TestParse(t *testing.T) {
	for pattern, want := range map[string]string{
		"Pod":                               "CREATE,UPDATE v1/Pod pods false",
		"core/Endpoints":                    "CREATE,UPDATE v1/Endpoints endpoints false",
		"Ingress":                           "CREATE,UPDATE networking.k8s.io/v1/Ingress ingresses false",
		"*/NetworkPolicy":                   "CREATE,UPDATE networking.k8s.io/*/NetworkPolicy networkpolicies false",
		"v1/HorizontalPodAutoscaler":        "CREATE,UPDATE autoscaling/v1/HorizontalPodAutoscaler horizontalpodautoscalers false",
		"CREATE, DELETE batch/v1/Job":       "CREATE,DELETE batch/v1/Job jobs false",
		"Deployment/scale":                  "UPDATE apps/v1/Deployment/scale deployments false",
		"Pod/exec":                          "CONNECT v1/Pod/exec pods false",
		"Pod/eviction":                      "CREATE v1/Pod/eviction pods false",
		"gateway.networking.k8s.io/Gateway": "CREATE,UPDATE gateway.networking.k8s.io/*/Gateway gateways true",
		"serving.knative.dev/v1/Service":    "CREATE,UPDATE serving.knative.dev/v1/Service services true",
		"example.com/v1/Mouse(mice)/status": "UPDATE example.com/v1/Mouse/status mice false",
	} {
		got, err := target.Parse(pattern)
		require.NoError(t, err, pattern)
		assert.Equal(t, want, fmt.Sprintf("%s %s %s %t", got.OrDefault().Operations, got, got.Resource, got.Guessed))
	}
}

func TestParseSaysWhatToWrite(t *testing.T) {
	for pattern, remedy := range map[string]string{
		"":                 "it is empty",
		"pods":             `did you mean "Pod"?`,
		"apps/Deploymnet":  `did you mean "Deployment"?`,
		"apps/v1/Job":      "leave the group out",
		"Widget":           "give its group",
		"Pod/log":          `has no subresource "log"`,
		"PATCH Pod":        "unknown operation",
		"a.io/v1/b/Widget": "write [group/][version/]Kind[/subresource]",
		"*/*/Widget":       "write [group/]",
	} {
		_, err := target.Parse(pattern)
		assert.ErrorContains(t, err, remedy, pattern)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"Pod", "CREATE,UPDATE a.io/*/Mouse(mice)/status", "v1beta1/Ingress", "core/v1/Pod/exec"} {
		f.Add(seed)
	}
	parser := target.NewParser()
	f.Fuzz(func(t *testing.T, pattern string) {
		parsed, err := parser.Parse(pattern)
		if err != nil {
			return
		}
		again, err := parser.Parse(parsed.String())
		require.NoError(t, err)
		require.Equal(t, parsed.String(), again.String())
		require.NotEmpty(t, parsed.Resource)
	})
}
