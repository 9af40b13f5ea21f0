package model

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/text/yamldoc"
)

// lineWidth is how far a list or a mapping on one line may reach.
const lineWidth = 130

// An entry with no value is left out of its mapping.
type entry struct {
	key   string
	value *yaml.Node
}

func mapping(entries ...entry) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, e := range entries {
		if e.value != nil {
			node.Content = append(node.Content, text(e.key), e.value)
		}
	}
	return node
}

func sequence(items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: yamldoc.Str, Value: value}
}

// bare is a number, a boolean or null.
func bare(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func flag(key string, set bool) entry {
	if !set {
		return entry{}
	}
	return entry{key, bare("true")}
}

// flow asks for one line, which layOut grants if there is room.
func flow(node *yaml.Node) *yaml.Node {
	node.Style = yaml.FlowStyle
	return node
}

// filled is nil for an empty list or mapping.
func filled(node *yaml.Node) *yaml.Node {
	if len(node.Content) == 0 {
		return nil
	}
	return node
}

// fingerprint is the same for nodes that say the same, and about as long as they are on one line.
func fingerprint(node *yaml.Node) string {
	switch {
	case node.Tag == yamldoc.Str:
		return strconv.Quote(node.Value)
	case node.Kind == yaml.ScalarNode:
		return node.Value
	case node.Kind == yaml.MappingNode:
		return "{" + strings.Join(slice.Map(node.Content, fingerprint), ",") + "}"
	}
	return "[" + strings.Join(slice.Map(node.Content, fingerprint), ",") + "]"
}

// layOut settles the styles of a node whose parent is indented so far.
func layOut(node *yaml.Node, indent int, inFlow bool) {
	if node.Tag == yamldoc.Str {
		node.Style = quoting(node.Value, inFlow)
	}
	if !inFlow && node.Style == yaml.FlowStyle && indent+len("require: ")+len(fingerprint(node)) > lineWidth {
		node.Style = 0
	}
	for _, child := range node.Content {
		layOut(child, indent+2, inFlow || node.Style == yaml.FlowStyle)
	}
}

// quoting leaves text bare only if every version of YAML reads it as text.
func quoting(value string, inFlow bool) yaml.Style {
	startsPlainly := strings.IndexFunc(value, func(r rune) bool { return unicode.IsLetter(r) || r == '$' || r == '/' }) == 0
	_, err := resource.ParseQuantity(value)
	isQuantity := err == nil && strings.IndexAny(value, "0123456789") == 0 && strings.ContainsAny(value, "mkKMGTP")
	isWord := slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(value))
	hasSyntax := strings.Contains(value+" ", ": ") || strings.Contains(value, " #") || strings.HasSuffix(value, " ") || strings.Contains(value, `\`) ||
		inFlow && strings.ContainsAny(value, ",[]{}:?")
	switch {
	case !isPrintable(value):
	case (startsPlainly || isQuantity) && !isWord && !hasSyntax:
		return 0
	case strings.ContainsAny(value, `"\`):
		return yaml.SingleQuotedStyle
	}
	return yaml.DoubleQuotedStyle
}

func isPrintable(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) })
}
