package patch

// expand gives a value its contents, with the direct children of an array or object.
// The text was checked by Parse, so nothing here can fail.
func (d *Document) expand() {
	src, c := d.src, d.src.memory.newContents()
	if d.inside = c; !d.IsCollection() {
		return
	}
	text, count := src.text, int(src.spans[d.span].children)
	c.parsed = src.memory.roomForDocuments(count)
	if d.kind == Object && count > smallObject {
		c.byName = make(map[string]*Document, count)
	}
	i, span := int(d.start), d.span+1
	for range count {
		i = nextToken(text, i+1) // past the opening bracket or a comma
		position := len(c.parsed)
		child := &c.parsed[:position+1][position]
		child.src, child.parent, child.index, child.origin = src, d, int32(position), int32(position)
		child.copies = d.copies
		var earlier *Document
		if d.kind == Object {
			end := skipPlain(text, i+1) + 1
			if child.name, child.plainName = text[i+1:end-1], text[end-1] == '"'; !child.plainName {
				end = skipString(text, end-1)
				child.name = unquote(text[i:end])
			}
			if c.byName != nil {
				earlier = c.byName[child.name]
			} else if slot := c.slotFor(child.name, hashOf(child.name)); *slot == 0 {
				*slot = uint8(position + 1)
			} else {
				earlier = &c.parsed[*slot-1]
			}
			i = nextToken(text, nextToken(text, end)+1)
		}
		if earlier != nil {
			child = earlier // so that the last value of a repeated name wins
		} else if c.parsed = c.parsed[:position+1]; c.byName != nil {
			c.byName[child.name] = child
		}
		child.start, child.kind = int32(i), kindOf(text[i])
		switch child.kind {
		case Array, Object:
			child.span = span
			i, span = int(src.spans[span].end), src.spans[span].next
		case String:
			if i = skipPlain(text, i+1) + 1; text[i-1] != '"' {
				i, child.escaped = skipString(text, i-1), true
			}
		default:
			for text[i] > ' ' && text[i] != ',' && text[i] != ']' && text[i] != '}' {
				i++
			}
		}
		child.end = int32(i)
		i = nextToken(text, i)
	}
}

// nextToken is skipSpace, for checked text in which a token is sure to follow.
func nextToken(text string, i int) int {
	for text[i] <= ' ' {
		i++
	}
	return i
}

// skipString takes the rest of a string.
func skipString(text string, i int) int {
	for ; text[i] != '"'; i = skipPlain(text, i+1) {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}
