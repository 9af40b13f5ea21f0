package values

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

const (
	opening = "${{"
	start   = "$values"
	// These bound what values add to one document, as the decoder does for aliases, and to all.
	maxAdded      = 1 << 20
	maxAddedToAll = 4 << 20
)

// A filler works on one document.
type filler struct {
	*Set
	report *yamlform.Report
	file   string
	added  int
	// spent says that a limit was passed, which has been reported.
	spent bool
}

// Fill returns the document with its values, and notes their origins in the report. It leaves root as it is.
func (s *Set) Fill(file string, root *yaml.Node, report *yamlform.Report) *yaml.Node {
	if report.Origins == nil {
		report.Origins = map[*yaml.Node][]string{}
	}
	return (&filler{Set: s, report: report, file: file}).fill(root)
}

func (f *filler) fail(at *yaml.Node, format string, args ...any) {
	f.report.Fail(yamlform.Position{File: f.file, Line: at.Line}, format, args...)
}

// fill returns the node itself if it uses no value.
func (f *filler) fill(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.ScalarNode {
		return f.fillText(node)
	}
	filled, origins := *node, []string(nil)
	filled.Content = nil
	for i, child := range node.Content {
		made := f.fill(child)
		origins = joined(origins, f.report.Origins[made]...)
		switch {
		case node.Tag == yamldoc.Map && i%2 == 0 && made != child:
			f.fail(child, "$values is filled in only in values, and this is a key: put the whole mapping in a value")
			filled.Content = append(filled.Content, child)
		case node.Tag == yamldoc.Seq && made.Tag == yamldoc.Seq && child.Kind == yaml.ScalarNode:
			filled.Content = append(filled.Content, made.Content...)
		default:
			filled.Content = append(filled.Content, made)
		}
	}
	if origins == nil {
		return node
	}
	f.report.Origins[&filled] = origins
	return &filled
}

// joined keeps only a few more than a message shows.
func joined(origins []string, more ...string) []string {
	for _, origin := range more {
		if len(origins) < 8 && !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	return origins
}

func (f *filler) fillText(node *yaml.Node) *yaml.Node {
	var (
		text    strings.Builder
		origins []string
	)
	for rest := node.Value; rest != ""; {
		before, after, found := strings.Cut(rest, opening)
		text.WriteString(before)
		inside := strings.TrimLeftFunc(after, unicode.IsSpace)
		if !found || strings.HasSuffix(before, "$") || !startsAtValues(inside) {
			if rest = after; found {
				text.WriteString(opening)
			}
			continue
		}
		value, origin, after, err := f.cutValue(inside)
		switch {
		case err != nil:
			f.fail(node, "%v", err)
			return node
		case text.Len() == 0 && origins == nil && after == "":
			return f.copied(value, node, []string{origin})
		case value.Kind != yaml.ScalarNode || value.Tag == yamldoc.Null:
			f.fail(node, "%s is not text or a number, so nothing may stand beside it", origin)
			return node
		case !f.spend(node, len(value.Value)):
			return node
		}
		text.WriteString(value.Value)
		origins, rest = joined(origins, origin), after
	}
	if origins == nil {
		return node
	}
	filled := *node
	filled.Value, f.report.Origins[&filled] = text.String(), origins
	return &filled
}

// startsAtValues tells $values from an item with a name such as $valuesFrom.
func startsAtValues(text string) bool {
	name, _ := fieldpath.CutName(strings.TrimPrefix(text, "$"))
	return strings.HasPrefix(text, start) && "$"+name == start
}

// cutValue reads $values.NAME, perhaps with further steps, and the closing braces.
func (f *filler) cutValue(text string) (value *yaml.Node, origin, rest string, err error) {
	path, rest, err := fieldpath.Cut(text, start)
	if err != nil {
		return nil, "", "", err
	}
	rest, closed := strings.CutPrefix(strings.TrimLeftFunc(rest, unicode.IsSpace), "}}")
	if !closed || len(path.Steps) == 0 || path.Steps[0].Kind != fieldpath.Member {
		return nil, "", "", errors.New("write ${{ $values.NAME }}: a value is filled in as it is, so it takes no fallback or conversion")
	}
	name := path.Steps[0].Name
	source, overridden := f.overridden[name]
	if !overridden {
		source = f.declared[name]
	}
	if !source.Exists() {
		return nil, "", "", fmt.Errorf("no policy declares the value %q: %s", name, f.hint(name))
	}
	value, origin = source.Node(), fmt.Sprintf("%s from %s", path, source.Position())
	for _, step := range path.Steps[1:] {
		switch {
		case step.Kind == fieldpath.Member && value.Tag == yamldoc.Map:
			_, value = yamldoc.Member(value, step.Name)
		case step.Kind == fieldpath.Index && value.Tag == yamldoc.Seq && step.Index < len(value.Content):
			value = value.Content[step.Index]
		default:
			value = nil
		}
		if value == nil {
			return nil, "", "", fmt.Errorf("there is no %s: a Values document replaces a value whole, and a path into one takes only names and indexes", origin)
		}
	}
	return value, origin, rest, nil
}

// copied puts a value on the line of its use.
func (f *filler) copied(value, use *yaml.Node, origins []string) *yaml.Node {
	made := *value
	made.Line, made.Content, f.report.Origins[&made] = use.Line, nil, origins
	for _, child := range value.Content {
		if f.spent {
			return use
		}
		made.Content = append(made.Content, f.copied(child, use, origins))
	}
	f.spend(use, len(value.Value))
	return &made
}

func (f *filler) spend(use *yaml.Node, bytes int) bool {
	const perNode = 4
	f.added, f.addedToAll = f.added+bytes+perNode, f.addedToAll+bytes+perNode
	switch {
	case f.spent:
	case f.added > maxAdded:
		f.fail(use, "values add more than 1 MiB to this document: split it")
	case f.addedToAll > maxAddedToAll:
		f.fail(use, "values add more than 4 MiB to all documents together: keep a long list in a ConfigMap, and look it up")
	default:
		return true
	}
	f.spent = true
	return false
}
