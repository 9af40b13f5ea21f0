package yamldoc

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\uFEFF"
	usualSection  = 16 << 10
)

// sections is a reader that ends before each "---" line.
type sections struct {
	source *bufio.Reader
	// pending is what has been taken from source and not yet handed on.
	pending []byte
	// usual is the memory in which sections of a usual size take turns.
	usual []byte

	first int // the line on which this section starts
	line  int // the line that the next byte read is on

	opened    bool // next has been called
	fresh     bool // nothing of this section has been read
	midLine   bool
	directive bool // the last line was like %YAML, and belongs with its "---"
	drained   bool

	budget  int
	overrun bool
	failure error // from source
}

// AsUTF8 reads text in the encoding that its byte order mark names, as kubectl does.
func AsUTF8(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

func newSections(r io.Reader) *sections {
	const fewCalls = 32 << 10 // AsUTF8 alone would ask the system for 4 KiB at a time
	return &sections{source: bufio.NewReader(AsUTF8(bufio.NewReaderSize(r, fewCalls))), line: 1}
}

// allow sets how many more bytes may be read.
func (s *sections) allow(bytes int) { s.budget, s.overrun = bytes, false }

// next skips the rest of this section. It returns io.EOF after the last one.
func (s *sections) next() error {
	for s.opened && (len(s.pending) > 0 || s.fill()) {
		s.consume(len(s.pending))
	}
	if s.failure != nil {
		return s.failure
	}
	if s.drained {
		return io.EOF
	}
	s.opened, s.fresh, s.first = true, true, s.line
	return nil
}

// startsJSON reports whether the section opens with a brace and a quoted name.
// Almost all JSON is YAML, but not a run of objects or an escaped emoji.
func (s *sections) startsJSON() bool {
	const space = " \t\r\n"
	text := bytes.TrimPrefix(s.peek(256), []byte(byteOrderMark))
	text, braced := bytes.CutPrefix(bytes.TrimLeft(text, space), []byte("{"))
	return braced && bytes.HasPrefix(bytes.TrimLeft(text, space), []byte(`"`))
}

func (s *sections) Read(p []byte) (int, error) {
	if len(s.pending) == 0 && !s.fill() {
		return 0, io.EOF
	}
	n := copy(p, s.pending)
	if s.budget -= n; s.budget < 0 {
		s.overrun = true
		return 0, io.ErrShortBuffer
	}
	s.consume(n)
	return n, nil
}

// rest reads to the end of the section. The text is valid until the next section is read.
func (s *sections) rest() []byte {
	if s.usual == nil {
		s.usual = make([]byte, usualSection)
	}
	n, err := io.ReadFull(s, s.usual)
	if err != nil {
		return s.usual[:n]
	}
	text, _ := io.ReadAll(io.MultiReader(bytes.NewReader(s.usual), s))
	return text
}

func (s *sections) consume(n int) {
	s.line += newlines(s.pending[:n])
	s.pending = s.pending[n:]
}

// fill takes some ordinary lines, or else the next line or as much of it as is buffered.
// It reports false at the end of the section.
func (s *sections) fill() bool {
	if s.drained || !s.midLine && !s.fresh && !s.directive && isSeparator(s.peek(4)) {
		return false
	}
	if lines := ordinaryLines(s.peek(s.source.Buffered())); !s.midLine && len(lines) > 0 {
		s.pending, s.fresh, s.directive = lines, false, false
		_, _ = s.source.Discard(len(lines)) // they are buffered
		return true
	}
	text, err := s.source.ReadSlice('\n')
	if !s.midLine {
		text = bytes.TrimPrefix(text, []byte(byteOrderMark)) // files that were joined have one each
		s.directive = bytes.HasPrefix(text, []byte("%"))
	}
	s.pending, s.fresh, s.midLine = text, false, errors.Is(err, bufio.ErrBufferFull)
	if err != nil && !s.midLine {
		s.drained = true
		s.note(err)
	}
	return len(text) > 0
}

// ordinaryLines returns the whole lines before the first that may be a separator or a directive, or have a byte order mark.
func ordinaryLines(text []byte) []byte {
	for _, start := range [...]string{"---", "%", byteOrderMark[:1]} {
		text = text[:lineStarting(text, start)]
	}
	return text[:bytes.LastIndexByte(text, '\n')+1]
}

// lineStarting returns the offset of the first line with this start, or the text's length.
// It looks for the start and not for line ends, which are many.
func lineStarting(text []byte, start string) int {
	for from := 0; ; from++ {
		i := bytes.Index(text[from:], []byte(start))
		if i < 0 {
			return len(text)
		}
		if from += i; from == 0 || text[from-1] == '\n' {
			return from
		}
	}
}

func (s *sections) peek(n int) []byte {
	text, err := s.source.Peek(n)
	s.note(err)
	return text
}

func (s *sections) note(err error) {
	if s.failure == nil && !errors.Is(err, io.EOF) {
		s.failure = err
	}
}

func isSeparator(head []byte) bool {
	rest, ok := bytes.CutPrefix(head, []byte("---"))
	return ok && len(bytes.Trim(rest, " \t\r\n")) == 0
}
