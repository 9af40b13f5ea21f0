package target

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/usher/usher/internal/text/spelling"
)

// Operations is a set of admission operations. A request has exactly one.
type Operations uint8

// The operations, in the order of their names.
const (
	Create Operations = 1 << iota
	Update
	Delete
	Connect
)

func operationNames() [4]string { return [...]string{"CREATE", "UPDATE", "DELETE", "CONNECT"} }

// ParseOperation reads one operation's name.
func ParseOperation(name string) (Operations, error) {
	names := operationNames()
	for i, known := range names {
		if name == known {
			return 1 << i, nil
		}
	}
	return 0, fmt.Errorf("unknown operation %q: %s", name, spelling.Hint(name, names[:]))
}

// Has reports whether the two sets share an operation.
func (o Operations) Has(other Operations) bool { return o&other != 0 }

// Names lists the operations in the set.
func (o Operations) Names() []string {
	var names []string
	for i, name := range operationNames() {
		if o.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

// String joins the names with commas.
func (o Operations) String() string {
	if bits.OnesCount8(uint8(o)) == 1 && o <= Connect {
		return operationNames()[bits.TrailingZeros8(uint8(o))]
	}
	return strings.Join(o.Names(), ",")
}
