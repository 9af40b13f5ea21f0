// Package schematest_test holds `usher schema` to the loader, with a JSON Schema validator.
// It is a module of its own so that the validator is no dependency of Usher.
package schematest_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/command"
	"github.com/usher/usher/internal/policy"
)

const header = "apiVersion: usher.internal/v1\nkind: Policy\n"

func printed(t *testing.T) *jsonschema.Schema {
	var out bytes.Buffer
	require.Zero(t, command.Run(t.Context(), command.Program{Name: "usher"}, []string{"schema"}, command.Streams{Out: &out, Err: os.Stderr}))
	document, err := jsonschema.UnmarshalJSON(&out)
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("usher.schema.json", document))
	schema, err := compiler.Compile("usher.schema.json") // which checks it against its draft's own schema
	require.NoError(t, err)
	return schema
}

func decode(t *testing.T, text string) (document any) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &document), text)
	return document
}

func glob(t *testing.T, pattern string) (texts []string) {
	paths, err := filepath.Glob(filepath.Join("..", "..", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		texts = append(texts, string(data))
	}
	return texts
}

// examples are the documents of the starter, of the example policies and of the manual.
func examples(t *testing.T) (documents []string) {
	files := slices.Concat(glob(t, "internal/policy/starter.yaml"), glob(t, "examples/policies/*/policy.yaml"))
	manual := strings.Join(append(glob(t, "docs/policy.md"), glob(t, "docs/policy/*.md")...), "\n")
	for _, block := range regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		if strings.HasPrefix(block[1], "-") {
			block[1] = header + "rules:\n" + block[1]
		}
		files = append(files, block[1])
	}
	for _, file := range files {
		documents = append(documents, strings.Split(file, "\n---\n")...)
	}
	return documents
}

// load gives the loader a second policy, so that a document of exceptions is not alone.
func load(t *testing.T, document any) error {
	text, err := json.Marshal(document)
	require.NoError(t, err)
	_, err = policy.Compile([]policy.File{{Name: "p.json", Data: text}, {Name: "other.yaml", Data: []byte(header + "name: the-other\nrules: []")}})
	return err
}

func TestTheSchemaAcceptsEveryExample(t *testing.T) {
	schema := printed(t)
	released := strings.Join(glob(t, "testdata/released/policy/policy.yaml"), "\n---\n")
	for _, text := range slices.Concat(examples(t), strings.Split(released, "\n---\n"), []string{"# an empty document"}) {
		assert.NoError(t, schema.Validate(decode(t, text)), text)
	}
}

// slips calls try once for each key that is misspelled or left out, and each word that is
// misspelled, with the slip in place. It says whether that is within a rule's written value.
func slips(value any, set func(any), written bool, try func(written bool)) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			child := v[key]
			delete(v, key)
			try(written)
			v[key+"x"] = child
			try(written)
			delete(v, key+"x")
			v[key] = child
			slips(child, func(other any) { v[key] = other }, written || key == "value", try)
		}
	case []any:
		for i, child := range v {
			slips(child, func(other any) { v[i] = other }, written, try)
		}
	case string:
		set(regexp.MustCompile(`^\$?\w+`).ReplaceAllString(v, "${0}x"))
		try(written)
		set(v)
	}
}

func TestTheSchemaRejectsTheMisspellingsThatTheLoaderDoes(t *testing.T) {
	schema := printed(t)
	misspelled := regexp.MustCompile(`unknown (key|operation|resource) |: path "\$\w+[^"]*": unknown start| cannot be "| is missing($|\n)|has no verb|: target "\w+": `)
	overItems := regexp.MustCompile(`\b(some|every): `)
	var accepted, rejected int
	for _, text := range examples(t) {
		document := decode(t, text)
		slips(document, nil, false, func(written bool) {
			switch err := load(t, document); {
			case err != nil && strings.Contains(text, "\nworkloads:") && strings.Contains(err.Error(), ": target "):
				// There a kind with no group may be one of the policy's own.
			case err != nil && overItems.MatchString(text) && strings.Contains(err.Error(), "unknown start"):
				// There a path may start at a name of the author's.
			case err != nil && strings.Contains(err.Error(), "(with $values."):
				// What a value may be depends on where it is used.
			case err == nil:
				accepted++
				assert.NoError(t, schema.Validate(document), "the loader accepts %v", document)
			case misspelled.MatchString(err.Error()) && !written: // what a value may hold depends on its path
				rejected++
				assert.Error(t, schema.Validate(document), "the loader says %v", err)
			}
		})
	}
	t.Logf("both accept %d variations, and both reject %d", accepted, rejected)
	assert.Greater(t, accepted, 300)
	assert.Greater(t, rejected, 1000)
}

func TestTheSchemaRejectsWrongShapes(t *testing.T) {
	schema := printed(t)
	rule := func(rest string) string { return header + "rules: [{name: r, " + rest + "}]" }
	const exceptions = "apiVersion: usher.internal/v1\nkind: Exceptions\n"
	for _, text := range []string{
		header + "rules: []\ntimeoutSeconds: 31",
		header + "rules: {name: r}",
		rule("match: {kinds: Pod}, deny: x"),
		rule("match: {kinds: [Pod], namespaces: []}, deny: x"),
		rule("match: {kinds: [Pod]}, deny: x, remove: [a]"),
		rule("match: {kinds: [Pod]}, deny: true"),
		rule("require: [{path: $pod.spec.hostname}]"),
		rule("require: [{path: $pod.spec.hostname, oneOf: a}]"),
		rule("require: [{path: $pod.spec.hostname, not: {path: a, present: true}}]"),
		rule("require: [{not: [{path: $pod.spec.hostname, present: true}]}]"),
		rule("require: [{some: $pod.spec.volumes}]"),
		rule("require: [{some: $pods.spec.volumes, where: [{path: $it.name, equals: a}]}]"),
		rule("require: [{every: $pod.spec.volumes, where: [{path: $it.name, equals: a}]}]"),
		rule("require: [{path: $it.name, equals: a}]"),
		rule("require: [{path: $pod.spec.volumes, present: true, as: volume}]"),
		rule("require: [{path: $pod.metadata.labels, keys: {present: true}}]"),
		rule("podSecurity: {level: baseline, version: v1.24}"),
		rule("podSecurity: {level: baseline, version: v1.38}"),
		rule("podSecurity: baseline, except: [{until: 31/12/2030}]"),
		rule("inject: {sidecars: [{name: s, image: s, args: a}]}"),
		rule("inject: {sidecars: [{name: s, image: s, ports: [{containerPort: http}]}]}"),
		exceptions + "namespaces: [team-*]\nexcept: []",
		exceptions + "namespaces: [team]\nexcept: [{rules: ['*']}]",
	} {
		assert.Error(t, load(t, decode(t, text)), text)
		assert.Error(t, schema.Validate(decode(t, text)), text)
	}
}
