package cache

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/kube/lookup"
)

// CheckRights asks for the rights that the needs take. It comes before any list,
// so a policy that is tried again and again costs the API server little.
func (c *Cache) CheckRights(ctx context.Context, needs []lookup.Need) error {
	if err := c.connect(needs); err != nil {
		return err
	}
	var missing []lookup.Right
	for _, right := range lookup.Rights(needs) {
		for _, verb := range right.Verbs() {
			allowed, err := c.api.May(ctx, kubeapi.Access{Verb: verb, Group: right.Group, Resource: right.Resource, Namespace: right.Namespace, Name: right.Name})
			if kubeapi.IsForbidden(err) {
				return nil // this cluster does not tell, so the lists will
			} else if err != nil {
				return health.NoAnswer(fmt.Errorf("cannot ask for the right to read %s: %w", right.Resource, err))
			}
			if !allowed {
				missing = append(missing, right)
				break
			}
		}
	}
	if len(missing) > 0 {
		return missingRights("the ServiceAccount may not read what the policy looks up", missing...)
	}
	return nil
}

func missingRights(message string, rights ...lookup.Right) health.Fault {
	var steps []string
	for _, right := range rights {
		role := "the ServiceAccount's ClusterRole"
		if right.Namespace != "" {
			role = "a Role of the ServiceAccount in the namespace " + right.Namespace
		}
		steps = append(steps, "add this rule to "+role+": "+right.Rule())
	}
	return health.Fault{
		Reason: health.MissingRight, Message: message,
		Remedy: health.RemedyForRights + ", or " + strings.Join(steps, ", and "),
	}
}

// right is what the store needs, by the plural and scope that the cluster gave the kind.
func (s *store) right(resource kubeapi.Resource) lookup.Right {
	right := lookup.Right{Group: s.group, Resource: resource.Plural, Name: s.name}
	if resource.Namespaced {
		right.Namespace = s.namespace
	}
	right.ByName = slices.ContainsFunc(s.needs, func(n lookup.Need) bool { return n.ByName })
	return right
}
