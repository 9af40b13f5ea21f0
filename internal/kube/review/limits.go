package review

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
)

// Limits on the object under review. The old object does not count, so an update can
// always bring a stored object back within them.
const (
	maxDepth  = 1000
	maxValues = 1_000_000
	// maxItems bounds the objects in an object's lists, each of which rules may edit.
	// To reach it within the 1.5 MiB that etcd stores, each must be under 32 bytes.
	maxItems = 50_000
)

// What is read whole, since the API server can send it for an object that it has stored.
const (
	// MaxBytes is above two objects of 3 MiB, every byte of which JSON may escape to six.
	MaxBytes = 40 << 20
	// readableValues is above two such objects with a value for every two bytes.
	readableValues = 3_200_000
	// readableDepth is well above the API server's own 10,000.
	readableDepth = 20_000
)

// ParseStored reads any object that the API server can have stored.
func ParseStored(object string) (*patch.Document, error) {
	return patch.ParseIn(nil, asText(object), readableDepth, readableValues)
}

// asText replaces what is not UTF-8, as encoding/json does. The API server passes raw fields, such as a
// ControllerRevision's data, on unchecked, and a call that failed for them could admit the object unjudged.
func asText(json string) string {
	if utf8.ValidString(json) { // many times faster than ToValidUTF8
		return json
	}
	return strings.ToValidUTF8(json, "\uFFFD")
}

// parse reads a body that may be over any limit. If it had to leave something out, it
// returns the denial for that too.
func parse(room *arena.Arena, body string) (envelope *patch.Document, overLimit string, err error) {
	envelope, err = patch.ParseIn(room, asText(body), readableDepth, readableValues)
	if err != nil && measure(body).values > readableValues {
		if body, err = Shorten(strings.NewReader(body)); err == nil {
			envelope, err = patch.ParseIn(room, asText(body), readableDepth, readableValues)
		}
		return envelope, tooManyValues(), err
	}
	return envelope, "", err
}

// mayBeOverLimit spares most objects a closer look: each level and each item takes a bracket.
func mayBeOverLimit[Text string | []byte](text Text, count func(text, part Text) int) bool {
	brackets := count(text, Text("{")) + count(text, Text("["))
	return brackets > maxDepth || brackets+count(text, Text(",")) >= maxValues
}

// ApplyLimits sets OverLimit or Spared if the object is over a limit.
func (r *Request) ApplyLimits() {
	object := r.Object.JSON() // null on DELETE, which no limit holds up
	if !mayBeOverLimit(object, bytes.Count) {
		return
	}
	switch denial := measure(object).denial(); {
	case denial == "":
	case r.Clone().Change() == Anything: // on a copy, so that what it decodes is not kept
		r.OverLimit = denial
	default:
		r.Spared = true
	}
}

// A size is what the limits count.
type size struct{ depth, values, items int }

func (s size) denial() string {
	switch {
	case s.depth > maxDepth:
		return fmt.Sprintf("the object is too deep to be judged: it is nested more than %d levels deep", maxDepth)
	case s.values > maxValues:
		return tooManyValues()
	case s.items > maxItems:
		return fmt.Sprintf("the object is too large to be judged: its lists hold more than %d objects", maxItems)
	}
	return ""
}

func tooManyValues() string {
	return fmt.Sprintf("the object is too large to be judged: it holds more than %d values", maxValues)
}

// CountValues counts those in JSON text.
func CountValues(text string) int { return measure(text).values }

// measure counts in JSON text. Walking a document would take a hundred bytes for each value.
func measure[Text string | []byte](text Text) size {
	s := size{values: 1}
	var (
		quotes   quoting
		open     []byte
		previous byte
	)
	for i := 0; i < len(text) && len(open) <= readableDepth; i++ {
		c := text[i]
		if quotes.next(c); quotes.inside && c != '"' || c <= ' ' {
			continue
		}
		first := (previous == '{' || previous == '[') && c != '}' && c != ']'
		if previous = c; first {
			s.values++
		}
		switch c {
		case ',':
			s.values++
		case '{', '[':
			if c == '{' && len(open) > 0 && open[len(open)-1] == '[' {
				s.items++
			}
			open = append(open, c)
			s.depth = max(s.depth, len(open))
		case '}', ']':
			open = open[:max(len(open)-1, 0)]
		}
	}
	return s
}

// quoting follows JSON text in and out of its strings.
type quoting struct {
	inside bool
	// pending counts the bytes that are still to come of an escape. After its backslash it is -1.
	pending int
}

func (q *quoting) next(c byte) {
	switch {
	case q.pending < 0 && c == 'u':
		q.pending = 4
	case q.pending != 0:
		q.pending = max(q.pending-1, 0)
	case c == '"':
		q.inside = !q.inside
	case c == '\\' && q.inside:
		q.pending = -1
	}
}
