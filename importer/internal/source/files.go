package source

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check/input"
)

// maxFileBytes is far above a cluster's policies. A parsed file takes some 50 times its size.
const maxFileBytes = 16 << 20

// Files is what some paths hold.
type Files struct {
	Objects []*Object
	// Problems are the files and documents that cannot be read. The others still are.
	Problems []*input.Problem
	// Charts are the templates of Helm charts, which were passed over.
	Charts []string
}

// ReadFiles reads files, folders and "-", and takes Lists apart. Within a folder it passes over what is
// hidden, as the tests beside a policy are, and what holds no Kubernetes object. No file is read twice.
func ReadFiles(paths []string, stdin io.Reader, ignored ...input.Glob) (files Files) {
	seen := map[string]bool{}
	var hidden []input.Source
	for _, path := range paths {
		for _, source := range input.Sources([]string{path}, stdin, ignored...) {
			name := filepath.Clean(source.Name)
			if isHidden(path, name) {
				hidden = append(hidden, source)
				continue
			}
			if seen[name] {
				continue
			}
			switch seen[name] = true; source.Content {
			case input.ChartTemplate:
				files.Charts = append(files.Charts, source.Name)
			case input.Manifest:
				files.add(bounded(source))
			}
		}
	}
	for _, o := range files.Objects {
		o.hidden = hidden
	}
	return files
}

// Beside reads the objects in the hidden folders beside the object's file, where its tests are. It passes over what cannot be read.
func (o *Object) Beside() []*Object {
	var files Files
	for _, source := range o.hidden {
		below, err := filepath.Rel(filepath.Dir(o.File), source.Name)
		if folder, _, _ := strings.Cut(below, string(filepath.Separator)); err == nil && isHidden(".", folder) && source.Content == input.Manifest {
			files.add(bounded(source))
		}
	}
	return files.Objects
}

func (f *Files) add(source input.Source) {
	for object, problem := range input.Objects([]input.Source{source}) {
		if problem != nil {
			f.Problems = append(f.Problems, problem)
		} else {
			f.Objects = append(f.Objects, objectOf(object))
		}
	}
}

func isHidden(folder, file string) bool {
	below, err := filepath.Rel(folder, file)
	return err == nil && slices.ContainsFunc(strings.Split(below, string(filepath.Separator)), func(name string) bool {
		return strings.HasPrefix(name, ".") && name != "." && name != ".."
	})
}

func bounded(source input.Source) input.Source {
	open := source.Open
	source.Open = func() (io.ReadCloser, error) {
		stream, err := open()
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		text, err := io.ReadAll(io.LimitReader(stream, maxFileBytes+1))
		if len(text) > maxFileBytes {
			return nil, errors.New("it is longer than 16 MiB: split it")
		}
		return io.NopCloser(bytes.NewReader(text)), err
	}
	return source
}
