package patch

import (
	"errors"
	"math"
	"unicode/utf8"

	"github.com/usher/usher/internal/text/arena"
)

// Limits on what Parse accepts. They bound the stack and the memory that reading
// a document can take.
const (
	maxDepth  = 1000
	maxValues = 1_000_000
)

// source is checked JSON text with an outline of its arrays and objects, so that
// a reader can step over one without scanning it again. It never changes.
type source struct {
	text   string
	spans  []span // in the order of their opening brackets
	memory *memory
}

type span struct {
	end      int32 // just past the closing bracket
	next     int32 // the first span that is not inside this one
	children int32
}

// Parse checks JSON text and returns a document over it. It refuses text that is
// nested more than 1,000 deep or holds more than 1,000,000 values. Of members
// with the same name, the last counts. An error gives an offset, never contents.
func Parse[Text ~string | ~[]byte](text Text) (*Document, error) {
	return parse(string(text), maxDepth, maxValues, nil)
}

// ParseIn is [Parse] with other limits, and perhaps in an arena. Reading
// a document can take about a kilobyte of stack for each level, and a hundred bytes for each value.
func ParseIn(in *arena.Arena, text string, depth, values int) (*Document, error) {
	return parse(text, max(depth, 0), values, memoryOf(in))
}

func parse(text string, depth, values int, m *memory) (*Document, error) {
	if len(text) > math.MaxInt32 {
		return nil, errors.New("JSON text is longer than 2 GiB")
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("JSON text is not valid UTF-8")
	}
	s := scanner{text: text, spans: m.draftSpans(text), maxDepth: depth, maxValues: values}
	start := skipSpace(text, 0)
	end := s.value(start)
	if s.err == nil && skipSpace(text, end) < len(text) {
		s.fail(skipSpace(text, end), "the end of the text")
	}
	if s.err != nil {
		return nil, s.err
	}
	return m.newDocument(m.newSource(text, m.keepSpans(s.spans)), int32(start), int32(end), 0), nil
}

func kindOf(first byte) Kind {
	switch first {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Bool
	case 'n':
		return Null
	}
	return Number
}
