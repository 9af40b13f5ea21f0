package command

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/check/known"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/cluster/inspect"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/policy"
)

// installFlag is --install. What it leaves out is empty.
func installFlag(flags *flag.FlagSet) *inspect.Install {
	given := &inspect.Install{}
	flags.Func("install", "the install `[NAMESPACE/]NAME`, if the cluster has several, or you may not list its webhook configurations", func(value string) error {
		namespace, name, qualified := strings.Cut(value, "/")
		if *given = (inspect.Install{Name: namespace}); qualified {
			*given = inspect.Install{Namespace: namespace, Name: name}
		}
		if qualified && namespace == "" {
			return errors.New("write NAMESPACE/NAME, or only the name")
		}
		return manifest.CheckName(given.Name)
	})
	return given
}

// findInstall takes no other program's install for that of a program with handlers.
func (p Program) findInstall(ctx context.Context, api *kubeapi.Client, given inspect.Install) (inspect.Install, error) {
	if given.Name == "" && p.Handlers != nil {
		given.Name = p.Name
	}
	return inspect.Find(ctx, api, given, inspect.Install{Namespace: p.Namespace, Name: p.Name})
}

// loadFor loads the policy at paths. Without any, and with a cluster, it loads the one in force there.
// Its errors are bad input.
func (p Program) loadFor(ctx context.Context, paths policyPaths, cluster *known.Cluster, given inspect.Install) (*loaded, error) {
	switch {
	case paths == nil && cluster != nil:
		l, err := p.loadInstalled(ctx, cluster.API, given)
		if err != nil {
			return nil, badInput(fmt.Errorf("cannot use the installed policy: %w\ngive the policy with --policy PATH, or see %s status", err, p.Name))
		}
		return l, nil
	case given.Name != "":
		return nil, badInput(errors.New("--install picks the cluster's policy, so it needs a cluster and no --policy"))
	}
	return p.load(paths)
}

func (p Program) loadInstalled(ctx context.Context, api *kubeapi.Client, given inspect.Install) (*loaded, error) {
	install, err := p.findInstall(ctx, api, given)
	if err != nil {
		return nil, err
	}
	files, inForce, err := inspect.Policy(ctx, api, install)
	switch {
	case kubeapi.IsNotFound(err) && p.Handlers != nil: // it needs no policy, and need not be installed
	case kubeapi.IsNotFound(err):
		return nil, fmt.Errorf("%s has no ConfigMap with a policy: it is not installed, or is a Go program, or reads other files", install)
	case err != nil:
		return nil, err
	}
	own := manifest.HandlerNames(p.Handlers)
	if lacking := slices.DeleteFunc(inForce.Handlers, func(name string) bool { return slices.Contains(own, name) }); len(lacking) > 0 {
		return nil, fmt.Errorf("%s has Go handlers that this program lacks, %s: run that program instead", install, report.Some(lacking))
	}
	l, err := p.compile(files)
	if err != nil {
		return nil, err
	}
	if l.name, l.namespace = p.policyName(""), install.Namespace; files != nil {
		l.name = p.policyName(fmt.Sprintf("the installed policy of %s, revision %s", install, policy.RevisionOf(files)))
	}
	l.table, err = leavingOut(inForce.Excluded, l.table)
	return l, err
}

func leavingOut(excluded manifest.Namespaces, table *dispatch.Table) (*dispatch.Table, error) {
	if len(excluded) == 0 {
		return table, nil
	}
	var webhooks []*dispatch.Webhook
	for _, webhook := range table.Webhooks() {
		narrowed := *webhook
		narrowed.NamespaceSelector = cmp.Or(webhook.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
		excluded.LeaveOutOf(narrowed.NamespaceSelector)
		webhooks = append(webhooks, &narrowed)
	}
	return dispatch.NewTable(webhooks...)
}
