package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/kube/target"
)

// Audit is an install's timed audit. The zero value is none.
type Audit struct {
	Interval time.Duration
	// Kinds are those that it lists.
	Kinds []target.Target
}

func (a Audit) validate(certs Certs) error {
	if a.Interval != 0 && certs == Static {
		return errors.New("a timed audit is run by the holder of the Lease, which --certs static does not have; run the command audit from a CronJob instead")
	}
	return nil
}

// rules returns the items of a ClusterRole's rules, one for each group.
func (a Audit) rules() string {
	resources := map[string][]string{}
	for _, kind := range a.Kinds {
		resources[kind.Group] = append(resources[kind.Group], scalar(kind.Resource))
	}
	var rules strings.Builder
	for _, group := range slices.Sorted(maps.Keys(resources)) {
		names := slices.Compact(slices.Sorted(slices.Values(resources[group])))
		fmt.Fprintf(&rules, "  - {apiGroups: [%q], resources: [%s], verbs: [list]}\n", group, strings.Join(names, ", "))
	}
	return rules.String()
}
