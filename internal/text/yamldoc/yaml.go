package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A passage is some whole lines of the stream.
type passage struct {
	text []byte
	line int // of the first
}

// library returns a decoder of the passage. The mark says that it is UTF-8, so that the library looks for no other encoding.
func (p passage) library() *yaml.Decoder {
	return yaml.NewDecoder(io.MultiReader(strings.NewReader(byteOrderMark), bytes.NewReader(p.text)))
}

func (d *Decoder) normalizer() *normalizer {
	return &normalizer{limits: d.limits, mergeOverrides: d.MergeOverrides, spelledKeys: d.SpelledKeys}
}

func (d *Decoder) yamlParser(p passage) parser {
	var library *yaml.Decoder
	return func(apart bool) (Document, error) {
		if library == nil {
			if len(p.text) == 0 {
				return Document{}, io.EOF
			}
			if list, ok := d.yamlList(p, apart); ok {
				p = passage{}
				return list, nil
			}
			library = p.library()
		}
		root, err := d.normalizer().decode(library, p, 0)
		return Document{Root: root}, err
	}
}

// decode reads the next document from a library decoder that was given the passage.
func (n *normalizer) decode(library *yaml.Decoder, p passage, depth int) (*yaml.Node, error) {
	var document yaml.Node
	if err := library.Decode(&document); err != nil {
		return nil, syntaxError(err, p)
	}
	n.source, n.lines, n.anchors = p, nil, nil
	root, _, err := n.node(document.Content[0], depth)
	return root, err
}

// only reads a passage that must be one document.
func (n *normalizer) only(p passage, depth int) (*yaml.Node, error) {
	library := p.library()
	root, err := n.decode(library, p, depth)
	if err == nil && !errors.Is(library.Decode(new(yaml.Node)), io.EOF) {
		err = errorf(p.line, "not valid YAML: more follows the document that starts here; put --- between two documents")
	}
	return root, err
}

// syntaxError moves the line in the library's message, which counts from the
// start of the section, into an Error.
func syntaxError(err error, p passage) error {
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	fault := &Error{Malformed: true, Line: p.line, Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if where, message, ok := strings.Cut(fault.Message, ": "); ok {
		if line, err := strconv.Atoi(strings.TrimPrefix(where, "line ")); err == nil {
			fault.Line, fault.Message = p.line+line-1, message
		}
	}
	switch start := bytes.TrimSpace(p.text); {
	case bytes.HasPrefix(start, []byte("//")), bytes.HasPrefix(start, []byte("/*")):
		fault.Line, fault.Message = p.line, "neither it nor JSON has comments that start with a slash; remove them"
	case strings.HasPrefix(fault.Message, "did not find expected key"), strings.HasPrefix(fault.Message, "did not find expected '-'"),
		strings.HasPrefix(fault.Message, "did not find expected ','"):
		// For these the library gives the start of the collection, counting from 0.
		if strings.HasPrefix(err.Error(), "yaml: line ") {
			fault.Line++
		}
		fault.Message += "; check the indentation, quotes and brackets from here on"
	case strings.HasPrefix(fault.Message, "unknown anchor"):
		// The library's message has the name, which may be a password that starts with a star.
		fault.Message = "an alias in the document that starts here has no anchor; quote a value that starts with *"
	case strings.Contains(fault.Message, "UTF-8"), strings.Contains(fault.Message, "control characters"):
		fault.Message += " in the document that starts here; save the file as UTF-8"
	case strings.Contains(fault.Message, "cannot start any token"):
		fault.Message += "; indent with spaces, not tabs, remove ``` fences, and quote a value that starts with @, ` or %"
	case strings.Contains(fault.Message, "mapping values are not allowed"), strings.Contains(fault.Message, "could not find expected ':'"):
		fault.Message += "; a key takes a colon and an ordinary space, and a value with a colon in it needs quotes"
	}
	fault.Message = "not valid YAML: " + fault.Message
	return fault
}
