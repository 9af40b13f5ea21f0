package server

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/policy"
)

// A Policy is the table in force, and those of other revisions that a change needs.
// Any goroutine may read it, but only one may load, hold, note, serve and keep.
type Policy struct {
	path    string
	loader  Loader
	serving atomic.Pointer[revision]
	refused atomic.Pointer[Refusal]

	mutex     sync.Mutex
	revisions map[string]*revision

	// seen is the latest reading of the files, and failure what came of the last that was acted on.
	seen    string
	failure error
}

// A revision is one version of the files, compiled.
type revision struct {
	name    string
	files   []policy.File
	table   *dispatch.Table
	failure error
	// release is set once the table can answer.
	release func()
	keptAt  time.Time
	// obstacle is what kept it from answering at triedAt, and checked says that it had passed its checks by then.
	obstacle error
	triedAt  time.Time
	checked  bool
}

// retryInterval spaces the tries of a revision that the cluster stands in the way of.
const retryInterval = 1500 * time.Millisecond

// A Check says why a table must not be loaded. It may be nil.
type Check func(*dispatch.Table) error

func (c Check) of(table *dispatch.Table) error {
	if c == nil {
		return nil
	}
	return c(table)
}

// A Refusal is a revision that was given, and is not loaded.
type Refusal struct {
	Revision string
	Cause    error
	// Table is nil unless the revision compiles.
	Table *dispatch.Table
}

// A Loader takes a policy from its files to a table that can answer.
type Loader struct {
	Read    func() ([]policy.File, error)
	Compile func([]policy.File) (*dispatch.Table, error)
	// Admit comes before each Prepare. It may be nil.
	Admit Check
	// Prepare waits until what the table reads is at hand. After a failure it is called again, since
	// the cause may be in the cluster. Start does not wait, and is for a server that is not ready yet.
	// Release is called when the table is out of use.
	Start, Prepare func(*dispatch.Table) (release func(), err error)
}

// NewPolicy has no table until one is loaded or served.
func NewPolicy(path string, loader Loader) *Policy {
	return &Policy{path: path, loader: loader, revisions: map[string]*revision{}}
}

// Path is where the files are. It is empty if they cannot change.
func (p *Policy) Path() string { return p.path }

// Table returns the table in force.
func (p *Policy) Table() *dispatch.Table { return p.inForce().table }

// Serving returns the revision in force.
func (p *Policy) Serving() string { return p.inForce().name }

func (p *Policy) inForce() *revision {
	if r := p.serving.Load(); r != nil {
		return r
	}
	return &revision{}
}

// Revision returns the table of a revision, or nil if it is not held.
func (p *Policy) Revision(name string) *dispatch.Table { return p.held(name).table }

// Files returns the files of a revision, or nil if it is not held.
func (p *Policy) Files(name string) []policy.File { return p.held(name).files }

func (p *Policy) held(name string) *revision {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if r := p.revisions[name]; r != nil && r.release != nil {
		return r
	}
	return &revision{}
}

// Hold makes a revision ready to answer, if it passes the check. It compiles the files only once.
// Unless it is to prepare, it does not wait for what the table reads.
func (p *Policy) Hold(name string, files []policy.File, check Check, prepare bool) error {
	r := p.revisions[name]
	if r == nil {
		r = &revision{name: name, files: files}
		r.table, r.failure = p.loader.Compile(files)
	}
	release, err := r.release, r.failure
	switch {
	case release != nil || err != nil:
	case prepare && time.Since(r.triedAt) < retryInterval:
		err = r.obstacle
	default:
		release, err = p.claim(r, check, prepare)
		r.obstacle, r.triedAt = err, time.Now()
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.revisions[name], r.release, r.keptAt = r, release, time.Now()
	return err
}

func (p *Policy) claim(r *revision, check Check, prepare bool) (release func(), err error) {
	if err = check.of(r.table); err == nil && prepare {
		err = p.loader.Admit.of(r.table)
	}
	// Preparing can take long. A refusal whose cause has been mended must not stand for that time.
	if refusal := p.Refused(); err == nil && !r.checked && refusal != nil && refusal.Revision == r.name {
		p.refused.Store(nil)
	}
	switch r.checked = err == nil; {
	case err != nil:
		return nil, err
	case prepare:
		return p.loader.Prepare(r.table)
	}
	return p.loader.Start(r.table)
}

// Note records what came of the revision that the server is given, and returns err.
func (p *Policy) Note(name string, err error) error {
	var refusal *Refusal
	if err != nil {
		refusal = &Refusal{Revision: name, Cause: err}
		if r := p.revisions[name]; r != nil {
			refusal.Table = r.table
		}
	}
	p.refused.Store(refusal)
	return err
}

// Refused returns nil unless the revision that was last noted is not loaded.
func (p *Policy) Refused() *Refusal { return p.refused.Load() }

// Serve puts a revision in force if it is held, and reports whether that is a change.
func (p *Policy) Serve(name string) (changed bool) {
	r := p.held(name)
	return r.table != nil && p.serving.Swap(r) != r
}

// Keep drops each revision that has been neither in force nor named for longer than grace.
func (p *Policy) Keep(grace time.Duration, names ...string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for name, r := range p.revisions {
		switch {
		case r == p.serving.Load() || slices.Contains(names, name):
			r.keptAt = time.Now()
		case time.Since(r.keptAt) >= grace:
			if delete(p.revisions, name); r.release != nil {
				r.release()
			}
		}
	}
}

// Load reads the files while there is no table, and puts them in force.
func (p *Policy) Load(check Check) error {
	files, err := p.loader.Read()
	if err == nil {
		p.seen = policy.RevisionOf(files)
		err = p.Hold(p.seen, files, check, false)
		p.Serve(p.seen)
	}
	return p.Note(p.seen, err)
}

// Reload acts on a change once two calls in a row have read the same. The first
// half of a file that is being written may well be a valid policy.
func (p *Policy) Reload(check Check) (changed bool, err error) {
	previous := p.seen
	files, err := p.loader.Read()
	if p.seen = policy.RevisionOf(files); err != nil {
		p.seen = err.Error()
	}
	if p.seen != previous {
		return false, p.failure
	}
	if p.failure = err; err == nil {
		p.failure = p.Hold(p.seen, files, check, true)
	}
	changed = p.Serve(p.seen)
	p.Keep(0, p.seen)
	return changed, p.Note(p.seen, p.failure)
}
