package lookup

import (
	"context"
	"errors"
	"strings"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// MostMemory is what the other objects that one rule holds at once may take, in bytes.
const MostMemory = 32 << 20

// Cost is the most memory that an object takes once every value in it has been read.
func Cost(object string) int {
	const perValue, small = 220, 256 << 10
	// This also counts what is within strings, but it is quicker.
	values := 1 + strings.Count(object, ",") + strings.Count(object, "{") + strings.Count(object, "[")
	if values*perValue > small {
		values = review.CountValues(object)
	}
	return len(object) + values*perValue
}

// Memory counts what a review holds of other objects. Their size is up to other users.
type Memory struct {
	Used int
	// Room, if set, waits until the review may hold this much, and reports whether it may.
	Room func(ctx context.Context, bytes int) bool
}

// Parse adds the object's cost to what is used. The caller takes it off when it lets go of the object.
func (m *Memory) Parse(ctx context.Context, object string) (parsed *patch.Document, cost int, err error) {
	switch cost = Cost(object); {
	case m.Used+cost > MostMemory:
		return nil, 0, errors.New("the objects that it finds take more than 32 MiB")
	case m.Room != nil && !m.Room(ctx, m.Used+cost):
		return nil, 0, errors.New("the memory for large look-ups is in use; try again")
	}
	m.Used += cost
	parsed, err = review.ParseStored(object)
	return parsed, cost, err
}
