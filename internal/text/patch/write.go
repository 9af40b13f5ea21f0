package patch

import (
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A textWriter writes a value with its edits. If it has spans, it outlines the text too.
type textWriter struct {
	text  []byte
	spans []span
}

func (d *Document) appendJSON(out []byte) []byte {
	w := textWriter{text: out}
	w.write(d)
	return w.text
}

// flatten returns a value as a document with a text of its own, and no edits.
func (m *memory) flatten(d *Document) *Document {
	var w textWriter
	if m != nil && m.scratch.spans != nil {
		w = textWriter{m.scratch.text[:0], m.scratch.spans[:0]}
	} else {
		bytes, spans := d.size()
		w = textWriter{make([]byte, 0, bytes), make([]span, 0, spans)}
	}
	if w.write(d); m != nil && len(w.text) <= 32*largestSlab {
		m.scratch.text = w.text
	}
	w.spans = m.keepSpans(w.spans)
	return m.newDocument(m.newSource(string(w.text), w.spans), 0, int32(len(w.text)), 0)
}

// size is about what a textWriter will need. Grown step by step, a long text would leave four times its size in garbage.
func (d *Document) size() (bytes, spans int) {
	switch {
	case !d.IsCollection():
		return len(d.raw()), 0
	case d.Edits() == 0:
		return len(d.raw()), int(d.src.spans[d.span].next - d.span)
	}
	bytes, spans = len("{}"), 1
	for i := range d.Len() {
		b, s := d.child(i).size()
		bytes, spans = bytes+len(d.child(i).name)+len(`"":,`)+b, spans+s
	}
	return bytes, spans
}

func (w *textWriter) write(d *Document) {
	text, self := d.raw(), len(w.spans)
	if d.Edits() == 0 || !d.IsCollection() {
		if w.spans != nil && d.IsCollection() {
			for _, s := range d.src.spans[d.span:d.src.spans[d.span].next] {
				w.spans = append(w.spans, span{s.end - d.start + int32(len(w.text)), s.next - d.span + int32(self), s.children})
			}
		}
		w.text = append(w.text, text...)
		return
	}
	if w.spans != nil {
		w.spans = append(w.spans, span{})
	}
	w.text = append(w.text, text[0])
	for i := range d.Len() {
		if i > 0 {
			w.text = append(w.text, ',')
		}
		child := d.child(i)
		if child.plainName {
			w.text = append(append(append(w.text, '"'), child.name...), `":`...)
		} else if d.kind == Object {
			w.text = append(appendQuote(w.text, child.name), ':')
		}
		w.write(child)
	}
	if w.text = append(w.text, text[len(text)-1]); w.spans != nil {
		w.spans[self] = span{int32(len(w.text)), int32(len(w.spans)), int32(d.Len())}
	}
}

// appendString is appendQuote. It is quicker for a name, which seldom has anything to escape.
func appendString[Text string | []byte](out []byte, text Text) []byte {
	if !isPlain(text) {
		return appendQuote(out, text)
	}
	return append(append(append(out, '"'), text...), '"')
}

func isPlain[Text string | []byte](text Text) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// appendQuote puts U+FFFD for what is not Unicode, as encoding/json does. The error only says that this happened.
func appendQuote[Text string | []byte](out []byte, text Text) []byte {
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
