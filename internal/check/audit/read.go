package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/known"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A stored object is written in a file, or was listed by a cluster.
type stored struct {
	written *input.Object
	listed  *apiserver.Manifest
}

// A reader yields the Pods, or all the other objects.
type reader func(pods bool) iter.Seq2[*stored, *input.Problem]

func (a *auditor) client() apiserver.Client {
	return apiserver.Client{Namespace: cmp.Or(a.Namespace, "default")}
}

func (a *auditor) fromFiles(pods bool) iter.Seq2[*stored, *input.Problem] {
	objects := input.Objects(a.Files)
	if pods {
		objects = input.Objects(a.Files, "Pod")
	}
	return func(yield func(*stored, *input.Problem) bool) {
		for object, problem := range objects {
			// The problems are those of the first pass.
			isPod := object != nil && isPod(target.Of(object.APIVersion, object.Kind))
			if isPod == pods && !yield(&stored{written: object}, problem) {
				return
			}
		}
	}
}

// fromCluster reads what the rules depend on, and works out which kinds there are to judge.
func (a *auditor) fromCluster(ctx context.Context) (reader, error) {
	if err := a.requireNamespace(ctx); err != nil {
		return nil, err
	}
	var wanted []known.Want
	if selectsNamespaces(a.Table) {
		wanted = append(wanted, known.Want{Kind: namespaceKind(), Name: a.Namespace})
	}
	if a.mutatesPods { // their defaults come before a rule's
		wanted = append(wanted, known.Want{Kind: limitRangeKind(), Namespace: a.Namespace})
	}
	reach := known.Reach{Only: a.Namespace}
	if a.Namespace != "" {
		reach.Each = func() []string { return []string{a.Namespace} }
	}
	if err := a.known.ReadCluster(ctx, a.Cluster, reach, wanted...); err != nil {
		return nil, err
	}
	kinds := a.servedKinds(ctx)
	return func(pods bool) iter.Seq2[*stored, *input.Problem] {
		return func(yield func(*stored, *input.Problem) bool) {
			for _, kind := range kinds {
				if isPod(kind.Target()) == pods && !a.list(ctx, kind, yield) {
					return
				}
			}
		}
	}, nil
}

// requireNamespace keeps a misspelled namespace from passing as a clean one.
func (a *auditor) requireNamespace(ctx context.Context) error {
	if a.Namespace == "" {
		return nil
	}
	// Any other failure is no matter: the user may have rights only inside the namespace.
	if err := a.Cluster.API.Get(ctx, kubeapi.Ref{APIVersion: "v1", Kind: "Namespace", Name: a.Namespace}, nil); kubeapi.IsNotFound(err) {
		return fmt.Errorf("the cluster has no namespace %q", a.Namespace)
	}
	return nil
}

func (a *auditor) servedKinds(ctx context.Context) (kinds []kubeapi.Kind) {
	add := func(t target.Target, kind kubeapi.Kind, err error) {
		switch {
		case err != nil:
			a.problem(unread(t, err))
		case !slices.Contains(kinds, kind) && (kind.Namespaced || a.Namespace == ""):
			kinds = append(kinds, kind)
		}
	}
	for _, t := range coveredKinds(a.Table) {
		switch {
		case a.InServer && isWithheld(t):
		case t.IsWildcard():
			for kind, err := range a.Cluster.API.Expand(ctx, t) {
				add(t, kind, err)
			}
		default:
			kind, err := a.Cluster.Served(ctx, t)
			if kubeapi.IsNotFound(err) && !t.Builtin() { // its rules run on the objects of another version too
				inAny := t
				inAny.Version, a.unserved = target.AnyVersion, append(a.unserved, t)
				kind, err = a.Cluster.Served(ctx, inAny)
			}
			if add(t, kind, err); err == nil && kind.Plural != t.Resource {
				a.problem(unread(t, fmt.Errorf("its rules are registered for %q, but its plural is %q, so they never run", t.Resource, kind.Plural)))
			}
		}
	}
	return kinds
}

// list returns false once its caller has stopped.
func (a *auditor) list(ctx context.Context, kind kubeapi.Kind, yield func(*stored, *input.Problem) bool) bool {
	t, stopped := kind.Target(), errors.New("stopped")
	err := a.Cluster.Each(ctx, known.Selection{Kind: kind, Namespace: a.Namespace}, func(object *patch.Document) error {
		if !yield(&stored{listed: apiserver.Listed(t, object)}, nil) {
			return stopped
		}
		return nil
	})
	if kubeapi.IsForbidden(err) && a.Namespace != "" && isIncidental(a.Table, t) {
		return yield(nil, &input.Problem{File: report.ClusterName, Message: t.String() + " was not audited, since you may not list it", Note: true})
	}
	return err == nil || !errors.Is(err, stopped) && yield(nil, unread(t, err))
}

func unread(t target.Target, err error) *input.Problem {
	if kubeapi.IsNotFound(err) {
		return &input.Problem{File: report.ClusterName, Message: t.String() + " is not served, so there are no such objects", Note: true}
	}
	return &input.Problem{File: report.ClusterName, Message: fmt.Sprintf("cannot audit %s: %v", t, err)}
}
