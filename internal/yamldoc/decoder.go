// Package yamldoc reads a stream of YAML or JSON documents the way kubectl
// does, keeping the line of every value.
//
// A document comes back as a tree of mappings, sequences and scalars: aliases
// and merge keys are resolved, and keys are unique strings. A scalar's Tag is
// one of Str, Int, Float, Bool and Null, and its Value is spelled as in the
// file, so "yes" and "0644" get their meaning from [JSON]. An aliased node
// appears in the tree more than once: treat the tree as read-only.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits bound one document. A zero field takes its default.
type Limits struct {
	// Bytes is the size of the document's text.
	Bytes int
	// Depth is how far mappings and sequences may nest.
	Depth int
	// AliasBytes is how much aliases may add to the document once expanded.
	AliasBytes int
}

// The default limits. A List from kubectl is one document, hence the size.
const (
	DefaultBytes      = 128 << 20
	DefaultDepth      = 200
	DefaultAliasBytes = 8 << 20
)

// Error is a fault in a document.
type Error struct {
	// Line counts from 1, from the start of the stream.
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func errorf(line int, format string, args ...any) *Error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// Decoder reads documents one at a time, and keeps nothing of earlier ones.
type Decoder struct {
	// MergeOverrides makes a merge key (<<) replace the keys written above it,
	// as it does in kubectl. In YAML proper, a key that is written out wins.
	MergeOverrides bool
	// Mentioning, if set, lets the Decoder pass over YAML whose text has none of
	// these words, without the cost of parsing it.
	Mentioning []string
	// SpelledKeys keeps a key such as on or 1.10 as it is written. To kubectl they are "true" and "1.1".
	SpelledKeys bool

	limits Limits
	input  *sections
	// parse reads the current section's next document; nil between sections.
	parse func() (*yaml.Node, error)
}

// NewDecoder returns a Decoder that reads from r.
func NewDecoder(r io.Reader, limits Limits) *Decoder {
	if limits.Bytes == 0 {
		limits.Bytes = DefaultBytes
	}
	if limits.Depth == 0 {
		limits.Depth = DefaultDepth
	}
	if limits.AliasBytes == 0 {
		limits.AliasBytes = DefaultAliasBytes
	}
	return &Decoder{limits: limits, input: newSections(r)}
}

// Next returns the root of the next document that is not empty, or io.EOF.
// After an [*Error] it can be called again, and goes on from the next "---".
// Any other error is the reader's.
func (d *Decoder) Next() (*yaml.Node, error) {
	for {
		d.input.allow(d.limits.Bytes)
		if d.parse == nil {
			if err := d.input.next(); err != nil {
				return nil, err
			}
			d.parse = d.parser()
		}
		root, err := d.parse()
		if d.input.failure != nil {
			return nil, d.input.failure
		}
		if err != nil {
			d.parse = nil
			switch {
			case d.input.overrun:
				return nil, errorf(d.input.first, "the document is larger than the limit of %s; split it into several", size(d.limits.Bytes))
			case errors.Is(err, io.EOF):
				continue
			}
			return nil, err
		}
		if root.Tag != Null {
			return root, nil
		}
	}
}

// parser starts afresh on each section, because a yaml.Decoder holds on to
// every comment and anchor that it has seen.
func (d *Decoder) parser() func() (*yaml.Node, error) {
	if d.input.startsJSON() {
		return jsonParser(d.input, d.limits.Depth)
	}
	decoder := yaml.NewDecoder(d.mentioning())
	return func() (*yaml.Node, error) {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return nil, syntaxError(err, d.input.first)
		}
		n := normalizer{limits: d.limits, lineOffset: d.input.first - 1, mergeOverrides: d.MergeOverrides, spelledKeys: d.SpelledKeys}
		root, _, err := n.node(document.Content[0], 0)
		return root, err
	}
}

// mentioning returns the section, or nothing if it is sure to be of no interest.
func (d *Decoder) mentioning() io.Reader {
	if len(d.Mentioning) == 0 || bytes.IndexByte(d.input.peek(4), 0) >= 0 { // only the library reads UTF-16
		return d.input
	}
	text, err := io.ReadAll(d.input)
	if err != nil || !slices.ContainsFunc(d.Mentioning, func(word string) bool { return bytes.Contains(text, []byte(word)) }) {
		text = nil // Next learns of an error from the input itself
	}
	return bytes.NewReader(text)
}

// syntaxError moves the line in the library's message, which counts from the
// start of the section, into an Error.
func syntaxError(err error, firstLine int) error {
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	fault := &Error{Line: firstLine, Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if where, message, ok := strings.Cut(fault.Message, ": "); ok {
		if line, err := strconv.Atoi(strings.TrimPrefix(where, "line ")); err == nil {
			fault.Line, fault.Message = firstLine+line-1, message
		}
	}
	switch {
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

func size(bytes int) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

func tooDeep(line, limit int) *Error {
	return errorf(line, "nested deeper than the limit of %d levels", limit)
}
