package source

import "fmt"

// Remedies that many reasons share.
const (
	Keep = "keep these with the old engine, or write them as Go functions (docs/go.md)"
	Hand = "write these by hand (docs/policy.md), or keep them with the old engine"
	Mend = "correct the source, and import it again"
	Stay = "keep these with the old engine"
)

// Reasons that several kinds of policy share. Their remedy is Stay.
const (
	Generates     = "Usher does not generate objects"
	Verifies      = "Usher does not verify signatures"
	ChangesStored = "Usher does not change objects that are stored"
)

// A Refusal says why a rule is left out.
type Refusal struct {
	// Reason is the same for every rule that is left out for one cause, since the report groups by it.
	Reason string
	// Remedy says what to do about such rules.
	Remedy string
	// Detail is what is particular to this one, such as a key or an expression.
	Detail string
	File   string
	Line   int
}

// Because returns a refusal that has no place yet.
func Because(reason, remedy string) *Refusal { return &Refusal{Reason: reason, Remedy: remedy} }

// About returns the refusal with a detail.
func (r Refusal) About(format string, args ...any) *Refusal {
	r.Detail = fmt.Sprintf(format, args...)
	return &r
}

func (r *Refusal) Error() string {
	if r.Detail == "" {
		return r.Reason
	}
	return r.Reason + ": " + r.Detail
}

// Invalid is the refusal of what the old engine would not take either, or would read in a way that nobody meant.
func Invalid(format string, args ...any) *Refusal {
	return Because("a value is missing or has the wrong form", Mend).About(format, args...)
}
