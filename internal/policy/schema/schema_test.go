package schema_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/policy/parse"
	"github.com/usher/usher/internal/policy/schema"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

// A survey goes to each place that the schema describes, and asks the parser which words it takes there.
type survey struct {
	*testing.T
	parser      *parse.Parser
	definitions *patch.Document
	kind        string
	// words are all that the parser could know, since they are in its source.
	words   []string
	visited map[string]bool
}

func TestTheSchemaHasTheParsersKeysAndChoices(t *testing.T) {
	text, err := schema.JSON()
	require.NoError(t, err)
	root, err := patch.Parse(text)
	require.NoError(t, err)
	s := survey{T: t, parser: parse.New(), definitions: root.Get("definitions"), words: wordsInSource(t), visited: map[string]bool{}}
	for _, s.kind = range []string{parse.PolicyKind, parse.ExceptionsKind, parse.ValuesKind} {
		s.visit(s.definitions.Get(s.kind), "%s", "")
	}
	assert.True(t, s.visited["not condition"], "the survey should reach the deepest places")
}

func wordsInSource(t *testing.T) []string {
	parser, err := filepath.Glob("../parse/*.go")
	require.NoError(t, err)
	words := map[string]bool{}
	for _, path := range append(parser, "../terms/terms.go", "../../kube/target/operations.go") {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`"(\w+)"`).FindAllSubmatch(source, -1) {
			words[string(match[1])] = true
		}
	}
	require.True(t, words["rules"] && words["notLike"])
	return slices.Sorted(maps.Keys(words))
}

// visit takes a place as YAML with %s for the value there.
func (s *survey) visit(node *patch.Document, place, key string) {
	if node.Get("anyOf").Index(1).Get("$ref").Text() == "#/definitions/filledIn" {
		node = node.Get("anyOf").Index(0)
	}
	if key == "podSecurity" && node.Get("anyOf") != nil { // a level, or a mapping that has one
		s.compare(choicesOf(node.Get("anyOf").Index(0)), fmt.Sprintf(place, `"%s"`), `cannot be "%s"`)
		s.visit(node.Get("anyOf").Index(1).Get("properties", "level"), fmt.Sprintf(place, "{level: %s}"), "level")
		s.compare([]string{"level", "version"}, fmt.Sprintf(place, "{%s: a}"), `unknown key "%s"`)
		return
	}
	if name, refers := strings.CutPrefix(node.Get("$ref").Text(), "#/definitions/"); refers {
		// The fields of Kubernetes' types come from the table that the loader uses.
		if slices.Contains([]string{"container", "volume", "mount", "variable"}, name) || s.visited[key+" "+name] {
			return
		}
		s.visited[key+" "+name], node = true, s.definitions.Get(name)
		require.NotNil(s, node, name)
	}
	within := func(inner string) string { return fmt.Sprintf(place, inner) }

	var keys []string
	for name, property := range node.Get("properties").Members() {
		keys = append(keys, name)
		assert.NotEmpty(s, property.Get("description").Text(), "%s has no description", within(name))
		switch {
		case place == "%s" && (name == "apiVersion" || name == "kind"):
		case node.Get("properties", "every") != nil && (name == "where" || name == "require"):
			s.visit(property, within("{every: a, "+name+": %s}"), name)
		default:
			s.visit(property, within("{"+name+": %s}"), name)
		}
	}
	for _, word := range []string{"some", "every"} {
		if beside := node.Get("dependencies", word, "propertyNames"); beside != nil {
			others := slices.DeleteFunc(choicesOf(beside), func(name string) bool { return name == word })
			s.compareAmong([]string{"as", "where", "require", "count", "path", "optional", "equals"}, others, within("{"+word+": a, %s: a}"), `unknown key "%s"`)
			keys = slices.DeleteFunc(keys, func(name string) bool { return name != "count" && slices.Contains(others, name) })
		}
	}
	s.compare(keys, within("{%s: a}"), `unknown key "%s"`)
	assert.Equal(s, len(keys) > 0, node.Get("additionalProperties").Text() == "false", "%s must refuse other keys", place)

	choices := choicesOf(node)
	if node.Get("type").Text() == "boolean" {
		choices = []string{"true", "false"}
	}
	s.compare(choices, within(`"%s"`), `cannot be "%s"|unknown operation "%[1]s"|an exception can soften`)

	if items := node.Get("items"); items != nil {
		s.visit(items, within("[%s]"), key)
	}
	if values := node.Get("additionalProperties"); values.Kind() == patch.Object {
		s.visit(values, within("{cpu: %s}"), key)
	}
}

func choicesOf(node *patch.Document) (choices []string) {
	for _, choice := range node.Get("enum").Items() {
		choices = append(choices, choice.Text())
	}
	return choices
}

// compare wants the parser to take the schema's words in a place and no others, or any word if the schema has none.
func (s *survey) compare(inSchema []string, place, refusal string) {
	s.compareAmong(s.words, inSchema, place, refusal)
}

func (s *survey) compareAmong(words, inSchema []string, place, refusal string) {
	takes := func(word string) bool {
		text := fmt.Sprintf(place, word)
		if !strings.HasPrefix(text, "{") {
			return true
		}
		header := "{apiVersion: " + parse.APIVersion + ", kind: " + s.kind + ", "
		if strings.HasPrefix(text, "{apiVersion:") || strings.HasPrefix(text, "{kind:") {
			text = "}" // the header has these two
		}
		node, err := yamldoc.NewDecoder(strings.NewReader(header+strings.TrimPrefix(text, "{")), yamldoc.Limits{}).Next()
		require.NoError(s, err, text)
		var report yamlform.Report
		s.parser.Document(report.Root("p.yaml", node))
		errors := strings.Join(report.Errors, "\n")
		return !slices.ContainsFunc(strings.Split(fmt.Sprintf(refusal, word), "|"), func(part string) bool { return strings.Contains(errors, part) })
	}
	if len(inSchema) == 0 {
		assert.True(s, takes("anyWord"), "the parser takes only some words in %s, and the schema any", place)
		return
	}
	for _, word := range slices.Concat(words, inSchema) {
		assert.Equal(s, slices.Contains(inSchema, word), takes(word), "whether the parser takes %s in %s", strconv.Quote(word), place)
	}
}
