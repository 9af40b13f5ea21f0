// Package input finds the Kubernetes objects in files, folders and standard
// input, one at a time, each with the place that it came from.
package input

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// StdinName stands for standard input in reports.
const StdinName = "<stdin>"

// Source is one stream of documents.
type Source struct {
	// Name is the path as the user would type it, or StdinName.
	Name string
	// Open starts reading. Unless the Source is a regular file or has been
	// through [Spool], it works only once.
	Open func() (io.ReadCloser, error)
	// Content says why a file of a folder is passed over, if it is.
	Content Content

	once, stdin, found bool
}

// File returns the Source for a regular file.
func File(path string) Source {
	return Source{Name: path, Open: func() (io.ReadCloser, error) { return os.Open(path) }}
}

// Found returns the Source for a file that was found in a folder, and so may be no manifest at all.
func Found(path string) Source {
	source := File(path)
	source.found = true
	return source
}

// NameStdin makes reports call standard input by a path.
func NameStdin(sources []Source, path string) {
	for i := range sources {
		if sources[i].stdin {
			sources[i].Name = path
		}
	}
}

// Sources lists what the paths name: "-" is stdin, and a folder is the
// manifests in and below it. A path that cannot be read yields a Source that
// fails to open, so that it is reported in its turn and the others are read.
func Sources(paths []string, stdin io.Reader, ignored ...Glob) []Source {
	var sources []Source
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == "-":
			open := func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }
			sources = append(sources, Source{Name: StdinName, Open: open, once: true, stdin: true})
		case Ignores(ignored, path):
		case err == nil && info.IsDir():
			sources = append(sources, inFolder(path, ignored)...)
		default:
			source := File(path)
			source.once = err == nil && !info.Mode().IsRegular()
			sources = append(sources, source)
		}
	}
	if len(sources) == 0 && len(paths) > 0 {
		return []Source{failed(paths[0], errors.New("--ignore leaves nothing to read"))}
	}
	return sources
}

func failed(name string, err error) Source {
	return Source{Name: name, Open: func() (io.ReadCloser, error) { return nil, err }}
}

// Extensions are those of the files that hold objects.
func Extensions() []string { return []string{".yaml", ".yml", ".json"} }

func hasExtension(path string) bool {
	return slices.Contains(Extensions(), strings.ToLower(filepath.Ext(path)))
}

// IsManifest reports whether a file's name says that it holds objects.
func IsManifest(path string) bool {
	return hasExtension(path) && !strings.EqualFold(filepath.Base(path), "kustomization"+filepath.Ext(path))
}

// Spool makes every source readable twice, by copying pipes to temporary files
// that only this user can read. Call release when done with the sources.
func Spool(sources []Source) (spooled []Source, release func()) {
	var files []*os.File
	spooled = slices.Clone(sources)
	for i, source := range sources {
		if !source.once {
			continue
		}
		file, err := os.CreateTemp("", "manifests-")
		if err != nil {
			spooled[i] = inMemory(source) // as in a container with a read-only file system
			continue
		}
		// Where an open file can be removed, even a killed run leaves no copy.
		_ = os.Remove(file.Name())
		files = append(files, file)
		spooled[i] = copyTo(file, source)
	}
	return spooled, func() {
		for _, file := range files {
			_ = file.Close()
			_ = os.Remove(file.Name())
		}
	}
}

func inMemory(source Source) Source {
	stream, err := source.Open()
	if err != nil {
		return failed(source.Name, err)
	}
	defer stream.Close()
	data, err := io.ReadAll(stream)
	if err != nil {
		return failed(source.Name, err)
	}
	return Source{Name: source.Name, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

func copyTo(file *os.File, source Source) Source {
	reader, err := source.Open()
	if err != nil {
		return failed(source.Name, err)
	}
	defer reader.Close()
	size, err := io.Copy(file, reader)
	if err != nil {
		return failed(source.Name, err)
	}
	source.once = false
	source.Open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, size)), nil }
	return source
}
