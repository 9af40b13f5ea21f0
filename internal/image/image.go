// Package image compares container image references in their full form.
package image

import (
	_ "crypto/sha256" // digests are checked against the hashes that are linked
	_ "crypto/sha512"
	"fmt"
	"strings"

	"github.com/distribution/reference"
)

// A Reference is an image in its full form.
type Reference struct {
	// Name starts with the registry, in lower case: docker.io/library/redis.
	Name        string
	Tag, Digest string
}

// Parse reads an image as a container runtime does.
func Parse(text string) (Reference, error) {
	named, err := reference.ParseNormalizedNamed(text)
	if err != nil {
		return Reference{}, err
	}
	r := Reference{Name: strings.ToLower(named.Name())}
	if tagged, ok := named.(reference.Tagged); ok {
		r.Tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		r.Digest = digested.Digest().String()
	}
	return r, nil
}

// Registry is the host, with its port.
func (r Reference) Registry() string { return Registry(r.Name) }

// EffectiveTag is the tag, or latest where there is neither tag nor digest.
func (r Reference) EffectiveTag() string {
	if r.Tag == "" && r.Digest == "" {
		return "latest"
	}
	return r.Tag
}

// Under reports whether the name starts with the prefix, on whole path segments.
func (r Reference) Under(prefix string) bool {
	rest, found := strings.CutPrefix(r.Name, prefix)
	return found && (rest == "" || rest[0] == '/')
}

func (r Reference) String() string {
	text := r.Name
	if r.Tag != "" {
		text += ":" + r.Tag
	}
	if r.Digest != "" {
		text += "@" + r.Digest
	}
	return text
}

// Registry returns the first segment of a name or prefix.
func Registry(name string) string {
	registry, _, _ := strings.Cut(name, "/")
	return registry
}

// ParsePrefix reads a registry, or a registry and the start of a repository.
func ParsePrefix(text string) (string, error) {
	prefix := strings.TrimSuffix(text, "/")
	const filler = "/a/b" // keeps the parser from adding library/
	r, err := Parse(prefix + filler)
	switch {
	case err != nil:
		return "", fmt.Errorf("%q is not a registry or repository, such as registry.example.com/team: it takes no scheme, tag or wildcard", text)
	case !isHost(Registry(prefix)):
		return "", fmt.Errorf("%q has no registry: write it in full, such as docker.io/%s or docker.io/library/%[2]s", text, prefix)
	}
	return strings.TrimSuffix(r.Name, filler), nil
}

// SplitPattern completes a wildcard pattern as Parse completes an image, so that
// redis* cannot match redis.example.com/app. The registry is empty for a pattern
// such as */redis, whose star stands for any start.
func SplitPattern(pattern string) (registry, rest string) {
	const hub = "docker.io"
	registry, rest, hasPath := strings.Cut(pattern, "/")
	repository, _, _ := strings.Cut(rest, ":")
	switch {
	case registry == hub && hasPath && !strings.ContainsAny(repository, "/*"):
		return hub, "library/" + rest
	case hasPath && isHost(registry):
		return registry, rest
	case strings.HasPrefix(pattern, "*"):
		return "", pattern
	case hasPath:
		return hub, pattern
	}
	return hub, "library/" + pattern
}

func isHost(segment string) bool { return segment == "localhost" || strings.ContainsAny(segment, ".:") }
