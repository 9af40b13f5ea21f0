package known

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/kube/access"
	"github.com/usher/usher/internal/kube/wellknown"
)

// authorizer allows what the roles in the files allow, or else what the cluster does.
type authorizer struct {
	inFiles access.Roles
	cluster access.Authorizer
	// auditing says that a request by nobody stands for a stored object.
	auditing bool

	mutex           sync.Mutex
	notes, failures map[string]bool
}

func (a *authorizer) Allows(ctx context.Context, q access.Question) (bool, error) {
	if a.auditing && isAboutNobody(q) {
		a.note(a.notes, "handlers asked what an object's author may do; a stored object has none, so the answer was yes")
		return true, nil
	}
	allowed, err := a.inFiles.Allows(ctx, q)
	switch {
	case allowed:
	case a.cluster != nil:
		allowed, err = a.cluster.Allows(ctx, q)
	case len(a.inFiles) == 0:
		a.note(a.notes, "handlers asked what a user may do, and the input has no roles or bindings, which --objects can give")
	}
	if err != nil {
		a.note(a.failures, err.Error())
	}
	return allowed, err
}

// isAboutNobody tells the requester of a stored object from a group that a handler has named.
func isAboutNobody(q access.Question) bool {
	return q.User == "" && slices.Equal(q.Groups, []string{wellknown.AuthenticatedGroup})
}

func (a *authorizer) note(set map[string]bool, text string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	set[text] = true
}

func (a *authorizer) sorted(set map[string]bool) []string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.Sorted(maps.Keys(set))
}

func (a *authorizer) problems() (problems []*input.Problem) {
	source := "--objects"
	if a.cluster != nil {
		source = report.ClusterName
	}
	for _, failure := range a.sorted(a.failures) {
		problems = append(problems, &input.Problem{File: source, Message: "some objects cannot be judged, since handlers ask what a user may do: " + failure})
	}
	return problems
}
