package known

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A Want is a kind to be read from a cluster. Namespace and Name narrow it.
type Want struct {
	Kind            target.Target
	Namespace, Name string
}

func (w Want) String() string {
	if w.Namespace == "" && w.Name == "" {
		return "every " + w.Kind.Kind
	}
	return strings.TrimSuffix(strings.TrimSpace(w.Kind.Kind+" "+w.Name)+" in "+w.Namespace, " in ")
}

// covers reports whether reading w also gives all that other wants.
func (w Want) covers(other Want) bool {
	return w.Kind.Is(other.Kind.Group, other.Kind.Kind) &&
		(w.Namespace == "" || w.Namespace == other.Namespace) && (w.Name == "" || w.Name == other.Name)
}

// in returns the part of w that a request in the namespace can see as its own. That may be all of it.
func (w Want) in(namespace string) Want {
	if w.Kind.Is("", "Namespace") {
		w.Name = cmp.Or(w.Name, namespace)
	} else if !w.Kind.ClusterScoped() {
		w.Namespace = cmp.Or(w.Namespace, namespace)
	}
	return w
}

// parts returns what w has in each namespace, or nil if it cannot be narrowed.
func (w Want) parts(namespaces []string) (parts []Want) {
	for _, namespace := range namespaces {
		if part := w.in(namespace); part != w {
			parts = append(parts, part)
		}
	}
	return parts
}

// A Reach says which namespaces' objects are to be judged.
type Reach struct {
	// Only, if set, is the one, and so nothing is read that only requests in others can see.
	Only string
	// Each, if set, lists them, for a user who has rights in those alone. What that user
	// cannot read even there is no error, until a rule looks it up.
	Each func() []string
}

// ReadCluster takes in what is wanted, and what the rules look up.
func (o *Objects) ReadCluster(ctx context.Context, cluster *Cluster, reach Reach, wanted ...Want) error {
	o.store.complete = true
	connect := func() (*kubeapi.Client, error) { return cluster.API, nil }
	o.owners.cluster, o.access.cluster = &kubeapi.Owners{Connect: connect}, &kubeapi.Authorizer{Connect: connect}
	for _, need := range o.needs {
		want := Want{need.Kind, need.Namespace, need.Name}
		if need.OfRequest {
			want = want.in(reach.Only)
		}
		wanted = append(wanted, want)
	}
	// The widest come first, since they make others needless.
	slices.SortStableFunc(wanted, func(a, b Want) int { return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name)) })
	for i := 0; i < len(wanted); i++ {
		want := wanted[i]
		if o.store.hasRead(want) || slices.Contains(wanted[:i], want) {
			continue
		}
		switch err := o.read(ctx, cluster, want); {
		case err == nil, kubeapi.IsNotFound(err): // of a kind that is not served there are no objects
			o.store.read = append(o.store.read, want)
		case kubeapi.IsForbidden(err) && reach.Each != nil:
			o.store.refused = append(o.store.refused, want)
			parts := want.parts(reach.Each())
			if wanted = append(wanted, parts...); parts == nil {
				o.store.forbidden = append(o.store.forbidden, want.String())
			}
		default:
			return fmt.Errorf("cannot read the kind %s: %w", want.Kind.Kind, err)
		}
	}
	return nil
}

func (o *Objects) read(ctx context.Context, cluster *Cluster, want Want) error {
	kind, err := cluster.Served(ctx, want.Kind)
	if err != nil {
		return err
	}
	selection := Selection{Kind: kind, Namespace: want.Namespace}
	if want.Namespace != "" || !kind.Namespaced {
		selection.Name = want.Name
	}
	return cluster.Each(ctx, selection, func(object *patch.Document) error {
		o.Server.Learn(apiserver.Client{}, kind.APIVersion, kind.Name, object)
		o.store.Add(want.Kind, object)
		return nil
	})
}
