package patch

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
)

// scanner checks the text and outlines it in one pass. A general decoder would
// need a second pass for the outline, and this is most of what a review costs.
// Its methods take the offset of a token and return the offset just past it.
type scanner struct {
	text  string
	spans []span
	err   error

	depth, values       int
	maxDepth, maxValues int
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

// token returns the first byte from i on that is not a space, or 0 at the end, and its offset.
func token(text string, i int) (byte, int) {
	for ; uint(i) < uint(len(text)); i++ {
		if c := text[i]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c, i
		}
	}
	return 0, i
}

// value takes a value of any kind. It is one loop, which is faster than a call for each token.
func (s *scanner) value(i int) int {
	var (
		text = s.text
		c    byte
		// These are of the innermost open array or object. Until it closes, its span keeps those of the one around it.
		closer         byte
		open, children int32
	)
	for {
		if s.values++; s.values > s.maxValues {
			return s.stop(fmt.Errorf("JSON text holds more than %d values", s.maxValues))
		}
		first := false
		switch c, i = token(text, i); c {
		case '"':
			i = s.closeString(skipPlain(text, i+1))
		case '{', '[':
			if s.depth >= s.maxDepth {
				return s.stop(fmt.Errorf("JSON text is nested more than %d deep", s.maxDepth))
			}
			ownCloser := c + 2 // ASCII has one character between brackets
			if c, i = token(text, i+1); c == ownCloser {
				i++
				s.spans = append(s.spans, span{end: int32(i), next: int32(len(s.spans) + 1)})
				break
			}
			s.spans = append(s.spans, span{end: int32(closer), next: open, children: children})
			closer, open, children, first = ownCloser, int32(len(s.spans)-1), 0, true
			s.depth++
		default:
			i = s.word(i)
		}
		for !first {
			if closer == 0 {
				return i
			}
			if c, i = token(text, i); c == ',' {
				i++
				break
			}
			if c != closer {
				return s.fail(i, "a comma or a closing bracket")
			}
			i++
			outer := s.spans[open]
			s.spans[open] = span{int32(i), int32(len(s.spans)), children}
			closer, open, children = byte(outer.end), outer.next, outer.children
			s.depth--
		}
		if children++; closer == '}' {
			if c, i = token(text, i); c != '"' {
				return s.fail(i, "a member name in double quotes")
			}
			if i = skipPlain(text, i+1); uint(i+1) < uint(len(text)) && text[i:i+2] == `":` {
				i++
			} else if c, i = token(text, s.closeString(i)); c != ':' {
				return s.fail(i, "a colon")
			}
			i++
		}
	}
}

// word takes a value that has neither quotes nor brackets.
func (s *scanner) word(i int) int {
	switch s.at(i) {
	case 't':
		return s.literal(i, "true")
	case 'f':
		return s.literal(i, "false")
	case 'n':
		return s.literal(i, "null")
	}
	return s.number(i)
}

// closeString takes the rest of a string, from where skipPlain stopped.
func (s *scanner) closeString(i int) int {
	if uint(i) < uint(len(s.text)) && s.text[i] == '"' {
		return i + 1
	}
	return s.escapes(i)
}

func (s *scanner) escapes(i int) int {
	for ; s.at(i) != '"'; i = skipPlain(s.text, i) {
		switch {
		case i == len(s.text):
			return s.fail(i, "a closing quote")
		case s.text[i] < ' ':
			return s.fail(i, "an escape for the control character")
		case s.text[i] == '\\':
			i = s.escape(i)
		default:
			i++
		}
	}
	return i + 1
}

// skipPlain stops at the next quote, backslash or control character, or within eight bytes of the
// end. Most of a review is strings, so it takes eight bytes a step, and is just short enough to be inlined.
func skipPlain(text string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[i : i+8]))
		// Subtracting n from an ASCII byte sets its high bit if it was less than n. With the
		// second bit flipped, a quote comes right after the control characters.
		if word = (((word ^ 2*ones) - '!'*ones) | ((word ^ '\\'*ones) - ones)) &^ word & highs; word != 0 {
			return i + bits.TrailingZeros64(word)>>3
		}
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
	_, i = token(text, i)
	return i
}
