package inspect

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/engine/dispatch"
)

// WriteJSON writes the status as one object.
func (s *Status) WriteJSON(w io.Writer) error {
	text, err := json.Marshal(s, jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n", text)
	}
	return err
}

// WriteText writes a line for each part, and then the faults.
func (s *Status) WriteText(w io.Writer) error {
	var text strings.Builder
	part := func(name string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(&text, "%-14s%s\n", name, dispatch.Printable(line))
			name = ""
		}
	}
	part("Install", s.Install)
	part("Replicas", s.replicaLines()...)
	part("Policy", s.policyLines()...)
	part("Entries", s.entryLines()...)
	watchdog := "the API server reaches a replica"
	if !s.Reached {
		watchdog = "the API server reaches no replica"
	}
	part("Watchdog", watchdog)
	part("Certificates", "serving: "+until(s.Certificates.Serving), "CA: "+until(s.Certificates.CA))

	for _, f := range s.Faults {
		fmt.Fprintf(&text, "\n%s\n", dispatch.Printable(string(f.Reason)))
		for line := range strings.Lines(f.Message + "\nRemedy: " + f.Remedy) {
			fmt.Fprintf(&text, "  %s\n", dispatch.Printable(line))
		}
	}
	if s.Healthy {
		text.WriteString("\nAll is well.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (s *Status) replicaLines() []string {
	lines := []string{fmt.Sprint(s.Replicas.Wanted, " wanted")}
	if s.Replicas.Holder != "" {
		lines[0] += "; " + s.Replicas.Holder + " holds the Lease"
	}
	for _, p := range s.Replicas.Pods {
		lines = append(lines, p.Name+": "+p.State)
	}
	return lines
}

func (s *Status) policyLines() []string {
	lines := []string{"in force: " + cmp.Or(s.Policy.InForce, "none that a replica reports")}
	if s.Policy.NotLoaded != "" {
		lines = append(lines, "not loaded: "+s.Policy.NotLoaded)
	}
	return lines
}

func (s *Status) entryLines() (lines []string) {
	for _, e := range s.Entries {
		lines = append(lines, fmt.Sprintf("%s %s (%s)", e.Phase, e.Name, e.FailurePolicy))
	}
	if lines == nil {
		return []string{"none"}
	}
	return lines
}

func until(end time.Time) string {
	if end.IsZero() {
		return "not known"
	}
	return "until " + end.UTC().Format(time.DateOnly)
}
