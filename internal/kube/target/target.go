// Package target names what a handler is for: a kind, perhaps one of its
// subresources, and operations.
package target

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/text/spelling"
)

// AnyVersion matches every version of a kind.
const AnyVersion = "*"

// Target is a parsed pattern.
type Target struct {
	Group, Version, Kind, Subresource string
	// Resource is the kind's plural, and Guessed says that nobody confirmed it.
	Resource string
	Guessed  bool
	// Operations are those that the pattern named; see OrDefault.
	Operations Operations
	// Templates is set for a custom workload.
	Templates *Templates
}

// A Parser reads patterns. Making one is the costly part.
type Parser struct {
	pattern, version *regexp.Regexp
}

// NewParser returns a parser for many patterns.
func NewParser() *Parser {
	const label = `[a-z0-9](?:[-a-z0-9]*[a-z0-9])?`
	return &Parser{
		pattern: regexp.MustCompile(`^(?:(` + label + `(?:\.` + label + `)*|\*)/)?(?:(` + label + `|\*)/)?` +
			`([A-Z][A-Za-z0-9]*)(?:\((` + label + `)\))?(?:/(` + label + `))?$`),
		version: regexp.MustCompile(`^(\*|v\d+((alpha|beta)\d+)?)$`),
	}
}

// Parse reads one pattern with a new Parser.
func Parse(pattern string) (Target, error) { return NewParser().Parse(pattern) }

// Parse reads "[OPERATION,... ][group/][version/]Kind[(plural)][/subresource]".
//
// A built-in kind needs no group, and without a version means its stable one, to
// which the API server converts the others. Any other kind without a version
// means all its versions, and so does a built-in kind that is new or removed.
//
// A star in place of the Kind makes a wildcard: see [Target.IsWildcard].
func (p *Parser) Parse(pattern string) (Target, error) {
	t, err := p.parse(strings.Fields(strings.ReplaceAll(pattern, ",", " ")))
	if err != nil {
		return Target{}, fmt.Errorf("target %q: %w", pattern, err)
	}
	return t, nil
}

func (p *Parser) parse(words []string) (Target, error) {
	const form = "write [group/][version/]Kind[/subresource], such as Pod, Deployment/scale or example.com/v1/Widget"
	if len(words) == 0 {
		return Target{}, fmt.Errorf("it is empty: %s", form)
	}
	var t Target
	for _, word := range words[:len(words)-1] {
		operation, err := ParseOperation(word)
		if err != nil {
			return t, err
		}
		t.Operations |= operation
	}
	name := words[len(words)-1]
	if strings.HasSuffix(name, "*") || strings.HasPrefix(name, "*/") && !strings.ContainsFunc(name, unicode.IsUpper) {
		return p.wildcard(name, t.Operations)
	}
	parts := p.pattern.FindStringSubmatch(name)
	if parts == nil || parts[1] == "*" && parts[2] != "" {
		if kind, near := spelling.Nearest(name, kindsIn(nil, 0)); near {
			return t, fmt.Errorf("did you mean %q?", kind)
		}
		return t, fmt.Errorf("it has no Kind in the right place: %s", form)
	}
	t.Group, t.Version, t.Kind, t.Resource, t.Subresource = parts[1], parts[2], parts[3], parts[4], parts[5]
	if t.Version == "" && p.version.MatchString(t.Group) {
		t.Group, t.Version = "", t.Group
	}
	return resolve(t)
}

// resolve fills in what the pattern left out.
func resolve(t Target) (Target, error) {
	var group *string
	if t.Group != "" {
		if t.Group == "core" {
			t.Group = ""
		}
		group = &t.Group
	} else if t.Kind == "Eviction" {
		return t, errors.New("write Pod/eviction, or give the group, as in lifecycle.k8s.io/Eviction")
	}
	b, found := find(group, t.Kind)
	if !found {
		return t.custom(group)
	}
	t.Group, t.Resource = b.group, pluralOf(t.Kind)
	if t.Version = cmp.Or(t.Version, b.defaultVersion()); b.is(uneven) {
		return t, nil
	}
	// Any kind may gain a status, so one that lacks it is left to Doubt.
	if t.Subresource != "" && t.Subresource != "status" && !lists(b.subresources, t.Subresource) {
		return t, errors.New(b.lacks(t.Subresource))
	}
	return t, nil
}

// custom completes a kind that is not built in, unless it is a slip for one that is.
func (t Target) custom(group *string) (Target, error) {
	var without traits
	if t.Group != "" {
		without = uneven
	}
	kind, near := spelling.Nearest(t.Kind, kindsIn(group, without))
	switch {
	case near:
		return t, fmt.Errorf("there is no built-in kind %s: did you mean %q?", t.Kind, kind)
	case t.Group == "":
		return t, fmt.Errorf("%s is not a built-in kind: give its group, as in example.com/v1/%[1]s", t.Kind)
	case !strings.Contains(t.Group, ".") && slices.Contains(kindsIn(nil, uneven), t.Kind):
		return t, fmt.Errorf("%s is not in the group %s: leave the group out", t.Kind, t.Group)
	}
	t.Version = cmp.Or(t.Version, AnyVersion)
	if t.Resource == "" {
		t.Resource, t.Guessed = pluralOf(t.Kind), true
	}
	return t, nil
}

// Of returns the target of an object with this apiVersion and kind.
func Of(apiVersion, kind string) Target {
	t := Target{Version: apiVersion, Kind: kind, Resource: pluralOf(kind)}
	if group, version, found := strings.Cut(apiVersion, "/"); found {
		t.Group, t.Version = group, version
	}
	t.Guessed = !t.Builtin()
	return t
}

// Possible returns the operations that the API server can send for the target.
func (t Target) Possible() Operations {
	switch t.Subresource {
	case "":
		return Create | Update | Delete
	case "exec", "attach", "portforward", "proxy":
		return Connect
	case "eviction", "binding", "token":
		return Create
	case "status", "scale", "resize", "ephemeralcontainers", "approval", "finalize":
		return Update
	}
	return Create | Update | Delete | Connect // a subresource of an aggregated API
}

// OrDefault gives a target that names no operations CREATE and UPDATE, or the one
// operation that its subresource has.
func (t Target) OrDefault() Target {
	if t.Operations == 0 {
		t.Operations = t.Possible() &^ Delete
	}
	return t
}

// Sub returns one of the kind's subresources, with its operation.
func (t Target) Sub(subresource string) Target {
	t.Subresource, t.Operations = subresource, 0
	return t.OrDefault()
}

// Is reports whether the target is this kind, whatever its version and subresource.
func (t Target) Is(group, kind string) bool { return t.Group == group && t.Kind == kind }

// APIVersion is the group and version as a manifest writes them.
func (t Target) APIVersion() string {
	if t.Group == "" {
		return t.Version
	}
	return t.Group + "/" + t.Version
}

// String writes the target in full, without its operations.
func (t Target) String() string {
	name := t.APIVersion() + "/" + t.Kind
	switch {
	case t.Group == Any:
		name = Any
	case t.Group == "" && (t.IsWildcard() || t.Version != "v1" && t.Version != AnyVersion): // any other version could read as a group
		name = "core/" + name
	}
	return strings.TrimSuffix(name+"/"+t.Subresource, "/")
}

// HasOwnKind reports whether the subresource's requests carry an object of another
// kind, such as a Scale, in place of their parent.
func (t Target) HasOwnKind() bool {
	return t.Subresource == "scale" || t.Subresource != "" && t.Possible() != Update
}
