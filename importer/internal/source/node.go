// Package source reads the policies of other engines so that nothing in them can be
// overlooked: what a converter neither reads nor declares harmless refuses the rule.
package source

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/text/yamldoc"
)

// A Node is a value of a source document, or the absence of one. It is never nil.
// A method that meets the wrong type refuses the reading and returns a zero value, so a converter can carry on.
type Node struct {
	yaml    *yaml.Node
	path    string
	line    int
	reading *reading
	// children are those that were asked for, by their place in the content.
	children map[int]*Node
	taken    bool
}

type reading struct {
	file    string
	refusal *Refusal
}

// Read runs read on the node as a reading of its own, such as that of one rule. It returns the first refusal,
// or else one for the first key or value below the node that read did not consume, or else nil.
// The reading that n belongs to counts n as consumed, and is not refused.
func (n *Node) Read(read func(*Node)) *Refusal {
	own := n.Peek()
	n.taken = true
	read(own)
	own.refuseUnread()
	return own.reading.refusal
}

// ReadNode is [Node.Read] for YAML that stands in the text of a value. Its refusal has no file.
func ReadNode(node *yaml.Node, read func(*Node)) *Refusal {
	return (&Node{yaml: node, reading: &reading{}}).Read(read)
}

// Peek returns the node for a look that consumes and refuses nothing.
func (n *Node) Peek() *Node {
	return &Node{yaml: n.yaml, path: n.path, line: n.line, reading: &reading{file: n.reading.file}}
}

func (n *Node) refuseUnread() {
	if n.taken || n.Refused() || !n.Exists() {
		return
	}
	if n.yaml.Kind == yaml.ScalarNode {
		n.Refuse(unknown())
	}
	for i := range n.yaml.Content {
		switch child, asked := n.children[i]; {
		case asked:
			child.refuseUnread()
		case !n.IsMap() || i%2 == 1:
			n.child(i).Refuse(unknown())
		}
	}
}

func unknown() *Refusal {
	return Because("a key is not known to the importer", "if it is a slip or has no effect, take it out and import again; otherwise "+Hand)
}

// Refuse gives up the reading at this node, unless err is nil or an earlier cause stands.
// A refusal with no detail gets the node's path. Any other error counts as a fault of the source.
func (n *Node) Refuse(err error) {
	if err == nil || n.Refused() {
		return
	}
	cause, ok := errors.AsType[*Refusal](err)
	if !ok {
		cause = Invalid("%s: %v", n.path, err)
	}
	if cause == nil {
		return // a Read that went well
	}
	placed := *cause
	if placed.Line == 0 {
		placed.File, placed.Line = n.reading.file, n.line
	}
	placed.Detail = cmp.Or(placed.Detail, n.path)
	n.reading.refusal = &placed
}

// Refused reports whether the node's reading has been given up.
func (n *Node) Refused() bool { return n.reading.refusal != nil }

// Line is the line of the node's key or, if it is absent, that of its nearest parent.
func (n *Node) Line() int { return n.line }

// Path is the way to the node from the top of its document, for a message.
func (n *Node) Path() string { return n.path }

// Tag is one of yamldoc's. It is Null for an absent node.
func (n *Node) Tag() string {
	if n.yaml == nil {
		return yamldoc.Null
	}
	return n.yaml.Tag
}

// Exists reports whether the node is there, and not null.
func (n *Node) Exists() bool { return n.Tag() != yamldoc.Null }

// IsNull reports whether the node is written as null, which in a patch is not the same as absent.
func (n *Node) IsNull() bool { return n.yaml != nil && !n.Exists() }

// IsMap reports whether the node is a mapping.
func (n *Node) IsMap() bool { return n.Tag() == yamldoc.Map }

// IsList reports whether the node is a list.
func (n *Node) IsList() bool { return n.Tag() == yamldoc.Seq }

// Required refuses the reading if the node does not exist.
func (n *Node) Required() *Node {
	if !n.Exists() {
		n.Refuse(Invalid("%s is missing", n.path))
	}
	return n
}

// is refuses a node that exists, and has none of the tags.
func (n *Node) is(wanted string, tags ...string) bool {
	fits := slices.Contains(tags, n.Tag())
	if !fits && n.Exists() {
		n.Refuse(Invalid("%s must be %s", n.path, wanted))
	}
	return fits
}

func (n *Node) child(i int) *Node {
	if known, ok := n.children[i]; ok {
		return known
	}
	c := &Node{yaml: n.yaml.Content[i], path: n.path + "[" + strconv.Itoa(i) + "]", line: n.yaml.Content[i].Line, reading: n.reading}
	if n.IsMap() {
		key := n.yaml.Content[i-1]
		c.path, c.line = n.pathTo(key.Value), key.Line
	}
	if n.children == nil {
		n.children = map[int]*Node{}
	}
	n.children[i] = c
	return c
}

func (n *Node) pathTo(key string) string { return strings.TrimPrefix(n.path+"."+key, ".") }

// Get goes down through mappings. The keys become known, but what they hold must still be consumed.
func (n *Node) Get(keys ...string) *Node {
	if len(keys) == 0 {
		return n
	}
	if n.is("a mapping", yamldoc.Map) {
		for i := 0; i < len(n.yaml.Content); i += 2 {
			if n.yaml.Content[i].Value == keys[0] {
				return n.child(i + 1).Get(keys[1:]...)
			}
		}
	}
	return (&Node{path: n.pathTo(keys[0]), line: n.line, reading: n.reading}).Get(keys[1:]...)
}

// Entries yields a mapping's keys and values, in the order written.
func (n *Node) Entries() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if !n.is("a mapping", yamldoc.Map) {
			return
		}
		for i := 0; i < len(n.yaml.Content) && yield(n.yaml.Content[i].Value, n.child(i+1)); {
			i += 2
		}
	}
}

// Items returns a list's items.
func (n *Node) Items() (items []*Node) {
	if n.is("a list", yamldoc.Seq) {
		for i := range n.yaml.Content {
			items = append(items, n.child(i))
		}
	}
	return items
}

// Harmless consumes these members, with all that they hold, since they change no verdict and no patch.
func (n *Node) Harmless(keys ...string) {
	for _, key := range keys {
		n.Get(key).Take()
	}
}

// Take consumes the node with all that it holds, and returns it. That is nil if the node is absent.
func (n *Node) Take() *yaml.Node {
	n.taken = true
	return n.yaml
}
