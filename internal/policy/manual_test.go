package policy_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/policy/schema"
)

// manualsExamples are those of the policy reference, as whole files.
func manualsExamples(t testing.TB) (examples []string) {
	pages, err := filepath.Glob("../../docs/policy/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../../docs/policy.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, block := range regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			switch example := block[1]; {
			case strings.HasPrefix(example, "-"):
				examples = append(examples, header+"rules:\n"+example)
			default:
				examples = append(examples, example)
			}
		}
	}
	require.NotEmpty(t, examples)
	return examples
}

func TestTheManualsExamplesLoadWithNoWarning(t *testing.T) {
	for _, example := range manualsExamples(t) {
		set, err := compile(example)
		require.NoError(t, err, example)
		assert.Empty(t, set.Warnings, example)
	}
}

func TestTheReferenceHasAnExampleOfEveryKey(t *testing.T) {
	text, err := schema.JSON()
	require.NoError(t, err)
	var root shape
	require.NoError(t, json.Unmarshal(text, &root))
	// These have Kubernetes' own fields, or only narrow a key that another definition has.
	for _, name := range []string{"container", "volume", "mount", "variable", "knownKinds", "knownStarts"} {
		delete(root.Definitions, name)
	}

	used := usage{definitions: root.Definitions, keys: map[schemaKey]bool{}}
	for _, example := range manualsExamples(t) {
		for documents := yaml.NewDecoder(strings.NewReader(example)); ; {
			var document map[string]any
			err := documents.Decode(&document)
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err)
			used.note(document, root.Definitions[document["kind"].(string)])
		}
	}

	var check func(place string, s *shape)
	check = func(place string, s *shape) {
		if s == nil {
			return
		}
		for name, member := range s.Properties {
			assert.True(t, used.keys[schemaKey{name, member.Description}], "no example has %s.%s", place, name)
			check(place+"."+name, member)
		}
		for _, inner := range append(s.AnyOf, s.Items, s.AdditionalProperties) {
			check(place, inner)
		}
	}
	require.Contains(t, root.Definitions, "rule")
	for name, definition := range root.Definitions {
		check(name, definition)
	}
}

// A shape is as much of a JSON Schema as tells which keys there are.
type shape struct {
	Ref                         string `json:"$ref"`
	Description                 string
	Definitions, Properties     map[string]*shape
	Items, AdditionalProperties *shape
	AnyOf                       []*shape
}

func (s *shape) UnmarshalJSON(text []byte) error {
	if string(text) == "true" || string(text) == "false" {
		return nil
	}
	type plain shape
	return json.Unmarshal(text, (*plain)(s))
}

// A schemaKey is the same wherever it has the same description, as namespaces has in a match and in an exception.
type schemaKey struct{ name, description string }

type usage struct {
	definitions map[string]*shape
	keys        map[schemaKey]bool
}

func (u usage) note(value any, s *shape) {
	if s == nil {
		return
	}
	for _, alternative := range append(s.AnyOf, u.definitions[strings.TrimPrefix(s.Ref, "#/definitions/")]) {
		u.note(value, alternative)
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			u.note(item, s.Items)
		}
	case map[string]any:
		for name, member := range value {
			u.note(member, s.AdditionalProperties)
			if known := s.Properties[name]; known != nil {
				u.keys[schemaKey{name, known.Description}] = true
				u.note(member, known)
			}
		}
	}
}
