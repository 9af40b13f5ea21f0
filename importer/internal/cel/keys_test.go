package cel_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/importer/internal/cel"
	"github.com/usher/usher/importer/internal/cel/celtest"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/importtest"
)

func TestAnUnknownKeyAnywhereRefusesThePolicy(t *testing.T) {
	// Each sample is a policy with the documents that follow it, as JSON.
	var samples []string
	for document := range strings.SplitSeq(celtest.File(t, "testdata/admission.yaml")+"---\n"+celtest.File(t, "testdata/kyverno.yaml"), "---\n") {
		text, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		if strings.Contains(document, "Policy\nmetadata:") {
			samples = append(samples, "")
		}
		samples[len(samples)-1] += "---\n" + string(text) + "\n"
	}
	changed := 0
	for _, sample := range samples {
		converted(t, sample)
		for _, key := range regexp.MustCompile(`"\w+":`).FindAllStringIndex(sample, -1) {
			before := sample[strings.LastIndex(sample[:key[0]], "---\n"):key[0]]
			if !strings.Contains(before, `"spec":`) || strings.HasSuffix(before, `"matchLabels":{`) { // there any key is right
				continue
			}
			changed++
			edited := sample[:key[0]] + `"surprise":` + sample[key[1]:]
			refused := slices.ContainsFunc(importtest.Convert(t, edited, cel.Source), func(p *convert.Policy) bool { return p.Outcome() == convert.None })
			assert.True(t, refused, edited)
		}
	}
	assert.Greater(t, changed, 100)
	t.Logf("%d keys", changed)
}
