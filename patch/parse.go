package patch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"unicode/utf8"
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
	text  string
	spans []span // in the order of their opening brackets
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
	return parse(string(text), maxDepth, maxValues)
}

// mustParse is for text that this package wrote.
func mustParse(text string) *Document {
	d, err := parse(text, math.MaxInt, math.MaxInt)
	if err != nil {
		panic(err)
	}
	return d
}

func parse(text string, depth, values int) (*Document, error) {
	if len(text) > math.MaxInt32 {
		return nil, errors.New("JSON text is longer than 2 GiB")
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("JSON text is not valid UTF-8")
	}
	brackets := strings.Count(text, "{") + strings.Count(text, "[")
	s := scanner{text: text, spans: make([]span, 0, min(brackets, 4096)), values: values}
	start := skipSpace(text, 0)
	end := s.value(start, depth)
	if s.err == nil && skipSpace(text, end) < len(text) {
		s.fail(skipSpace(text, end), "the end of the text")
	}
	if s.err != nil {
		return nil, s.err
	}
	return &Document{src: &source{text, s.spans}, start: int32(start), end: int32(end), kind: kindOf(text[start])}, nil
}

// scanner checks the text and outlines it in one pass. A general decoder would
// need a second pass for the outline, and this is most of what a review costs.
// Its methods take the offset of a token and return the offset just past it.
type scanner struct {
	text   string
	spans  []span
	values int // how many more are allowed
	err    error
}

func (s *scanner) fail(at int, wanted string) int {
	if at >= len(s.text) {
		return s.stop(fmt.Errorf("invalid JSON: the text ends where it needs %s", wanted))
	}
	return s.stop(fmt.Errorf("invalid JSON at byte %d: expected %s", at, wanted))
}

// stop keeps the first error and returns the end of the text, where every loop ends.
func (s *scanner) stop(err error) int {
	if s.err == nil {
		s.err = err
	}
	return len(s.text)
}

func (s *scanner) at(i int) byte {
	if i < len(s.text) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) value(i, depth int) int {
	if s.values--; s.values < 0 {
		return s.stop(fmt.Errorf("JSON text holds more than %d values", maxValues))
	}
	switch s.at(i) {
	case '"':
		return s.string(i)
	case '{':
		return s.container(i, '}', depth)
	case '[':
		return s.container(i, ']', depth)
	case 't':
		return s.literal(i, "true")
	case 'f':
		return s.literal(i, "false")
	case 'n':
		return s.literal(i, "null")
	}
	return s.number(i)
}

func (s *scanner) container(i int, closer byte, depth int) int {
	if depth == 0 {
		return s.stop(fmt.Errorf("JSON text is nested more than %d deep", maxDepth))
	}
	self, children := len(s.spans), int32(0)
	s.spans = append(s.spans, span{})
	for i = skipSpace(s.text, i+1); s.at(i) != closer; children++ {
		if children > 0 {
			if s.at(i) != ',' {
				return s.fail(i, "a comma or a closing bracket")
			}
			i = skipSpace(s.text, i+1)
		}
		if closer == '}' {
			if s.at(i) != '"' {
				return s.fail(i, "a member name in double quotes")
			}
			if i = skipSpace(s.text, s.string(i)); s.at(i) != ':' {
				return s.fail(i, "a colon")
			}
			i = skipSpace(s.text, i+1)
		}
		i = skipSpace(s.text, s.value(i, depth-1))
	}
	s.spans[self] = span{end: int32(i + 1), next: int32(len(s.spans)), children: children}
	return i + 1
}

func (s *scanner) string(i int) int {
	for i = skipPlain(s.text, i+1); s.at(i) != '"'; i = skipPlain(s.text, i) {
		switch {
		case i == len(s.text):
			return s.fail(i, "a closing quote")
		case s.text[i] != '\\':
			return s.fail(i, "an escape for the control character")
		}
		i = s.escape(i)
	}
	return i + 1
}

// skipPlain returns the offset of the next quote, backslash or control character,
// or the end of the text. Most of a review is strings, so it takes eight bytes a step.
func skipPlain(text string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[i : i+8]))
		// Subtracting n from an ASCII byte sets its high bit if it was less than n.
		quotes, backslashes, controls := (word^('"'*ones))-ones, (word^('\\'*ones))-ones, word-' '*ones
		if found := (quotes | backslashes | controls) &^ word & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != '"' && text[i] != '\\' && text[i] >= ' ' {
		i++
	}
	return i
}

func (s *scanner) escape(i int) int {
	switch s.at(i + 1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		for j := i + 2; j < i+6; j++ {
			if c := s.at(j); !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'f') {
				return s.fail(j, "a hexadecimal digit")
			}
		}
		return i + 6
	}
	return s.fail(i+1, "a valid escape")
}

func (s *scanner) literal(i int, word string) int {
	if !strings.HasPrefix(s.text[i:], word) {
		return s.fail(i, "a value")
	}
	return i + len(word)
}

func (s *scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	} else if !isDigit(s.at(i)) {
		return s.fail(i, "a value")
	}
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.at(i)|0x20 == 'e' {
		if i++; s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *scanner) digits(i int) int {
	if !isDigit(s.at(i)) {
		return s.fail(i, "a digit")
	}
	for isDigit(s.at(i)) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func skipSpace(text string, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\t' || text[i] == '\r') {
		i++
	}
	return i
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
