package check_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/command"
)

func TestTheManualsTranscriptsAreReal(t *testing.T) {
	var manual []byte
	for _, page := range []string{"check.md", "check/cluster.md", "audit.md"} {
		text, err := os.ReadFile(filepath.Join("../../docs", page))
		require.NoError(t, err)
		manual = append(manual, text...)
	}
	transcripts := regexp.MustCompile("(?s)```console\n\\$ cd (\\S+)\n\\$ usher ([^\n]+)\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	require.Len(t, transcripts, 4)
	for _, transcript := range transcripts {
		t.Run(filepath.Base(transcript[1]), func(t *testing.T) {
			t.Chdir(filepath.Join("../..", transcript[1]))
			var out strings.Builder
			command.Run(t.Context(), command.Program{Name: "usher", Namespace: "usher-system"},
				strings.Fields(transcript[2]), command.Streams{Out: &out, Err: &out})
			for _, excerpt := range regexp.MustCompile(`(?m)^\.\.\.\n`).Split(transcript[3], -1) {
				assert.Contains(t, out.String(), excerpt)
			}
		})
	}
}
