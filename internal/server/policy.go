package server

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/policy"
)

// A Policy is the table in force, and the means to replace it when its files change.
type Policy struct {
	path    string
	compile func([]policy.File) (*dispatch.Table, error)
	table   atomic.Pointer[dispatch.Table]

	// seen is the latest reading, and tried the last that was acted on, with failure as its result.
	seen, tried reading
	failure     error
}

type reading struct {
	files []policy.File
	err   error
}

func (r reading) equal(other reading) bool {
	if r.err != nil || other.err != nil {
		return r.err != nil && other.err != nil && r.err.Error() == other.err.Error()
	}
	return slices.EqualFunc(r.files, other.files, func(a, b policy.File) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) })
}

// NewPolicy starts with table, which was compiled from the files at path.
func NewPolicy(path string, files []policy.File, table *dispatch.Table, compile func([]policy.File) (*dispatch.Table, error)) *Policy {
	p := &Policy{path: path, compile: compile, seen: reading{files: files}, tried: reading{files: files}}
	p.table.Store(table)
	return p
}

// Table returns the last good table.
func (p *Policy) Table() *dispatch.Table { return p.table.Load() }

// Reload acts on a change once two calls in a row have read the same. The first
// half of a file that is being written may well be a valid policy.
func (p *Policy) Reload() (changed bool, err error) {
	previous := p.seen
	p.seen.files, p.seen.err = policy.Read(p.path)
	if p.seen.equal(p.tried) || !p.seen.equal(previous) {
		return false, p.failure
	}
	if p.tried, p.failure = p.seen, p.seen.err; p.failure != nil {
		return false, p.failure
	}
	var table *dispatch.Table
	if table, p.failure = p.compile(p.seen.files); p.failure != nil {
		return false, p.failure
	}
	p.table.Store(table)
	return true, nil
}
