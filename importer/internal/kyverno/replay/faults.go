package replay

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/usher/usher/importer/internal/report"
)

// missing returns the first of these files that does not exist.
func (s *Suite) missing(names ...string) string {
	for _, name := range names {
		if _, err := os.Stat(s.path(name)); errors.Is(err, fs.ErrNotExist) {
			return name
		}
	}
	return ""
}

// lacking gives the results of an expectation that lacks a file, and nil if it has them all.
func (s *Suite) lacking(e expectation) (results []report.Test) {
	file, names := cmp.Or(s.lacks, s.missing(e.PatchedResource, e.PatchedResources)), e.names()
	if file == "" {
		return nil
	}
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		result := s.result(e, name)
		result.Fault("the test names a file that does not exist", file)
		results = append(results, result)
	}
	return results
}
