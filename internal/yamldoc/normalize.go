package yamldoc

import "go.yaml.in/yaml/v3"

// nodeBytes is what a node counts for besides its text, so that aliases of
// empty values are not free.
const nodeBytes = 8

// extent is the measure of a node with its aliases expanded.
type extent struct{ bytes, height int }

// normalizer rewrites one parsed document in place.
type normalizer struct {
	limits         Limits
	lineOffset     int
	mergeOverrides bool
	spelledKeys    bool

	anchors    map[*yaml.Node]extent // those whose value is complete
	aliasBytes int
}

func (n *normalizer) node(node *yaml.Node, depth int) (*yaml.Node, extent, error) {
	node.Line += n.lineOffset
	if node.Kind == yaml.AliasNode {
		return n.alias(node, depth)
	}
	total := extent{bytes: nodeBytes + len(node.Value)}
	if node.Kind != yaml.ScalarNode {
		if total.height = 1; depth >= n.limits.Depth {
			return nil, total, tooDeep(node.Line, n.limits.Depth)
		}
	}
	for i, child := range node.Content {
		resolved, part, err := n.node(child, depth+1)
		if err != nil {
			return nil, total, err
		}
		node.Content[i] = resolved
		total = extent{total.bytes + part.bytes, max(total.height, part.height+1)}
	}
	var err error
	switch node.Kind {
	case yaml.ScalarNode:
		err = tagScalar(node)
	case yaml.MappingNode:
		node.Tag = Map
		err = n.mapping(node)
	default:
		node.Tag = Seq
	}
	if node.Anchor != "" {
		if n.anchors == nil {
			n.anchors = map[*yaml.Node]extent{}
		}
		n.anchors[node], node.Anchor = total, ""
	}
	return node, total, err
}

func (n *normalizer) alias(node *yaml.Node, depth int) (*yaml.Node, extent, error) {
	total, complete := n.anchors[node.Alias]
	n.aliasBytes += total.bytes
	switch {
	case !complete:
		return nil, total, errorf(node.Line, "the alias *%s is inside its own anchor, or in another document", node.Value)
	case n.aliasBytes > n.limits.AliasBytes:
		return nil, total, errorf(node.Line, "aliases expand to more than the limit of %s", size(n.limits.AliasBytes))
	case depth+total.height > n.limits.Depth:
		return nil, total, tooDeep(node.Line, n.limits.Depth)
	}
	return node.Alias, total, nil
}

// member is where a key stands in the mapping being built.
type member struct {
	index   int
	written int // the line on which it was written out; 0 when only merged
}

// mapping makes the keys unique strings, and resolves merge keys.
func (n *normalizer) mapping(node *yaml.Node) error {
	members := make(map[string]member, len(node.Content)/2)
	content := make([]*yaml.Node, 0, len(node.Content))
	put := func(key, value *yaml.Node, written int) {
		at, there := members[key.Value]
		if there {
			content[at.index], content[at.index+1] = key, value
		} else {
			at.index = len(content)
			content = append(content, key, value)
		}
		members[key.Value] = member{at.index, max(written, at.written)}
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Value != "<<" || key.Style != 0 {
			key, err := n.textKey(key)
			if err != nil {
				return err
			}
			if first := members[key.Value].written; first != 0 {
				return errorf(key.Line, "the key %q is already on line %d; remove one, or put --- between two documents", key.Value, first)
			}
			put(key, value, key.Line)
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		// Backwards, because the first source that has a key gives its value.
		for s := len(sources) - 1; s >= 0; s-- {
			if sources[s].Kind != yaml.MappingNode {
				return errorf(key.Line, "<< takes a mapping or a list of mappings")
			}
			for pair := sources[s].Content; len(pair) > 0; pair = pair[2:] {
				if n.mergeOverrides || members[pair[0].Value].written == 0 {
					put(pair[0], pair[1], 0)
				}
			}
		}
	}
	node.Content = content
	return nil
}

// textKey returns the key as the string that it becomes in JSON.
func (n *normalizer) textKey(key *yaml.Node) (*yaml.Node, error) {
	switch key.Tag {
	case Str:
		return key, nil
	case Map, Seq:
		return nil, errorf(key.Line, "a key must be text; if this is a template with {{ }}, render it first")
	case Null:
		return nil, errorf(key.Line, "a key must be text; quote it")
	}
	text := *key
	text.Tag = Str
	if !n.spelledKeys {
		text.Value = literal(key)
	}
	return &text, nil
}
