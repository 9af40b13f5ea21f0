package target

import (
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
)

// Templates are the paths of a custom kind's pod templates. A step is a member, every item, or the members that match.
type Templates []fieldpath.Path

// Equal takes nil for none.
func (t *Templates) Equal(other *Templates) bool {
	return t == other || t != nil && other != nil && t.String() == other.String()
}

// String writes them as the YAML of a policy's workloads.
func (t *Templates) String() string {
	texts := make([]string, len(*t))
	for i, path := range *t {
		if texts[i] = path.String(); strings.Contains(texts[i], "[") {
			texts[i] = "'" + strings.ReplaceAll(texts[i], "'", "''") + "'"
		}
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "[" + strings.Join(texts, ", ") + "]"
}
