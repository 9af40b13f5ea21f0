package input

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/yamldoc"
)

// A Content is what a file in a folder holds.
type Content uint8

// Only a Manifest is read. It may be a broken one.
const (
	Manifest Content = iota
	NoManifest
	ChartTemplate
)

// inFolder lists what kubectl apply --recursive would read.
func inFolder(folder string, ignored []Glob) (sources []Source) {
	s := sorter{kinds: target.KindNames(), keys: regexp.MustCompile(`(?i)\b(apiVersion|kind|metadata|spec)["']?\s*:`)}
	Walk(folder, ignored, func(entry Entry) {
		switch {
		case entry.Err != nil && !entry.Hidden:
			sources = append(sources, failed(entry.Path, entry.Err))
		case entry.Err == nil && hasExtension(entry.Path):
			source := Found(entry.Path)
			source.Content = s.contentOf(entry)
			sources = append(sources, source)
		}
	})
	has := func(content Content) bool {
		return slices.ContainsFunc(sources, func(s Source) bool { return s.Content == content })
	}
	message := "the folder has no .yaml, .yml or .json file"
	switch {
	case has(Manifest):
		return sources
	case has(ChartTemplate):
		message = "the folder has only charts: render them with helm template, and pipe that in"
	case has(NoManifest):
		message = "none of the folder's files is a manifest"
	case len(ignored) > 0:
		message += " that --ignore leaves"
	}
	return []Source{failed(folder, errors.New(message))}
}

// A sorter tells manifests from the files of other tools. In doubt a file is a manifest, so
// that its fault is reported.
type sorter struct {
	kinds []string
	// keys finds those of a manifest, in text that cannot be parsed.
	keys *regexp.Regexp
}

func (s sorter) contentOf(entry Entry) Content {
	// These mostly belong to other tools, and count only if kubectl could submit something from them.
	isValues := strings.Contains(filepath.Base(entry.Path), "values") && isChart(filepath.Dir(entry.Path))
	expected := Manifest
	if entry.Hidden || isValues || !IsManifest(entry.Path) {
		expected = NoManifest
	}
	if info, err := os.Stat(entry.Path); err != nil || !info.Mode().IsRegular() {
		return expected
	}
	file, err := os.Open(entry.Path)
	if err != nil {
		return expected
	}
	defer file.Close()
	text := sync.OnceValue(func() []byte {
		text, _ := io.ReadAll(yamldoc.AsUTF8(io.NewSectionReader(file, 0, yamldoc.DefaultBytes))) // the decoder meets the same error
		return text
	})
	if isChartTemplate(entry.Path) && bytes.Contains(text(), []byte("{{")) {
		return ChartTemplate
	}
	if expected == Manifest && startsAsManifest(file) {
		return Manifest
	}
	// kubectl reads some text that this program does not, such as that with a duplicate key.
	mayBeApplied := sync.OnceValue(func() bool { return !isValues && yamldoc.MayMention(text(), "apiVersion") })
	looksBroken := sync.OnceValue(func() bool { return expected == Manifest && s.mentionsObject(text()) })
	decoder := yamldoc.NewDecoder(file, yamldoc.Limits{})
	decoder.MergeOverrides = true
	for content := expected; ; content = NoManifest { // an empty file may be a failed command's output
		document, err := decoder.NextApart()
		switch fault, located := errors.AsType[*yamldoc.Error](err); {
		case errors.Is(err, io.EOF):
			return content
		case located:
			if !fault.Malformed && mayBeApplied() || looksBroken() {
				return Manifest
			}
		case err != nil:
			return expected
		case s.isObject(document.Root), expected == Manifest && isBrokenObject(document.Root):
			return Manifest
		}
	}
}

// startsAsManifest spares most manifests a second parsing, which would nearly double the time of a check.
func startsAsManifest(file io.ReaderAt) bool {
	var head [1 << 10]byte
	n, _ := file.ReadAt(head[1:], 0) // the decoder meets the same error
	head[0] = '\n'
	has := func(key string) bool { return bytes.Contains(head[:1+n], []byte("\n"+key+":")) }
	return has("apiVersion") && (has("spec") || has("data"))
}

func (s sorter) mentionsObject(text []byte) bool {
	if bytes.IndexByte(text, 0) >= 0 {
		return true // it is not UTF-8 text, so no search can rule that out
	}
	var first []byte
	for _, match := range s.keys.FindAllSubmatch(text, -1) {
		if first != nil && !bytes.EqualFold(first, match[1]) {
			return true
		}
		first = match[1]
	}
	return false
}

// isObject tells an object from a tool's settings, which often have an apiVersion and a kind too.
func (s sorter) isObject(root *yaml.Node) bool {
	o := &Object{Node: root}
	switch {
	case o.readType() != "":
		return false
	case o.Get("items") != nil, o.IsReview():
		return true
	case o.staysOutside():
		return false
	case target.Of(o.APIVersion, o.Kind).Builtin(), hasLike(root, "spec"):
		return true
	}
	if _, near := spelling.Nearest(o.Kind, s.kinds); near {
		return true
	}
	_, metadata := memberLike(root, "metadata")
	named := hasLike(metadata, "name") || hasLike(metadata, "generateName")
	return named && (o.APIVersion == "v1" || strings.Contains(o.APIVersion, ".")) // a custom group has a dot
}

// isBrokenObject reports whether what lacks an apiVersion or a kind was meant to be an object.
func isBrokenObject(node *yaml.Node) bool {
	if node.Kind == yaml.SequenceNode {
		return slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return (&Object{Node: item}).readType() == "" })
	}
	keys := 0
	for _, name := range [...]string{"apiVersion", "kind", "metadata", "spec"} {
		if hasLike(node, name) {
			keys++
		}
	}
	// Other tools' files may have only a kind or only a spec, as a chart's values and a GitLab component do.
	cutShort := len(node.Content) == 2 && hasLike(node, "apiVersion")
	return (&Object{Node: node}).readType() != "" && (keys > 1 || cutShort || keys == 1 && hasLike(node, "items"))
}

func hasLike(mapping *yaml.Node, name string) bool {
	key, _ := memberLike(mapping, name)
	return key != nil
}

// memberLike is [yamldoc.Member], for a name that may be misspelled.
func memberLike(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for pair := mapping.Content; len(pair) > 0; pair = pair[2:] {
		if _, slip := spelling.Slip(pair[0].Value, []string{name}); slip {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

func isChart(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "Chart.yaml"))
	return err == nil
}

func isChartTemplate(file string) bool {
	file, _ = filepath.Abs(file) // the chart may be above the folder that was named
	for below, folder := file, filepath.Dir(file); below != folder; below, folder = folder, filepath.Dir(folder) {
		if filepath.Base(below) == "templates" && isChart(folder) {
			return true
		}
	}
	return false
}
