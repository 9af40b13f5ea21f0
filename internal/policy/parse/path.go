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
func path(v yamlform.Value) *tree.Path {
	p := literalPath(v)
	openStars(p, len(p.Steps))
	return p
}

// writtenPath reads a path whose last name may be created, and so keeps its stars.
func writtenPath(v yamlform.Value) *tree.Path {
	p := literalPath(v)
	openStars(p, len(p.Steps)-1)
	return p
}

func literalPath(v yamlform.Value) *tree.Path {
	parsed, err := fieldpath.Parse(v.Required().Text())
	if err != nil && v.IsScalar() {
		v.Fail("%v", err)
	}
	return withNames(parsed, v, 0)
}

// withNames reads the references in a path's quoted names.
func withNames(parsed fieldpath.Path, at yamlform.Value, depth int) *tree.Path {
	p := &tree.Path{At: at.Position(), Path: parsed}
	for i := range p.Steps {
		text := &p.Steps[i].Name
		if p.Steps[i].Kind == fieldpath.Select {
			text = &p.Steps[i].Value
		}
		if name := references(*text, at, leeway{depth: depth}); name.Constant() {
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
