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
func JSON(node *yaml.Node) ([]byte, error) { return appendJSON(nil, node) }

// Text is JSON, as a string.
func Text(node *yaml.Node) (string, error) {
	text, err := appendJSON(make([]byte, 0, 4<<10), node) // on the stack, and enough for most objects
	return string(text), err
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
func (d *Decoder) jsonParser() parser {
	stream := jsontext.NewDecoder(d.input)
	values := 0
	return func(apart bool) (Document, error) {
		text, err := stream.ReadValue()
		unread := stream.UnreadBuffer()
		line := d.input.line - newlines(unread)
		var syntax *jsontext.SyntacticError
		if errors.As(err, &syntax) {
			at := min(max(syntax.ByteOffset-stream.InputOffset(), 0), int64(len(unread)))
			fault := errorf(line+newlines(unread[:at]), "not valid JSON: %v", syntax.Err)
			if values > 1 {
				return Document{}, fault
			}
			return d.restAsYAML(passage{unread, line}, fault)
		}
		if err != nil {
			return Document{}, io.EOF // or the input's failure, which the Decoder looks for
		}
		if values++; !d.wants(text) {
			return Document{}, nil
		}
		tree := newJSONTree(passage{text, line - newlines(text)}, d.limits.Depth)
		tree.apart = apart
		root, err := tree.node()
		if err != nil || tree.items.text == nil {
			return Document{Root: root}, err
		}
		return Document{Root: root, Items: d.jsonItems(root, tree.items)}, nil
	}
}

// restAsYAML does as kubectl does when the first or second JSON value is broken:
// {"a": b} and a comment after an object are good YAML.
func (d *Decoder) restAsYAML(unread passage, fault *Error) (Document, error) {
	d.parse = d.yamlParser(passage{})
	text, err := io.ReadAll(io.MultiReader(bytes.NewReader(unread.text), d.input))
	if err != nil {
		return Document{}, fault
	}
	root, err := d.normalizer().only(passage{text, unread.line}, 0)
	if errors.Is(err, io.EOF) || err == nil && root.Kind == yaml.MappingNode {
		return Document{Root: root}, err
	}
	return Document{}, fault
}

// jsonTree turns one valid JSON value into nodes.
type jsonTree struct {
	tokens   *jsontext.Decoder
	text     []byte
	line     int // at offset
	offset   int64
	maxDepth int
	above    int // levels around the text
	spare    []yaml.Node

	apart bool    // leave out the root's items,
	items passage // which are then here
}

func newJSONTree(p passage, maxDepth int) *jsonTree {
	// The text has been checked, and looking for duplicates again is slow.
	tokens := jsontext.NewDecoder(bytes.NewBuffer(p.text), jsontext.AllowDuplicateNames(true))
	return &jsonTree{tokens: tokens, text: p.text, line: p.line, maxDepth: maxDepth}
}

// advance brings the line up to what has been read.
func (t *jsonTree) advance() {
	t.line += newlines(t.text[t.offset:t.tokens.InputOffset()])
	t.offset = t.tokens.InputOffset()
}

// skip passes over the next value.
func (t *jsonTree) skip() (passage, error) {
	value, err := t.tokens.ReadValue()
	t.advance()
	return passage{t.text[t.offset-int64(len(value)) : t.offset], t.line - newlines(value)}, err
}

func (t *jsonTree) newNode() *yaml.Node {
	if len(t.spare) == 0 {
		t.spare = make([]yaml.Node, 16)
	}
	node := &t.spare[0]
	t.spare, node.Kind, node.Line = t.spare[1:], yaml.ScalarNode, t.line
	return node
}

func (t *jsonTree) node() (*yaml.Node, error) {
	token, err := t.tokens.ReadToken()
	if err != nil {
		return nil, err
	}
	t.advance()
	node := t.newNode()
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
	if t.above+t.tokens.StackDepth() > t.maxDepth {
		return tooDeep(t.line, t.maxDepth)
	}
	const usual = 8
	parent.Content = make([]*yaml.Node, 0, usual)
	for kind := t.tokens.PeekKind(); kind != '}' && kind != ']'; kind = t.tokens.PeekKind() {
		child, err := t.node()
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, child)
		isKey := parent.Kind == yaml.MappingNode && len(parent.Content)%2 == 1
		if t.apart && isKey && child.Value == itemsKey && t.tokens.StackDepth() == 1 && t.tokens.PeekKind() == '[' {
			if t.items, err = t.skip(); err != nil {
				return err
			}
			parent.Content = append(parent.Content, &yaml.Node{Kind: yaml.SequenceNode, Tag: Seq, Line: t.items.line})
		}
	}
	_, err := t.tokens.ReadToken()
	return err
}

func newlines(text []byte) int { return bytes.Count(text, []byte("\n")) }
