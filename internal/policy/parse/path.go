package parse

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/wildcard"
	"github.com/usher/usher/internal/text/yamlform"
)

// path reads a path in which a star in a name is any text.
func (s scope) path(v yamlform.Value) *tree.Path {
	p := s.literalPath(v)
	openStars(p, len(p.Steps))
	return p
}

// itemsPath reads the path of a list, and returns that of its items.
func (s scope) itemsPath(v yamlform.Value) *tree.Path {
	p := s.path(v)
	if n := len(p.Steps); n == 0 || p.Steps[n-1].Kind == fieldpath.Member || p.Steps[n-1].Kind == fieldpath.Index {
		p.Steps = append(p.Steps, fieldpath.Step{Kind: fieldpath.Every})
	}
	return p
}

// writtenPath reads a path whose last name may be created, and so keeps its stars.
func writtenPath(v yamlform.Value) *tree.Path {
	p := scope{}.literalPath(v)
	openStars(p, len(p.Steps)-1)
	return p
}

func (s scope) literalPath(v yamlform.Value) *tree.Path {
	parsed, err := fieldpath.Parse(v.Required().Text(), s.items...)
	if err != nil && v.IsScalar() {
		v.Fail("%v", err)
	}
	return s.withNames(parsed, v)
}

// withNames reads the references in a path's quoted names.
func (s scope) withNames(parsed fieldpath.Path, at yamlform.Value) *tree.Path {
	p := &tree.Path{At: at.Position(), Path: parsed}
	for i := range p.Steps {
		text := &p.Steps[i].Name
		if p.Steps[i].Kind == fieldpath.Select {
			text = &p.Steps[i].Value
		}
		if name := s.withMany(false).references(*text, at); name.Constant() {
			*text = name.With("")
		} else {
			p.Computed = append(p.Computed, tree.ComputedName{Step: i, Name: name})
		}
	}
	return p
}

// openStars makes wildcards of the stars in the names of the first steps.
func openStars(p *tree.Path, steps int) {
	for i := range steps {
		step := &p.Steps[i]
		written := step.Name
		if at := slices.IndexFunc(p.Computed, func(c tree.ComputedName) bool { return c.Step == i }); at >= 0 {
			written = p.Computed[at].Name.With("")
		}
		if step.Kind == fieldpath.Member && strings.Contains(written, "*") {
			step.Kind, step.Pattern = fieldpath.Matching, new(wildcard.Parse(written))
		}
	}
}
