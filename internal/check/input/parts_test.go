package input_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/check/input"
)

func TestPartsHoldEverythingInOrder(t *testing.T) {
	const full = input.SectionsPerPart
	// Short sections come in runs of every length, between those that are parsed at once.
	for run := range 2*full + 2 {
		var stream strings.Builder
		var want []string
		add := func(format string) {
			want = append(want, fmt.Sprint("K", len(want)))
			fmt.Fprintf(&stream, format+"\n---\n", want[len(want)-1])
		}
		for _, between := range []string{"{apiVersion: v1, kind: %s}", "{apiVersion: v1, kind: %s, long: " + strings.Repeat("x", 20_000) + "}"} {
			add(between)
			for range run {
				add("apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: %s}")
			}
			stream.WriteString("[broken\n---\n")
			want = append(want, "problem")
		}

		parts := slices.Collect(input.Parts(input.Sources([]string{"-"}, strings.NewReader(stream.String()))))
		var got []string
		for _, part := range parts {
			before := len(got)
			for object, problem := range part {
				if problem != nil {
					got = append(got, "problem")
				} else {
					got = append(got, object.Kind)
				}
			}
			assert.LessOrEqual(t, len(got)-before, full)
		}
		assert.Equal(t, want, got, "runs of %d", run)
		assert.LessOrEqual(t, len(parts), 2*(run/full+2)+1, "runs of %d", run)
	}
}
