package parse

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/spelling"
)

// These bound the work on a requester's text, and how much longer it gets.
const (
	maxConversions = 8
	maxReplacement = 256
)

func cutConversion(text string) (c terms.Conversion, rest string, err error) {
	rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyz")
	c.Kind = terms.ConversionKind(text[:len(text)-len(rest)])
	known := []string{string(terms.AsList), string(terms.AsNumber), string(terms.AsValue), string(terms.Lower), string(terms.Replace)}
	switch {
	case startsQuoted(text):
		return c, "", errors.New("a reference has one fallback, which comes before its conversions")
	case !slices.Contains(known, string(c.Kind)):
		return c, "", fmt.Errorf("after | comes a fallback in quotes, or a conversion: %s", spelling.Hint(string(c.Kind), known))
	case c.Kind == terms.Replace:
		return cutReplacement(rest)
	}
	return c, rest, nil
}

func cutReplacement(rest string) (c terms.Conversion, _ string, err error) {
	var arguments [2]string
	for i := range arguments {
		// In double quotes, \b is a backspace.
		if arguments[i], rest, err = fieldpath.CutQuoted(afterSpace(rest)); err != nil || strings.Contains(arguments[i], "\b") {
			return c, "", errors.New(`replace takes "REGEX" "TEXT", and a backslash must be doubled unless the quotes are single, as in replace '\.' '-'`)
		}
		if strings.Contains(arguments[i], opening) {
			return c, "", errors.New("the arguments of replace are constants, so they hold no reference")
		}
	}
	c = terms.Conversion{Kind: terms.Replace, Text: arguments[1]}
	if c.Pattern, err = regexp.Compile(arguments[0]); err != nil {
		return c, "", fmt.Errorf("replace: %w (the syntax is RE2's)", err)
	}
	if len(c.Text) > maxReplacement {
		return c, "", fmt.Errorf("the text of replace can have %d bytes", maxReplacement)
	}
	// The library takes a group that the pattern lacks for empty text, and $1x for the group named 1x.
	for _, use := range regexp.MustCompile(`\$(?:\$|\{([\pL\p{Nd}_]+)\}|([\pL\p{Nd}_]+))`).FindAllStringSubmatch(c.Text, -1) {
		name := use[1] + use[2]
		if number, err := strconv.Atoi(name); name != "" && c.Pattern.SubexpIndex(name) < 0 && (err != nil || number > c.Pattern.NumSubexp()) {
			return c, "", fmt.Errorf("the pattern of replace has no group %s: write ${1} for a group that text follows, and $$ for a dollar sign", name)
		}
	}
	return c, rest, nil
}
