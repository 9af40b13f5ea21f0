package input

import (
	"iter"
	"slices"
)

// A Part is a few objects and problems, which may be still to parse. It can be read once, on any goroutine.
type Part = iter.Seq2[*Object, *Problem]

// SectionsPerPart is how many short sections of YAML are parsed together. Parsing some and
// then judging them is faster than taking turns, since the code stays in the processor's cache.
const SectionsPerPart = 8

// Parts is Objects, for a caller that parses in parallel.
func Parts(sources []Source, kinds ...string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		var sections []Part
		flush := func() bool {
			full := sections
			sections = nil
			return len(full) == 0 || yield(together(full))
		}
		postponed := func(section Part) bool {
			sections = append(sections, section)
			return len(sections) < SectionsPerPart || flush()
		}
		parsed := func(object *Object, problem *Problem) bool {
			return flush() && yield(func(yield func(*Object, *Problem) bool) { yield(object, problem) })
		}
		sources := slices.DeleteFunc(slices.Clone(sources), func(s Source) bool { return s.Content != Manifest })
		for _, source := range sources {
			if !(reader{source, kinds, parsed, postponed}).read(len(sources) == 1) {
				return
			}
		}
		flush()
	}
}

// together parses all the sections before it yields anything.
func together(sections []Part) Part {
	return func(yield func(*Object, *Problem) bool) {
		type found struct {
			object  *Object
			problem *Problem
		}
		all := make([]found, 0, len(sections))
		for _, section := range sections {
			for object, problem := range section {
				all = append(all, found{object, problem})
			}
		}
		for _, f := range all {
			if !yield(f.object, f.problem) {
				return
			}
		}
	}
}
