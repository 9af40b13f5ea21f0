package manifest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
)

// toYAML writes an object as a person would: fields in their declared order, and
// lists of words on one line.
func toYAML[T any](object T) (string, error) {
	data, err := json.Marshal(object, json.Deterministic(true), json.OmitZeroStructFields(true))
	if err != nil {
		return "", err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return "", err
	}
	restyle(&root)

	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = encoder.Encode(&root)
	return text.String(), err
}

func restyle(node *yaml.Node) {
	isCollection := func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode }
	switch {
	case node.Kind == yaml.SequenceNode && !slices.ContainsFunc(node.Content, isCollection):
		node.Style = yaml.FlowStyle
	case isCollection(node) || scalar(node.Value) == node.Value:
		node.Style = 0
	}
	for _, child := range node.Content {
		restyle(child)
	}
}

// scalar returns a one-line string as YAML, quoted if kubectl would otherwise
// read something else, such as a number or the boolean "no".
func scalar(text string) string {
	if plain, err := yaml.Marshal(text); err == nil && string(plain) == text+"\n" {
		return text
	}
	return strconv.Quote(text)
}
