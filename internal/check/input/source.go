// Package input finds the Kubernetes objects in files, folders and standard
// input, one at a time, each with the place that it came from.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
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

	once bool
}

// File returns the Source for a regular file.
func File(path string) Source {
	return Source{Name: path, Open: func() (io.ReadCloser, error) { return os.Open(path) }}
}

// Sources lists what the paths name: "-" is stdin, and a folder is the
// manifests in and below it. A path that cannot be read yields a Source that
// fails to open, so that it is reported in its turn and the others are read.
func Sources(paths []string, stdin io.Reader) []Source {
	var sources []Source
	for _, path := range paths {
		if path == "-" {
			open := func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }
			sources = append(sources, Source{Name: StdinName, Open: open, once: true})
			continue
		}
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() {
			source := File(path)
			source.once = err == nil && !info.Mode().IsRegular()
			sources = append(sources, source)
			continue
		}
		before := len(sources)
		Walk(path, func(file string, err error) {
			if err != nil {
				sources = append(sources, failed(file, err))
			} else if IsManifest(file) {
				sources = append(sources, File(file))
			}
		})
		if len(sources) == before {
			sources = append(sources, failed(path, errors.New("the folder has no .yaml, .yml or .json file")))
		}
	}
	return sources
}

func failed(name string, err error) Source {
	return Source{Name: name, Open: func() (io.ReadCloser, error) { return nil, err }}
}

// Walk visits the files in and below a folder in name order, and each folder
// that cannot be read. It leaves out whatever is hidden, such as .git, and
// follows symbolic links, but not in a circle.
func Walk(folder string, visit func(path string, err error)) { walk(folder, nil, visit) }

func walk(folder string, ancestors []fs.FileInfo, visit func(path string, err error)) {
	info, err := os.Stat(folder)
	if err == nil && slices.ContainsFunc(ancestors, func(above fs.FileInfo) bool { return os.SameFile(above, info) }) {
		return
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		visit(folder, err)
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch target, err := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), "."):
		case err == nil && target.IsDir():
			walk(path, append(ancestors, info), visit)
		default:
			visit(path, nil)
		}
	}
}

// Extensions are those of the files that hold objects.
func Extensions() []string { return []string{".yaml", ".yml", ".json"} }

// IsManifest reports whether a file found in a folder is taken to hold objects.
func IsManifest(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	extension := filepath.Ext(name)
	return slices.Contains(Extensions(), extension) && name != "kustomization"+extension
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
			spooled[i] = failed(source.Name, fmt.Errorf("it must be read twice, to find Namespaces, but no copy can be kept: %v", err)) //nolint:errorlint // the path in err is not the source's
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
	return Source{Name: source.Name, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(file, 0, size)), nil
	}}
}
