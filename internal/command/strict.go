package command

import (
	"flag"
	"fmt"
	"io"

	"github.com/usher/usher/internal/check/report"
)

// strictFlag is --strict, for the commands that load a policy once. The server has none:
// a warning, such as one that a later version adds, must not keep a replica from starting.
func strictFlag(flags *flag.FlagSet) *bool {
	return flags.Bool("strict", false, "treat a warning about the policy as an error, with exit code 2")
}

// heedWarnings prints the policy's warnings. With strict, they are bad input.
func (l *loaded) heedWarnings(w io.Writer, strict bool) error {
	for _, warning := range l.warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	if strict && l.mistakes > 0 {
		return badInput(fmt.Errorf("the policy has %s, and --strict allows none; to keep one, list its ID under accept in the rule or the policy", report.Count(l.mistakes, "warning")))
	}
	return nil
}
