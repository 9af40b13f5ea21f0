package evaluate

import (
	"strconv"
	"strings"

	"github.com/usher/usher/internal/text/patch"
)

// uses has, for each $(NAME) in a container's variables, the first variable that has it.
// A variable is expanded only from those before it.
type uses map[string]*patch.Document

// note takes a variable that is in its list.
func (u uses) note(variable *patch.Document) {
	for part := range strings.SplitAfterSeq(variable.Get("value").Text(), ")") {
		before, closed := strings.CutSuffix(part, ")")
		start := strings.LastIndex(before, "$(")
		if !closed || start < 0 {
			continue
		}
		if name := before[start+2:]; u[name] == nil || positionOf(variable) < positionOf(u[name]) {
			u[name] = variable
		}
	}
}

// placeFor returns the position of a new variable's first use, if that is before the position given.
func (u uses) placeFor(variable *patch.Document, position int) int {
	if user := u[variable.Get("name").Text()]; user != nil {
		return min(position, positionOf(user))
	}
	return position
}

func positionOf(item *patch.Document) int {
	position, _ := strconv.Atoi(item.Name()) // an item's name is its index
	return position
}
