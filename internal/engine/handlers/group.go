package handlers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/labelselector"
	"github.com/usher/usher/internal/kube/target"
)

// A Group is the handlers of a Set that share their webhook entries.
type Group struct {
	*Set
	Name string
}

// A Holder gives a type that embeds it a Group, and adds nothing to its exported API.
// The zero Holder has a Set of its own, and stands for the handlers that are in no group.
type Holder struct {
	set   Set
	group Group
}

func (h *Holder) held() *Holder { return h }

type holder interface{ held() *Holder }

// Of returns the Group of a type that embeds a Holder.
func Of(h holder) Group {
	return cmp.Or(h.held().group, Group{&h.held().set, dispatch.HandlersWebhook})
}

// A subgroup has only the settings that it was given.
type subgroup struct {
	parent   string
	settings dispatch.Webhook
}

// AddGroup makes a new Holder stand for a group within g.
func (g Group) AddGroup(h holder, settings dispatch.Webhook) error {
	name := settings.Name
	switch {
	case len(validation.IsDNS1123Label(name)) > 0:
		return errors.New("its name goes into URLs and webhook names: use at most 63 lower-case letters, digits and dashes")
	case slices.Contains([]string{dispatch.HandlersWebhook, dispatch.DefaultWebhook, "watchdog"}, name):
		return errors.New("the server has a webhook entry of this name: choose another")
	}
	return g.change(func() error {
		if slices.ContainsFunc(g.groups, func(other subgroup) bool { return other.settings.Name == name }) {
			return errors.New("another group has this name")
		}
		g.groups = append(g.groups, subgroup{g.Name, settings})
		if err := checkConditions(g.webhooks(Top())[len(g.groups)].MatchConditions); err != nil {
			g.groups = g.groups[:len(g.groups)-1]
			return err
		}
		h.held().group = Group{g.Set, name}
		return nil
	})
}

func checkConditions(conditions []registration.MatchCondition) error {
	if len(conditions) > hooklimit.MaxMatchConditions {
		return fmt.Errorf("it may have at most %d match conditions", hooklimit.MaxMatchConditions)
	}
	for i, condition := range conditions {
		if slices.ContainsFunc(conditions[:i], func(other registration.MatchCondition) bool { return other.Name == condition.Name }) {
			return fmt.Errorf("two match conditions are named %q", condition.Name)
		}
	}
	return nil
}

// narrowed returns a group's webhook, which is called only where its parent would be.
func narrowed(parent *dispatch.Webhook, own dispatch.Webhook) *dispatch.Webhook {
	own.NamespaceSelector = both(parent.NamespaceSelector, own.NamespaceSelector)
	own.ObjectSelector = both(parent.ObjectSelector, own.ObjectSelector)
	own.MatchConditions = slices.Concat(parent.MatchConditions, own.MatchConditions)
	own.FailurePolicy = cmp.Or(own.FailurePolicy, parent.FailurePolicy)
	own.SideEffects = own.SideEffects || parent.SideEffects
	own.TimeoutSeconds = cmp.Or(own.TimeoutSeconds, parent.TimeoutSeconds)
	return &own
}

// both returns a selector for what two select. Either may be nil, which selects everything.
func both(a, b *metav1.LabelSelector) *metav1.LabelSelector {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	joined := a.DeepCopy()
	joined.MatchExpressions = slices.Concat(a.MatchExpressions, labelselector.Terms(b))
	return joined
}

// Add appends a route.
func (g Group) Add(route dispatch.Route) error {
	if !regexp.MustCompile(hooklimit.RouteNamePattern).MatchString(route.Name) {
		return fmt.Errorf("a name is %s", hooklimit.RouteNameRule)
	}
	return g.change(func() error {
		if slices.ContainsFunc(g.routes[g.Name], func(r dispatch.Route) bool { return r.Name == route.Name && r.Phase == route.Phase }) {
			return fmt.Errorf("another handler that is called to %s has this name", route.Phase)
		}
		if g.routes == nil {
			g.routes = map[string][]dispatch.Route{}
		}
		route.GoHandler, route.Handle = true, g.asker.Guard(asHandler(route.Handle))
		if route.Phase == dispatch.Mutate {
			route.ReadsOwnersOf = slices.DeleteFunc(slices.Clone(route.Targets), func(t target.Target) bool { return t.HasOwnKind() })
		}
		g.routes[g.Name] = append(g.routes[g.Name], route)
		return nil
	})
}

// asHandler gives a handler the other objects. An object that is over a limit is denied in its name instead.
func asHandler(handle func(context.Context, *dispatch.Call) error) func(context.Context, *dispatch.Call) error {
	return func(ctx context.Context, call *dispatch.Call) error {
		if call.OverLimit == "" {
			return handle(WithObjects(ctx, call.Others(dispatch.Deny)), call)
		}
		call.Report(dispatch.Finding{Message: call.OverLimit})
		return nil
	}
}

// Webhook returns the group's routes so far, with the default settings.
func (g Group) Webhook() *dispatch.Webhook { return g.Table().Webhook(g.Name) }
