package evaluate

import (
	"iter"
	"strings"
)

// itemsIn splits text at commas and line ends. People also write a list as JSON or YAML has it,
// so it takes off one outer [ ], a leading dash and a pair of quotes. A YAML reader would
// change items such as 1.10 and *.example.com.
func itemsIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(withoutBrackets(strings.TrimSpace(text))) {
			for line = strings.TrimPrefix(strings.TrimSpace(line), "- "); line != ""; {
				item, rest, quoted := cutQuoted(line)
				if !quoted {
					item, rest, _ = strings.Cut(line, ",")
					item = strings.TrimSpace(item)
				}
				if line = strings.TrimSpace(rest); (quoted || item != "") && !yield(item) {
					return
				}
			}
		}
	}
}

// withoutBrackets leaves text such as [::1]:80, [::2] as it is.
func withoutBrackets(text string) string {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '[':
			depth++
		case ']':
			depth--
		}
		if depth == 0 && i > 0 && i == len(text)-1 {
			return text[1:i]
		}
		if depth <= 0 {
			break
		}
	}
	return text
}

// cutQuoted takes an item in quotes off the start of a line, with the comma after it.
func cutQuoted(line string) (item, rest string, ok bool) {
	if line = strings.TrimSpace(line); line[0] != '"' && line[0] != '\'' {
		return "", "", false
	}
	item, rest, closed := strings.Cut(line[1:], line[:1])
	rest, separated := strings.CutPrefix(strings.TrimSpace(rest), ",")
	return item, rest, closed && (separated || rest == "")
}
