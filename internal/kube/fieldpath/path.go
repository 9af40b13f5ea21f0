// Package fieldpath parses the paths of a policy, follows them through documents,
// and names the places that they reach.
package fieldpath

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/wildcard"
)

// Root is where a path starts.
type Root uint8

// Every root but Object is written as its name after a dollar sign. The policy's author chooses that of Named.
const (
	Object Root = iota
	Pod
	Container
	Item
	Request
	Old
	Namespace
	Lookup
	Named
)

// RootNames has those of all roots but Named, in their order.
func RootNames() []string {
	return []string{"", "$pod", "$container", "$item", "$request", "$old", "$namespace", "$lookup"}
}

// StepKind says how a step picks values.
type StepKind uint8

// In order: .name or ["name"], [0], [*], [name=value] and ["na*"]. Parse reads the
// last as a Member, since only its caller knows where a star is a wildcard.
const (
	Member StepKind = iota
	Index
	Every
	Select
	Matching
)

// A Step goes one level down.
type Step struct {
	Kind StepKind
	// Name is the member to go to or, in a Select, the one that must be Value.
	Name, Value string
	Index       int
	// Pattern picks the members of a Matching step.
	Pattern *wildcard.Pattern
}

// IsComputed reports whether the step's name or value is only known for a request.
func (s Step) IsComputed() bool {
	return strings.Contains(s.Name, "${{") || strings.Contains(s.Value, "${{")
}

// A Path is a root and steps.
type Path struct {
	Root Root
	// Start is the name of a Named root, with its dollar sign.
	Start string
	Steps []Step
}

// No real object is this deep, and writing a path makes every level of it.
const maxSteps = 100

// Parse reads a path such as spec.ports[*].port or $pod.metadata.labels["a.b/c"]. It may start at one of the named.
func Parse(text string, named ...string) (Path, error) {
	path, rest, err := Cut(text, named...)
	if err == nil && rest != "" {
		err = fmt.Errorf(`cannot read %q: put a name with other characters than letters, digits, - and _ in brackets, as in labels["example.com/name"]`, rest)
	}
	if err != nil {
		return Path{}, fmt.Errorf("path %q: %w", text, err)
	}
	return path, nil
}

// Cut reads the path at the start of text, and returns what follows it.
func Cut(text string, named ...string) (path Path, rest string, err error) {
	switch rest = text; {
	case strings.HasPrefix(text, "$"):
		name, after := CutName(text[1:])
		if path, err = startAt("$"+name, named); err != nil {
			return path, "", err
		}
		rest = after
	case strings.HasPrefix(text, "."), strings.HasPrefix(text, "/"):
		return path, "", errors.New("start with a field's name, and separate fields with dots, as in spec.size")
	case !strings.HasPrefix(text, "["):
		rest = "." + text
	}
	for rest != "" && (rest[0] == '.' || rest[0] == '[') {
		var step Step
		if rest[0] == '[' {
			step, rest, err = cutBracket(rest[1:])
		} else if step.Name, rest = CutName(rest[1:]); step.Name == "" {
			err = errors.New("a field's name is missing")
		}
		if err != nil {
			return path, "", err
		}
		if path.Steps = append(path.Steps, step); len(path.Steps) > maxSteps {
			return path, "", fmt.Errorf("it has more than %d steps", maxSteps)
		}
	}
	return path, rest, nil
}

func startAt(name string, named []string) (Path, error) {
	switch root := slices.Index(RootNames(), name); {
	case root >= 0:
		return Path{Root: Root(root)}, nil
	case slices.Contains(named, name):
		return Path{Root: Named, Start: name}, nil
	case name == "$values":
		return Path{}, errors.New("$values starts no path: it is filled in at load, where a value has ${{ $values.NAME }}")
	case name == "$it" && len(named) == 0:
		return Path{}, errors.New("$it is the item of a some or an every, and is known only in their where and require")
	}
	return Path{}, fmt.Errorf("unknown start %s: %s", name, spelling.Hint(name, slices.Concat(named, RootNames()[1:])))
}

// CutName takes a name that needs no quotes off the start of text.
func CutName(text string) (name, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
	})
	return text[:len(text)-len(rest)], rest
}

func cutBracket(text string) (step Step, rest string, err error) {
	name, rest := CutName(text)
	switch {
	case strings.HasPrefix(text, "*"):
		step.Kind, rest = Every, text[1:]
	case isQuoted(text):
		step.Name, rest, err = cutBracketed(text)
	case name != "" && strings.HasPrefix(rest, "="):
		step.Kind, step.Name = Select, name
		if rest = rest[1:]; isQuoted(rest) {
			step.Value, rest, err = cutBracketed(rest)
		} else if end := strings.IndexAny(rest, "]="); end > 0 {
			step.Value, rest = rest[:end], rest[end:]
		}
	default:
		step.Kind = Index
		if step.Index, err = strconv.Atoi(name); err != nil || step.Index < 0 {
			rest = ""
		}
	}
	rest, closed := strings.CutPrefix(rest, "]")
	if err != nil || !closed {
		return step, "", errors.New(`brackets hold an index [0], every item [*], a match [name=app] or a quoted name ["example.com/name"]`)
	}
	return step, rest, nil
}

// cutBracketed reads a quoted name, in which a ${{ }} may have quotes of its own.
func cutBracketed(text string) (name, rest string, err error) {
	if name, rest, err = CutQuoted(text); err == nil && strings.HasPrefix(rest, "]") {
		return name, rest, nil
	}
	for i, open := 1, 0; i < len(text); i++ {
		switch after := text[i:]; {
		case strings.HasPrefix(after, "${{"):
			open++
		case strings.HasPrefix(after, "}}") && open > 0:
			open--
		case text[i] == text[0] && open == 0 && strings.Contains(text[:i], "${{"):
			return text[1:i], text[i+1:], nil
		}
	}
	return name, rest, err
}

func isQuoted(text string) bool { return strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") }

// CutQuoted reads the string at the start of text: in double quotes with
// backslash escapes, or in single quotes without.
func CutQuoted(text string) (value, rest string, err error) {
	if inside, single := strings.CutPrefix(text, "'"); single {
		if value, rest, closed := strings.Cut(inside, "'"); closed {
			return value, rest, nil
		}
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil || quoted[0] != '"' {
		return "", "", errors.New("expected text between quotes")
	}
	value, err = strconv.Unquote(quoted)
	return value, text[len(quoted):], err
}

// String writes the path so that Parse reads it back.
func (p Path) String() string {
	var b strings.Builder
	if b.WriteString(p.Start); p.Root != Named {
		b.WriteString(RootNames()[p.Root])
	}
	for _, step := range p.Steps {
		switch step.Kind {
		case Member, Matching:
			switch {
			case !isName(step.Name):
				b.WriteString("[" + strconv.Quote(step.Name) + "]")
			case b.Len() == 0:
				b.WriteString(step.Name)
			default:
				b.WriteString("." + step.Name)
			}
		case Index:
			b.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case Every:
			b.WriteString("[*]")
		case Select:
			value := step.Value
			if !isName(value) {
				value = strconv.Quote(value)
			}
			b.WriteString("[" + step.Name + "=" + value + "]")
		}
	}
	return b.String()
}

func isName(text string) bool {
	_, rest := CutName(text)
	return text != "" && rest == ""
}

// Members returns the steps through these member names.
func Members(names ...string) []Step {
	steps := make([]Step, len(names))
	for i, name := range names {
		steps[i].Name = name
	}
	return steps
}

// HasPrefix reports whether the path goes first through these members.
func (p Path) HasPrefix(names ...string) bool {
	return len(p.Steps) >= len(names) &&
		slices.EqualFunc(p.Steps[:len(names)], names, func(s Step, name string) bool { return s.Kind == Member && s.Name == name })
}

// Is reports whether the path goes from the object through just these members.
func (p Path) Is(names ...string) bool {
	return p.Root == Object && len(p.Steps) == len(names) && p.HasPrefix(names...)
}

// Many reports whether the path fans out, to every item or to the members that match.
func (p Path) Many() bool { return p.Has(Every) || p.Has(Matching) }

// Has reports whether any step is of this kind.
func (p Path) Has(kind StepKind) bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Kind == kind })
}
