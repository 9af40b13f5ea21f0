package input

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLineOf(t *testing.T) {
	const pod = `# a comment
apiVersion: v1
kind: Pod
metadata:
  labels:
    example.com/a: b
spec:
  containers:
    - name: a.b
      image: one
    - name: c]
      image: two
`
	const review = `apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  userInfo: {}
  operation: DELETE
  oldObject:
    spec: {}
`
	for text, lines := range map[string]map[string]int{
		pod: {
			"": 2, "status.phase": 2, "$request.userInfo": 2, "[[": 2, `metadata.labels["example.com/a"]`: 6,
			"spec.containers[name=a.b].image": 10, `spec.containers[name="c]"].image`: 12, "spec.containers[1].image": 12,
			"spec.containers[name=a.b].resources.limits": 9, "spec.containers[name=injected].image": 8, "spec.containers[7]": 8,
		},
		review: {"": 1, "spec.size": 7, "$request.userInfo.username": 4},
	} {
		for object, problem := range Objects(Sources([]string{"-"}, strings.NewReader(text))) {
			require.Nil(t, problem)
			for field, want := range lines {
				assert.Equal(t, want, object.LineOf(field), field)
			}
		}
	}
}
