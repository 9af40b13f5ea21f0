package patch

import (
	"strings"

	"github.com/usher/usher/internal/text/arena"
)

// memory is what an arena holds. What does not fit is allocated as usual, and a nil one allocates everything.
type memory struct {
	documents slab[Document]
	children  slab[*Document]
	spans     slab[span]
	sources   slab[source]
	contents  slab[contents]
	// scratch is where a text or an outline is written, before its size is known.
	scratch textWriter
	// In a checked arena, documents are allocated and noted in lent, so that Reset can mark them.
	checked bool
	lent    [][]Document
}

func memoryOf(in *arena.Arena) *memory {
	if in == nil {
		return nil
	}
	if in.Memory == nil {
		in.Memory = &memory{checked: in.Checked}
	}
	return in.Memory.(*memory)
}

// stale is the kind of a document whose checked arena has been reset.
const stale = Object + 1

func (m *memory) Reset() {
	for _, documents := range m.lent {
		for i := range documents {
			documents[i] = Document{kind: stale}
		}
	}
	if m.checked {
		*m = memory{checked: true}
		return
	}
	m.documents.reset()
	m.children.reset()
	m.spans.reset()
	m.sources.reset()
	m.contents.reset()
}

// A slab is memory for values of one type. It grows between uses, to what the last use needed.
type slab[T any] struct {
	room   []T
	wanted int
}

// largestSlab is in values. It is enough for the usual Kubernetes object.
const largestSlab = 2048

// take returns an empty slice with room for exactly n.
func (s *slab[T]) take(n int) []T {
	if s.wanted += n; s.wanted > len(s.room) {
		return make([]T, 0, n)
	}
	return s.room[s.wanted-n : s.wanted-n : s.wanted]
}

func (s *slab[T]) reset() {
	if size := min(s.wanted, largestSlab); size > len(s.room) {
		s.room = make([]T, min(size+size/4, largestSlab))
	} else {
		clear(s.room[:size])
	}
	s.wanted = 0
}

func (m *memory) roomForDocuments(n int) []Document {
	switch {
	case m == nil:
		return make([]Document, 0, n)
	case m.checked:
		room := make([]Document, n)
		m.lent = append(m.lent, room)
		return room[:0]
	}
	return m.documents.take(n)
}

func (m *memory) roomForChildren(n int) []*Document {
	if m == nil {
		return make([]*Document, 0, n)
	}
	return m.children.take(n)
}

func (m *memory) roomForSpans(n int) []span {
	if m == nil {
		return make([]span, 0, n)
	}
	return m.spans.take(n)
}

// draftSpans returns room for the outline of a text. It lasts until keepSpans.
func (m *memory) draftSpans(text string) []span {
	if m != nil && m.scratch.spans != nil {
		return m.scratch.spans[:0]
	}
	return make([]span, 0, min(strings.Count(text, "{")+strings.Count(text, "["), 4096))
}

func (m *memory) keepSpans(draft []span) []span {
	if m == nil {
		return draft
	}
	if len(draft) > largestSlab {
		m.scratch.spans = nil
		return draft
	}
	m.scratch.spans = draft
	return append(m.spans.take(len(draft)), draft...)
}

func (m *memory) newDocument(src *source, start, end, span int32) *Document {
	d := &m.roomForDocuments(1)[:1][0]
	d.src, d.start, d.end, d.span, d.kind, d.escaped = src, start, end, span, kindOf(src.text[start]), true
	return d
}

func (m *memory) newSource(text string, spans []span) *source {
	if m == nil {
		return &source{text, spans, nil}
	}
	return &append(m.sources.take(1), source{text, spans, m})[0]
}

func (m *memory) newContents() *contents {
	if m == nil {
		return new(contents)
	}
	return &m.contents.take(1)[:1][0]
}
