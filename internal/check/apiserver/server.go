// Package apiserver plays the API server's part in admission, with no cluster:
// it defaults an object, picks the webhooks, calls them in order and applies
// their patches.
package apiserver

import (
	"fmt"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// Server is an API server with the table's webhooks registered.
type Server struct {
	table   *dispatch.Table
	options dispatch.Options
	parser  *target.Parser
	hooks   [2][]hook                     // by phase
	routed  map[groupKind][]target.Target // by lower-case names

	namespaces  map[string]labels.Set
	definitions map[groupKind]definition
}

// hook is an entry of a webhook configuration.
type hook struct {
	*dispatch.Webhook
	rules    []registration.RuleWithOperations
	selector labels.Requirements
}

type groupKind struct{ group, kind string }

// definition is what admission depends on in a CustomResourceDefinition.
type definition struct {
	plural        string
	clusterScoped bool
	// statusVersions have the status subresource.
	statusVersions []string
}

// New registers the webhooks as an install in ownNamespace would. With
// options.Trace, outcomes have their events.
func New(table *dispatch.Table, ownNamespace string, options dispatch.Options) (*Server, error) {
	s := &Server{table: table, options: options, namespaces: map[string]labels.Set{}, definitions: map[groupKind]definition{}}
	s.parser, s.routed = target.NewParser(), map[groupKind][]target.Target{}
	install := manifest.Install{Namespace: ownNamespace, Certs: manifest.Static}
	for _, webhook := range table.Webhooks() {
		for _, route := range webhook.Routes {
			for _, t := range route.Targets {
				key := groupKind{t.Group, strings.ToLower(t.Kind)}
				s.routed[key] = append(s.routed[key], t)
			}
		}
		mutating, validating := manifest.Webhooks(install, []*dispatch.Webhook{webhook})
		for _, entry := range mutating.Webhooks {
			if err := s.register(dispatch.Mutate, webhook, entry.Rules, entry.NamespaceSelector); err != nil {
				return nil, err
			}
		}
		for _, entry := range validating.Webhooks {
			if err := s.register(dispatch.Validate, webhook, entry.Rules, entry.NamespaceSelector); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (s *Server) register(phase dispatch.Phase, webhook *dispatch.Webhook, rules []registration.RuleWithOperations, selector *metav1.LabelSelector) error {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return fmt.Errorf("the namespaceSelector of %s: %w", webhook.Name, err)
	}
	terms, _ := parsed.Requirements()
	s.hooks[phase] = append(s.hooks[phase], hook{webhook, rules, terms})
	return nil
}

// targets returns the routes' targets for a kind, in whatever case it is written.
func (s *Server) targets(group, kind string) []target.Target {
	return s.routed[groupKind{strings.ToLower(group), strings.ToLower(kind)}]
}

// CanLearn reports whether anything given to [Server.Learn] could change an outcome.
func (s *Server) CanLearn() bool {
	return slices.ContainsFunc(s.table.Webhooks(), func(w *dispatch.Webhook) bool {
		return w.NamespaceSelector != nil || slices.ContainsFunc(w.Routes, func(route dispatch.Route) bool {
			return slices.ContainsFunc(route.Targets, func(t target.Target) bool { return !t.Builtin() })
		})
	})
}

// LearnedKinds are the kinds that [Server.Learn] takes note of.
func LearnedKinds() []string { return []string{"Namespace", "CustomResourceDefinition"} }

// Learn takes note of a Namespace or a CustomResourceDefinition, as if it were
// in the cluster already.
func (s *Server) Learn(apiVersion, kind string, object *patch.Document) {
	switch t := target.Of(apiVersion, kind); {
	case t.Is("", "Namespace"):
		s.namespaces[object.Get("metadata", "name").Text()] = namespaceLabels(object)
	case t.Is("apiextensions.k8s.io", "CustomResourceDefinition"):
		s.define(object.Get("spec"))
	}
}

func (s *Server) define(spec *patch.Document) {
	d := definition{plural: spec.Get("names", "plural").Text(), clusterScoped: spec.Get("scope").Text() == "Cluster"}
	for _, version := range spec.Get("versions").Items() {
		if version.Get("subresources", "status").Kind() == patch.Object {
			d.statusVersions = append(d.statusVersions, version.Get("name").Text())
		}
	}
	s.definitions[groupKind{spec.Get("group").Text(), spec.Get("names", "kind").Text()}] = d
}

func namespaceLabels(namespace *patch.Document) labels.Set {
	set := labels.Set{}
	for key, value := range namespace.Get("metadata", "labels").Members() {
		set[key] = value.Text()
	}
	set[corev1.LabelMetadataName] = namespace.Get("metadata", "name").Text()
	return set
}

// covers reports whether the hook is registered for the request. If it is, but
// only in another version, that version is returned instead.
func (h hook) covers(req *review.Request) (covered bool, otherVersion string) {
	if req.Resource.Group == registration.GroupName {
		return false, "" // never sent to webhooks, so that a broken one can be removed
	}
	resource := strings.TrimSuffix(req.Resource.Resource+"/"+req.Subresource, "/")
	for _, rule := range h.rules {
		if rule.APIGroups[0] != req.Resource.Group || !slices.Contains(rule.Resources, resource) ||
			!slices.Contains(rule.Operations, registration.OperationType(req.Operation.String())) {
			continue
		}
		if otherVersion = rule.APIVersions[0]; otherVersion == req.Resource.Version || otherVersion == target.AnyVersion {
			return true, ""
		}
	}
	return false, otherVersion
}

// rejection returns the term of the hook's selector that the request's
// namespace fails, if any. Of a namespace that was not learned only the name is
// known, and terms on other labels are assumed to hold.
func (s *Server) rejection(h hook, req *review.Request) (term string, assumed bool) {
	set, known := s.namespaces[req.Namespace]
	switch {
	case isCore(req, "Namespace") && req.Subresource == "":
		set, known = namespaceLabels(req.Subject()), true
	case req.Namespace == "":
		return "", false
	case !known:
		set = labels.Set{corev1.LabelMetadataName: req.Namespace}
	}
	for _, requirement := range h.selector {
		if !known && requirement.Key() != corev1.LabelMetadataName {
			assumed = true
		} else if !requirement.Matches(set) {
			return requirement.String(), false
		}
	}
	return "", assumed
}

func isCore(req *review.Request, kind string) bool {
	return req.Kind.Group == "" && req.Kind.Kind == kind
}
