package dispatch

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Others returns the other objects for the running route, which has this action. It is nil if there is no cluster.
func (c *Call) Others(action Action) lookup.Source {
	if c.Cluster == nil {
		return nil
	}
	return others{c.Cluster, c, action}
}

// others keeps one namespace's flood of objects from failing the writes of the rest.
type others struct {
	lookup.Source
	call   *Call
	action Action
}

func (o others) List(ctx context.Context, query lookup.Query) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for object, err := range o.Source.List(ctx, query) {
			if gap, ok := errors.AsType[lookup.Incomplete](err); ok {
				if err = o.doWithout(gap, query); err == nil {
					continue
				}
			}
			if !yield(object, err) {
				return
			}
		}
	}
}

// doWithout returns an error for a request that cannot be judged without what the list lacks.
func (o others) doWithout(gap lookup.Incomplete, query lookup.Query) error {
	c := o.call
	switch own := gap.Lacks(c.Namespace); {
	case own && query.Kind.Is(c.Kind.Group, c.Kind.Kind) && c.shrinks():
	case own && c.Namespace != "":
		return fmt.Errorf("this namespace has more %s objects than fit in the server's cache: delete some, or make them smaller", gap.Kind)
	case query.Namespace != "" || gap.Lacks(""):
		return gap
	}
	warning := Finding{
		Webhook: c.running.webhook.Name, Rule: c.running.route.Name, Action: max(o.action, Warn),
		Message: "judged without the " + gap.Kind + " objects of namespaces that have more than fit in the server's cache",
	}
	if found := c.result.Findings; c.Auditing == nil && (len(found) == 0 || found[len(found)-1] != warning) {
		c.Report(warning)
	}
	return nil
}

// shrinks reports whether the request deletes its object, or makes it smaller.
func (c *Call) shrinks() bool {
	if c.shrinking == nil {
		size := func(object *patch.Document) int {
			return len(object.JSON()) - len(object.Get("metadata", "managedFields").JSON())
		}
		c.shrinking = new(c.Operation == target.Delete || c.Operation == target.Update && size(c.life.sent) < size(c.OldObject))
	}
	return *c.shrinking
}
