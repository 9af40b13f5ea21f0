package model

import (
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// shareLists writes a long list that a rule repeats once, and then refers to it.
func shareLists(rules *yaml.Node) {
	const long = 60
	taken := map[string]bool{}
	for _, rule := range rules.Content {
		first := map[string]*yaml.Node{}
		var walk func(node *yaml.Node)
		walk = func(node *yaml.Node) {
			for i, child := range node.Content {
				if node.Kind != yaml.MappingNode || !isListOfScalars(child) || len(fingerprint(child)) < long {
					walk(child)
					continue
				}
				original := first[fingerprint(child)]
				if original == nil {
					first[fingerprint(child)] = child
					continue
				}
				if original.Anchor == "" {
					original.Anchor = anchorFor(node, i, taken)
				}
				node.Content[i] = &yaml.Node{Kind: yaml.AliasNode, Value: original.Anchor, Alias: original}
			}
		}
		walk(rule)
	}
}

func isListOfScalars(node *yaml.Node) bool {
	return node.Kind == yaml.SequenceNode && !slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode })
}

// anchorFor names a mapping's list after the field that it is for, or else after its key.
func anchorFor(mapping *yaml.Node, i int, taken map[string]bool) string {
	about := mapping.Content[i-1].Value
	if mapping.Content[0].Value == "path" {
		about = mapping.Content[1].Value
	}
	words := regexp.MustCompile(`[a-zA-Z]+`).FindAllString("list "+about, -1)
	base := words[len(words)-1]
	name := base
	for n := 2; taken[name]; n++ {
		name = base + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}
