package apiserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/crd"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Server is an API server with the table's webhooks registered. Once it has learned
// what is stored, it can admit many requests at once.
type Server struct {
	// SkipEdits leaves the Edits of outcomes empty, for a caller that shows no object.
	SkipEdits bool

	model   Model
	options dispatch.Options
	// client is set if it makes the calls. A webhook's rules are then not looked at.
	client    Caller
	parser    *target.Parser
	kindNames []string
	hooks     map[*dispatch.Webhook]hook
	routed    map[groupKind][]target.Target // by lower-case names

	namespaces  map[string]labels.Set
	definitions map[groupKind]crd.Definition
	// patchedToConvert names the definitions to which a Kustomize patch adds a conversion webhook, as kubebuilder's do.
	patchedToConvert map[string]bool
	cluster          builtin.Cluster
}

// A Caller takes a request through one phase of a webhook, and edits or replaces req.Object.
// A [dispatch.HandlerError] is for the failure policy; any other error ends the admission.
type Caller func(ctx context.Context, phase dispatch.Phase, webhook string, req *review.Request, options dispatch.Options) (*dispatch.Result, error)

type groupKind struct{ group, kind string }

// New registers the webhooks as an install in ownNamespace would. With
// options.Trace, outcomes have their events.
func New(table *dispatch.Table, ownNamespace string, options dispatch.Options) (*Server, error) {
	s := newServer(table, options)
	for _, webhook := range table.Webhooks() {
		h, err := installed(webhook, ownNamespace)
		if err != nil {
			return nil, err
		}
		s.hooks[webhook] = h
	}
	return s, nil
}

// NewCalling returns a server for a test of handlers. It sends a request through client to every webhook
// whose own selectors take it, in any namespace. It plays no controller, and gives outcomes their events.
func NewCalling(table *dispatch.Table, client Caller) (*Server, error) {
	s := newServer(table, dispatch.Options{Trace: true})
	s.client, s.cluster.TrustClasses = client, true
	for _, webhook := range table.Webhooks() {
		h, err := newHook(webhook, webhook.NamespaceSelector, webhook.Entries)
		if err != nil {
			return nil, err
		}
		s.hooks[webhook] = h
	}
	return s, nil
}

func newServer(table *dispatch.Table, options dispatch.Options) *Server {
	s := &Server{
		model: Model{Table: table}, options: options, parser: target.NewParser(), kindNames: target.KindNames(),
		hooks: map[*dispatch.Webhook]hook{}, routed: map[groupKind][]target.Target{},
		namespaces: map[string]labels.Set{}, definitions: map[groupKind]crd.Definition{}, patchedToConvert: map[string]bool{},
	}
	for _, webhook := range table.Webhooks() {
		for _, route := range webhook.Routes {
			for _, t := range route.Targets {
				key := groupKind{t.Group, strings.ToLower(t.Kind)}
				s.routed[key] = append(s.routed[key], t)
			}
		}
	}
	return s
}

// targets returns the routes' targets for a kind, in whatever case it is written.
func (s *Server) targets(group, kind string) []target.Target {
	return s.routed[groupKind{strings.ToLower(group), strings.ToLower(kind)}]
}

// LearnedKinds are the kinds that [Server.Learn] takes note of.
func LearnedKinds() []string { return append(builtin.Kinds(), "Namespace", "CustomResourceDefinition") }

// Learn takes note of an object as if it were in the cluster already.
func (s *Server) Learn(client Client, apiVersion, kind string, object *patch.Document) {
	switch t := target.Of(apiVersion, kind); {
	case t.Is("", "Namespace"):
		s.namespaces[object.Get("metadata", "name").Text()] = namespaceLabels(object)
	case t.Is("apiextensions.k8s.io", "CustomResourceDefinition"):
		s.define(object.Get("metadata", "name").Text(), object.Get("spec"))
	default:
		s.cluster.Add(t.Group, kind, cmp.Or(object.Get("metadata", "namespace").Text(), client.Namespace), object)
	}
}

func (s *Server) define(name string, spec *patch.Document) {
	d := crd.Read(spec)
	if spec.Get("names") == nil && !d.VersionsAlike {
		s.patchedToConvert[name] = true
	}
	s.definitions[groupKind{d.Group, d.Kind}] = d
}

// ClusterScoped reports whether a definition that has been learned gives the kind no namespace.
func (s *Server) ClusterScoped(t target.Target) bool {
	return s.definitions[groupKind{t.Group, t.Kind}].ClusterScoped
}

func (s *Server) hasStatusSubresource(kind review.GroupVersionKind) bool {
	if (target.Target{Group: kind.Group, Kind: kind.Kind}).Builtin() {
		return true
	}
	if d, ok := s.definitions[groupKind{kind.Group, kind.Kind}]; ok {
		return slices.Contains(d.WithStatus, kind.Version)
	}
	return slices.ContainsFunc(s.targets(kind.Group, kind.Kind), func(t target.Target) bool { return t.Subresource == "status" })
}
