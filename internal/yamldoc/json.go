package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// jsonNumberStyle marks a number that was read as JSON, whose spelling kubectl
// passes on. No scalar from the YAML parser has this style.
const jsonNumberStyle = yaml.FlowStyle

// JSON returns a node from a [Decoder] as compact JSON, with keys in order of
// appearance.
func JSON(node *yaml.Node) ([]byte, error) {
	return appendJSON(nil, node)
}

func appendJSON(out []byte, node *yaml.Node) (_ []byte, err error) {
	if node.Kind == yaml.ScalarNode {
		if node.Tag == Str {
			return jsontext.AppendQuote(out, node.Value)
		}
		return append(out, literal(node)...), nil
	}
	brackets := "[]"
	if node.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			out = append(out, ':')
		} else if i > 0 {
			out = append(out, ',')
		}
		if out, err = appendJSON(out, child); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

// jsonParser reads a section that is a run of JSON values.
func jsonParser(input *sections, maxDepth int) func() (*yaml.Node, error) {
	stream := jsontext.NewDecoder(input)
	return func() (*yaml.Node, error) {
		text, err := stream.ReadValue()
		unread := stream.UnreadBuffer()
		var syntax *jsontext.SyntacticError
		if errors.As(err, &syntax) {
			at := min(max(syntax.ByteOffset-stream.InputOffset(), 0), int64(len(unread)))
			return nil, errorf(input.line-newlines(unread[at:]), "not valid JSON: %v", syntax.Err)
		}
		if err != nil {
			return nil, io.EOF // or input's failure, which the Decoder looks for
		}
		tree := jsonTree{
			tokens:   jsontext.NewDecoder(bytes.NewBuffer(text)),
			text:     text,
			line:     input.line - newlines(unread) - newlines(text),
			maxDepth: maxDepth,
		}
		return tree.node()
	}
}

// jsonTree turns one valid JSON value into nodes.
type jsonTree struct {
	tokens   *jsontext.Decoder
	text     []byte
	line     int // at offset
	offset   int64
	maxDepth int
}

func (t *jsonTree) node() (*yaml.Node, error) {
	token, err := t.tokens.ReadToken()
	if err != nil {
		return nil, err
	}
	t.line += newlines(t.text[t.offset:t.tokens.InputOffset()])
	t.offset = t.tokens.InputOffset()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: t.line}
	switch token.Kind() {
	case '{':
		node.Kind, node.Tag = yaml.MappingNode, Map
		return node, t.children(node)
	case '[':
		node.Kind, node.Tag = yaml.SequenceNode, Seq
		return node, t.children(node)
	case '"':
		node.Tag, node.Style = Str, yaml.DoubleQuotedStyle
	case '0':
		node.Tag, node.Style = Int, jsonNumberStyle
	case 'n':
		node.Tag = Null
	default:
		node.Tag = Bool
	}
	node.Value = token.String()
	if node.Tag == Int && strings.ContainsAny(node.Value, ".eE") {
		node.Tag = Float
	}
	return node, nil
}

func (t *jsonTree) children(parent *yaml.Node) error {
	if t.tokens.StackDepth() > t.maxDepth {
		return tooDeep(t.line, t.maxDepth)
	}
	for kind := t.tokens.PeekKind(); kind != '}' && kind != ']'; kind = t.tokens.PeekKind() {
		child, err := t.node()
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, child)
	}
	_, err := t.tokens.ReadToken()
	return err
}

func newlines(text []byte) int { return bytes.Count(text, []byte("\n")) }
