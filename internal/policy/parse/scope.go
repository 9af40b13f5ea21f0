package parse

// A scope is what depends on the place where a condition, a path or a value stands. The zero value is the top of a rule.
type scope struct {
	// items are the names that some and every have given, the innermost last.
	items []string
	// selects says that conditions are in a where, and inOther that it is a look-up's.
	selects, inOther bool
	// nesting counts the conditions around this place, and depth the references.
	nesting, depth int
	// many lets a reference lead to many values.
	many bool
}

func (s scope) withMany(many bool) scope {
	s.many = many
	return s
}
