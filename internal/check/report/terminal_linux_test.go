package report

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestColourIsOnlyForTerminalsThatWantIt(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_WRONLY, 0)
	require.NoError(t, err)
	defer terminal.Close()
	reader, pipe, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer pipe.Close()

	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assert.Equal(t, "\x1b[31mno\x1b[0m", PaletteFor(terminal).Paint(Red, "no"))
	assert.Equal(t, "no", PaletteFor(pipe).Paint(Red, "no"))
	t.Setenv("NO_COLOR", "1")
	assert.Equal(t, "no", PaletteFor(terminal).Paint(Red, "no"))
}
