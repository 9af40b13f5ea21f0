package dispatch

import (
	"sync"
	"time"
)

// AuditFacts are what an audit of stored objects must know of a route, besides its targets.
type AuditFacts struct {
	// Obstacle says why no stored object can answer to the route, if none can.
	Obstacle   string
	Exceptions []Exception
	// Injects, if set, reports whether the route adds an item with this name, or a mount with this
	// path, to a list such as volumes or env. The lists of containers count as one, since they share their names.
	Injects func(list, id string) bool
}

// An Exception is the same value in every route that it was written for.
type Exception struct {
	// At is its file and line.
	At, Reason string
	// End is when its last day is over, or zero.
	End time.Time
	// OfRequests says that it depends on something that a stored object does not show.
	OfRequests bool
}

// Exemptions are the exceptions that have been seen to spare an object something.
// Goroutines can share them.
type Exemptions struct{ seen sync.Map }

// Add notes an exception.
func (e *Exemptions) Add(exception Exception) { e.seen.Store(exception, true) }

// Has reports whether an exception has been noted.
func (e *Exemptions) Has(exception Exception) bool {
	_, seen := e.seen.Load(exception)
	return seen
}
