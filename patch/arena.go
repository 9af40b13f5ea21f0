package patch

import "strings"

// An Arena is memory that documents take turns to use. A server that parses one text after
// another then leaves little for the garbage collector. What does not fit is allocated as usual.
//
// A document from an Arena, and every clone of it, is for one goroutine at a time, and must not be
// used after Reset. The strings and bytes that it has returned stay valid, and so do the copies that
// were written into other documents. The zero Arena is ready to use, and a nil one allocates everything.
type Arena struct {
	documents slab[Document]
	children  slab[*Document]
	spans     slab[span]
	sources   slab[source]
	contents  slab[contents]
	// scratch is where a text or an outline is written, before its size is known.
	scratch textWriter
}

// Parse is [Parse], in the arena's memory.
func (a *Arena) Parse(text string) (*Document, error) { return parse(text, maxDepth, maxValues, a) }

// ParseWithin is [ParseWithin], in the arena's memory.
func (a *Arena) ParseWithin(text string, depth, values int) (*Document, error) {
	return parse(text, max(depth, 0), values, a)
}

// Clone is [Document.Clone], in the arena's memory.
func (a *Arena) Clone(d *Document) *Document {
	if d == nil {
		return nil
	}
	clone := a.copyOf(d)
	clone.copies = d.copies
	return clone
}

// Reset ends the life of the arena's documents, and makes room for the next.
func (a *Arena) Reset() {
	a.documents.reset()
	a.children.reset()
	a.spans.reset()
	a.sources.reset()
	a.contents.reset()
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

func (a *Arena) roomForDocuments(n int) []Document {
	if a == nil {
		return make([]Document, 0, n)
	}
	return a.documents.take(n)
}

func (a *Arena) roomForChildren(n int) []*Document {
	if a == nil {
		return make([]*Document, 0, n)
	}
	return a.children.take(n)
}

func (a *Arena) roomForSpans(n int) []span {
	if a == nil {
		return make([]span, 0, n)
	}
	return a.spans.take(n)
}

// draftSpans returns room for the outline of a text. It lasts until keepSpans.
func (a *Arena) draftSpans(text string) []span {
	if a != nil && a.scratch.spans != nil {
		return a.scratch.spans[:0]
	}
	return make([]span, 0, min(strings.Count(text, "{")+strings.Count(text, "["), 4096))
}

func (a *Arena) keepSpans(draft []span) []span {
	if a == nil {
		return draft
	}
	if len(draft) > largestSlab {
		a.scratch.spans = nil
		return draft
	}
	a.scratch.spans = draft
	return append(a.spans.take(len(draft)), draft...)
}

func (a *Arena) newDocument(src *source, start, end, span int32) *Document {
	d := &a.roomForDocuments(1)[:1][0]
	d.src, d.start, d.end, d.span, d.kind, d.escaped = src, start, end, span, kindOf(src.text[start]), true
	return d
}

func (a *Arena) newSource(text string, spans []span) *source {
	if a == nil {
		return &source{text, spans, nil}
	}
	return &append(a.sources.take(1), source{text, spans, a})[0]
}

func (a *Arena) newContents() *contents {
	if a == nil {
		return new(contents)
	}
	return &a.contents.take(1)[:1][0]
}
