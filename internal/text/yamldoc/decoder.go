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
	"iter"
	"slices"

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
	// Malformed says that no reader would take the text. Otherwise kubectl may,
	// as it does with a duplicate key.
	Malformed bool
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
	// Mentioning, if set, lets the Decoder pass over documents and items whose text
	// has none of these words, without the cost of parsing them.
	Mentioning []string
	// SpelledKeys keeps a key such as on or 1.10 as it is written. To kubectl they are "true" and "1.1".
	// It also gives yaml.TaggedStyle to a scalar that has the tag "!".
	SpelledKeys bool
	// Postponing lets NextApart return a short YAML section unparsed, as [Document.Later].
	Postponing bool

	limits Limits
	input  *sections
	parse  parser // nil between sections
}

// A parser reads a section's next document. If asked, it leaves a List's items for later.
type parser func(apart bool) (Document, error)

// Document is a document whose items may be still to come.
type Document struct {
	Root *yaml.Node
	// Items, unless it is nil, yields what Root's member "items" holds, and that
	// member is empty. It works until the Decoder is used again, and ends at an [*Error].
	Items iter.Seq2[*yaml.Node, error]
	// Later, in place of Root, reads a section that was postponed. It can be used at any time, on any goroutine.
	Later *Decoder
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
	document, err := d.next(false)
	return document.Root, err
}

// NextApart is Next, but reads a List an item at a time where its layout allows.
// A tree takes some 50 times the memory of its text.
func (d *Decoder) NextApart() (Document, error) { return d.next(true) }

func (d *Decoder) next(apart bool) (Document, error) {
	for {
		d.input.allow(d.limits.Bytes)
		if d.parse == nil {
			if err := d.input.next(); err != nil {
				return Document{}, err
			}
			d.parse = d.parser(apart)
		}
		document, err := d.parse(apart)
		if d.input.failure != nil {
			return Document{}, d.input.failure
		}
		if err != nil {
			d.parse = nil
			switch {
			case d.input.overrun:
				return Document{}, errorf(d.input.first, "the document is larger than the limit of %s; split it into several", size(d.limits.Bytes))
			case errors.Is(err, io.EOF):
				continue
			}
			return Document{}, err
		}
		if document.Later != nil || document.Root != nil && document.Root.Tag != Null {
			return document, nil
		}
	}
}

// parser starts afresh on each section, because a yaml.Decoder holds on to
// every comment and anchor that it has seen.
func (d *Decoder) parser(apart bool) parser {
	if d.input.startsJSON() {
		return d.jsonParser()
	}
	text := d.input.rest() // next learns of an error from the input itself
	if d.input.overrun || !d.wants(text) {
		text = nil
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n') // kubectl ends every line, so a block at the end of a file keeps its line end
	}
	if d.Postponing && apart && len(text) > 0 && len(text) < usualSection {
		return d.postponed(passage{bytes.Clone(text), d.input.first})
	}
	return d.yamlParser(passage{text, d.input.first})
}

func (d *Decoder) postponed(p passage) parser {
	later := *d
	later.input = &sections{drained: true}
	later.parse = later.yamlParser(p)
	return func(bool) (Document, error) {
		d.parse = nil
		return Document{Later: &later}, nil
	}
}

func (d *Decoder) wants(text []byte) bool {
	return len(d.Mentioning) == 0 || MayMention(text, d.Mentioning...)
}

// MayMention reports whether YAML or JSON text in UTF-8 has one of the words, or could have
// it in another spelling: with an escape or in base64.
func MayMention(text []byte, words ...string) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return slices.ContainsFunc(words, has) || has("binary") ||
		has(`\`) && slices.ContainsFunc([]string{`\x`, `\u`, `\U`, "\\\n", "\\\r"}, has)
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
