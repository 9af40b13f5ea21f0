// Package values fills in ${{ $values.NAME }} before a document is parsed, so that the
// result is as if the policy's author had written it.
package values

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

// A Set has the values of all the files that are loaded together.
type Set struct {
	declared, overridden map[string]yamlform.Value
	addedToAll           int
}

// Gather takes the key values of each policy, and of each Values document. It reports their mistakes.
func Gather(declarations, overrides []yamlform.Value) *Set {
	s := &Set{declared: map[string]yamlform.Value{}, overridden: map[string]yamlform.Value{}}
	for _, list := range declarations {
		for name, v := range list.OrAbsent().Entries() {
			switch earlier, taken := s.declared[name]; {
			case !taken:
				s.declared[name] = checked(v)
			case !same(earlier.Node(), v.Node()):
				v.Fail("the value %s is declared otherwise at %s: make the two equal, or rename one", name, earlier.Position())
			}
		}
	}
	for _, list := range overrides {
		for name, v := range list.OrAbsent().Entries() {
			switch earlier, taken := s.overridden[name]; {
			case !s.declared[name].Exists():
				v.Fail("no policy declares the value %q: %s", name, s.hint(name))
			case taken:
				v.Fail("the value %s is also set at %s: set it in one Values document only", name, earlier.Position())
			default:
				s.overridden[name] = checked(v)
			}
		}
	}
	return s
}

func (s *Set) hint(name string) string {
	if len(s.declared) == 0 {
		return "give it a default under the key values of a policy"
	}
	return spelling.Hint(name, slices.Sorted(maps.Keys(s.declared)))
}

func checked(v yamlform.Value) yamlform.Value {
	if name, rest := fieldpath.CutName(v.Key()); name == "" || rest != "" {
		v.Fail("%q cannot follow $values: name a value with letters, digits, - and _", v.Key())
	}
	if holdsOpening(v.Node()) {
		v.Fail("the value %s holds %s, but a value is plain data: write the reference in the rule", v.Key(), opening)
	}
	return v
}

func holdsOpening(node *yaml.Node) bool {
	return strings.Contains(node.Value, opening) || slices.ContainsFunc(node.Content, holdsOpening)
}

// same takes 1.10 and 1.1 for different values, since a policy may read them as text.
func same(a, b *yaml.Node) bool {
	if b == nil || a.Tag != b.Tag || a.Value != b.Value || len(a.Content) != len(b.Content) {
		return false
	}
	if a.Tag != yamldoc.Map {
		return slices.EqualFunc(a.Content, b.Content, same)
	}
	for pair := range slices.Chunk(a.Content, 2) {
		if _, other := yamldoc.Member(b, pair[0].Value); !same(pair[1], other) {
			return false
		}
	}
	return true
}
