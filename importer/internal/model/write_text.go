package model

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/text/yamldoc"
)

const opening = "${{"

// A writer makes the nodes of one document.
type writer struct {
	// names has what stands for each item that is in scope.
	names map[*item]string
	// policy is the document's name, and values what it declares.
	policy string
	values []entry
	err    error
}

func newWriter() *writer { return &writer{names: map[*item]string{}} }

func (w *writer) fail(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf(format, args...)
	}
}

func (v Value) key() string {
	w := newWriter()
	// A wildcard and a literal star are written alike.
	wildcards := slice.Map(v.parts, func(p part) rune { return p.wildcard })
	return fingerprint(w.value(v)) + string(wildcards) + fingerprint(mapping(w.values...))
}

// value is for a key that takes references.
func (w *writer) value(v Value) *yaml.Node {
	switch v.yamlTag() {
	case yamldoc.Str:
		return text(w.template(v))
	case yamldoc.Seq:
		return flow(sequence(slice.Map(v.items, w.value)...))
	case yamldoc.Map:
		entries := make([]entry, len(v.keys))
		for i, key := range v.keys {
			entries[i] = entry{key, w.value(v.items[i])}
		}
		return flow(mapping(entries...))
	}
	return bare(v.parts[0].text)
}

func (w *writer) template(v Value) string {
	var out strings.Builder
	for _, p := range v.parts {
		if (p.reference != nil || p.parameter != nil) && strings.HasSuffix(out.String(), "$") {
			w.fail("a dollar sign cannot stand right before a reference, as after %q", out.String())
		}
		switch {
		case p.wildcard != 0:
			out.WriteRune(p.wildcard)
		case p.reference != nil:
			words := []string{w.path(p.reference.path)}
			if fallback := p.reference.fallback; fallback != nil {
				words = append(words, argument(*fallback))
			}
			out.WriteString(opening + " " + strings.Join(append(words, p.reference.conversions...), " | ") + " }}")
		case p.parameter != nil:
			out.WriteString(w.parameter(p.parameter))
		default:
			out.WriteString(strings.ReplaceAll(p.text, opening, "$"+opening))
		}
	}
	return out.String()
}

// parameter declares a value. No policy's name has an underscore, so no two policies declare the same.
func (w *writer) parameter(p *parameter) string {
	value := w.value(p.value)
	base := w.policy + "_" + regexp.MustCompile(`[^-\w]+`).ReplaceAllString(p.name, "-")
	for name, n := base, 2; ; name, n = base+"-"+strconv.Itoa(n), n+1 {
		i := slices.IndexFunc(w.values, func(e entry) bool { return e.key == name })
		if i < 0 {
			w.values = append(w.values, entry{name, value})
		}
		if i < 0 || fingerprint(w.values[i].value) == fingerprint(value) {
			return opening + " $values." + name + " }}"
		}
	}
}

// plain is for a key that takes no reference, and so no escape either.
func (w *writer) plain(value string) *yaml.Node {
	if escapeValues(value) != value {
		w.fail("%q would be read as a use of $values", value)
	}
	return text(value)
}

// prose is plain text that decides nothing, so that one more dollar sign does no harm.
func prose(value string) *yaml.Node {
	if value = strings.Join(strings.Fields(value), " "); value == "" {
		return nil
	}
	return text(escapeValues(value))
}

// escapeValues doubles the dollar sign of each ${{ that loading would fill in.
func escapeValues(value string) string {
	pieces := strings.Split(value, opening)
	for i := 1; i < len(pieces); i++ {
		if !strings.HasSuffix(pieces[i-1], "$") && strings.HasPrefix(strings.TrimLeftFunc(pieces[i], unicode.IsSpace), "$values") {
			pieces[i-1] += "$"
		}
	}
	return strings.Join(pieces, opening)
}

func (w *writer) optional(value string) *yaml.Node {
	if value == "" {
		return nil
	}
	return w.plain(value)
}

func (w *writer) plains(values []string) *yaml.Node {
	return filled(flow(sequence(slice.Map(slice.Distinct(values, strings.Clone), w.plain)...)))
}

func (w *writer) pairs(pairs map[string]string) *yaml.Node {
	return filled(flow(mapping(slice.Map(slices.Sorted(maps.Keys(pairs)), func(key string) entry { return entry{key, w.plain(pairs[key])} })...)))
}

func (w *writer) path(p Path) string { return w.steps(p, len(p.steps)) }

// writtenPath is for set, default and append, to which a star in the last name is only a star.
func (w *writer) writtenPath(p Path) string {
	last := len(p.steps) - 1
	if last >= 0 && p.steps[last].kind == fieldpath.Matching {
		w.fail("%s cannot be written, since it ends in a pattern", p)
	}
	return w.steps(p, last)
}

// steps spells a path, in whose first names a star would be a pattern.
func (w *writer) steps(p Path, open int) string {
	start, bound := w.names[p.item]
	switch {
	case p.root != fieldpath.Named:
		start = fieldpath.RootNames()[p.root]
	case !bound:
		start = fmt.Sprintf("$%p", p.item) // only in a key
	}
	steps := make([]fieldpath.Step, len(p.steps))
	for i, s := range p.steps {
		for _, piece := range s.name.parts {
			if piece.wildcard == '?' || strings.Contains(piece.text, opening) || i < open && s.kind != fieldpath.Select && strings.Contains(piece.text, "*") {
				w.fail("no path can name %q", w.template(s.name))
			}
		}
		steps[i] = fieldpath.Step{Kind: s.kind, Name: w.template(s.name), Index: s.index}
		if s.kind == fieldpath.Select {
			steps[i].Name, steps[i].Value = s.key, steps[i].Name
		}
	}
	if start == "" {
		return fieldpath.Path{Steps: steps}.String()
	}
	return fieldpath.Path{Root: fieldpath.Named, Start: start, Steps: steps}.String()
}
