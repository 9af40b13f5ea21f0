package handlers

import "context"

type risksKey struct{}

// WithRisks returns a context in which note is told of each edit that passed only because
// the object has no field that the handler's type lacks.
func WithRisks(ctx context.Context, note func(risk string)) context.Context {
	return context.WithValue(ctx, risksKey{}, note)
}

// Risks returns the function that [WithRisks] was given, or nil.
func Risks(ctx context.Context) func(risk string) {
	note, _ := ctx.Value(risksKey{}).(func(string))
	return note
}
