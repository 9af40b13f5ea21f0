// Package arena lets JSON documents take turns to use the same memory. Without that, the garbage
// collector adds half to the CPU of a review.
package arena

import (
	"flag"
	"sync"
)

// An Arena is given to patch.ParseIn. Its documents, and every clone of them, are for one goroutine
// at a time, and must not be used after Reset. The strings and bytes that they have returned stay valid,
// and so do the copies that were written into other documents. The zero Arena is ready to use.
type Arena struct {
	// Checked makes a use after Reset panic. It uses no memory twice, so it saves nothing.
	Checked bool
	// Memory is package patch's, which alone knows what a document is made of.
	Memory interface{ Reset() }
}

// Reset ends the life of the arena's documents, and makes room for the next.
func (a *Arena) Reset() {
	if a.Memory != nil {
		a.Memory.Reset()
	}
}

// A Pool has the arenas that are not in use. In tests they are checked. The zero Pool is ready to use.
type Pool struct{ idle sync.Pool }

// Get returns an empty arena.
func (p *Pool) Get() *Arena {
	if a, ok := p.idle.Get().(*Arena); ok {
		return a
	}
	return &Arena{Checked: inTest()}
}

// Put resets an arena, and keeps it for the next use.
func (p *Pool) Put(a *Arena) {
	a.Reset()
	p.idle.Put(a)
}

// inTest is false for benchmarks, which must measure what a server does.
func inTest() bool {
	benchmarks := flag.Lookup("test.bench")
	return benchmarks != nil && benchmarks.Value.String() == ""
}
