package report

import (
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unicode"
)

// IsTerminal reports whether w is a terminal that understands escape codes.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	// The old Windows console prints the codes; Windows Terminal announces itself.
	if runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// Palette colours text, or leaves it plain.
type Palette struct{ Enabled bool }

// PaletteFor colours on a terminal, unless NO_COLOR is set.
func PaletteFor(w io.Writer) Palette {
	return Palette{Enabled: IsTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// Colour is an ANSI graphic rendition.
type Colour string

// The colours.
const (
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Paint returns one line of text, made printable, in a colour.
func (p Palette) Paint(colour Colour, text string) string {
	if !p.Enabled || colour == "" {
		return Printable(text)
	}
	return "\x1b[" + string(colour) + "m" + Printable(text) + "\x1b[0m"
}

// Diff indents and colours what package textdiff wrote.
func (p Palette) Diff(indent, diff string) string {
	var out strings.Builder
	for line := range strings.Lines(diff) {
		colour := Faint
		switch line[0] {
		case '+':
			colour = Green
		case '-':
			colour = Red
		}
		out.WriteString(indent + p.Paint(colour, strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

// Printable escapes whatever could move a terminal's cursor or forge a line.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Count is like "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
