package apiserver

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// conversionOf returns nil unless the model can convert an object from this version.
func (s *Server) conversionOf(from review.GroupVersionKind) *conversion.Kind {
	t := target.Target{Group: from.Group, Kind: from.Kind}
	kind := dispatch.Conversions(s.model.Table.Webhooks()).Find(t.Group, t.Kind)
	switch d := s.definitions[groupKind{t.Group, t.Kind}]; {
	case kind != nil:
	case t.Is("autoscaling", "HorizontalPodAutoscaler"):
		kinds, _ := conversion.Kinds{}.With(t, step(t, "v1", "v2", autoscalerToV2), step(t, "v2", "v1", autoscalerToV1)) // it has no other step
		kind = &kinds[0]
	case d.VersionsAlike && !s.patchedToConvert[d.Plural+"."+t.Group]:
		kind = relabelling(t, d.Versions...)
	case t.Group == "resource.k8s.io":
		kind = relabelling(t, "v1", "v1beta2")
	case t.Group == "flowcontrol.apiserver.k8s.io":
		kind = relabelling(t, "v1", "v1beta3")
	case t.Is("storage.k8s.io", "VolumeAttributesClass"), t.Is("networking.k8s.io", "IPAddress"), t.Is("networking.k8s.io", "ServiceCIDR"):
		kind = relabelling(t, "v1", "v1beta1", "v1alpha1")
	}
	if kind == nil || !slices.Contains(kind.Versions(), from.Version) {
		return nil
	}
	return kind
}

// relabelling converts between versions that have the same fields. It is nil if there is only one.
func relabelling(t target.Target, versions ...string) *conversion.Kind {
	var kinds conversion.Kinds
	same := func(*patch.Document) {}
	for i := 1; i < len(versions); i++ {
		if more, err := kinds.With(t, step(t, versions[0], versions[i], same), step(t, versions[i], versions[0], same)); err == nil { // else it is listed twice
			kinds = more
		}
	}
	return kinds.Find(t.Group, t.Kind)
}

func step(t target.Target, from, to string, edit func(*patch.Document)) conversion.Step {
	return conversion.Step{From: from, To: to, Convert: func(_ context.Context, object *patch.Document) (*patch.Document, error) {
		object = object.Clone()
		edit(object)
		return object, object.Set(t.Group+"/"+to, "apiVersion")
	}}
}

// namesVersion reports whether a rule names the version. One may name an unserved one, so as to find such manifests.
func (s *Server) namesVersion(t target.Target) bool {
	names := func(named target.Target) bool {
		return named.Version == t.Version || named.Version == target.AnyVersion && t.Removed() && !named.IsWildcard()
	}
	return slices.ContainsFunc(s.targets(t.Group, t.Kind), names) || slices.ContainsFunc(s.targets(t.Group, target.Any), names)
}

// unserved refuses a version that no cluster has.
func (s *Server) unserved(t target.Target) error {
	remedy := ""
	switch d := s.definitions[groupKind{t.Group, t.Kind}]; {
	case t.Removed():
		remedy = "Kubernetes has removed it"
		if now, err := s.parser.Parse(t.Kind); err == nil && now.Version != target.AnyVersion {
			remedy += ", so write it in " + now.APIVersion()
		}
	case t.Builtin() && t.Doubt() != "":
		now, _ := s.parser.Parse(path.Join(t.Group, t.Kind)) // it is built in
		remedy = "did you mean " + strings.TrimSuffix(now.Stable().APIVersion(), "/"+target.AnyVersion) + "?"
	case len(d.Served) > 0 && !slices.Contains(d.Served, t.Version):
		remedy = "its CustomResourceDefinition serves " + strings.Join(d.Served, ", ")
	default:
		return nil
	}
	return fmt.Errorf("there is no kind %q in %q: %s", t.Kind, t.APIVersion(), remedy)
}

// noteUnconverted notes the versions into which a cluster would convert the request for the webhook's routes, and the model cannot.
func (s *Server) noteUnconverted(phase dispatch.Phase, webhook *dispatch.Webhook, req *review.Request, o *Outcome) {
	kind, d := s.conversionOf(req.Kind), s.definitions[groupKind{req.Kind.Group, req.Kind.Kind}]
	written := target.Target{Group: req.Kind.Group, Version: req.Kind.Version, Kind: req.Kind.Kind}
	for _, version := range s.model.Table.OtherVersions(phase, webhook, req) {
		switch t := (target.Target{Group: written.Group, Version: version, Kind: written.Kind}); {
		case kind != nil && slices.Contains(kind.Versions(), version):
		case t.Removed(), t.Builtin() && t.Doubt() != "":
		case len(d.Versions) > 0 && !slices.Contains(d.Versions, version): // one that is listed counts, served or not
		case written.Removed():
			o.Caveats = merge(o.Caveats, fmt.Sprintf("no cluster takes a %s in %s, so the rules for %s did not judge it", t.Kind, written.APIVersion(), version))
		default:
			o.Unconverted = merge(o.Unconverted, version)
		}
	}
}

// Unjudged returns an error if a rule for another version would have had a say.
func (o *Outcome) Unjudged() error {
	if len(o.Unconverted) == 0 {
		return nil
	}
	versions := strings.Join(o.Unconverted, " and ")
	return fmt.Errorf("it cannot be judged by the rules for %s: %s", versions, onlyACluster(o.Request, versions))
}

func onlyACluster(req *review.Request, other string) string {
	text := fmt.Sprintf("only a cluster can convert this %s between %s and %s", req.Kind.Kind, req.Resource.Version, other)
	if (target.Target{Group: req.Kind.Group, Kind: req.Kind.Kind}).Builtin() {
		return text
	}
	return text + "; if its CustomResourceDefinition has no conversion webhook, give that with --objects or --cluster"
}

// withOldInItsVersion converts an old object that was written in another version. It returns that version if it cannot.
func (s *Server) withOldInItsVersion(ctx context.Context, req *review.Request) (_ *review.Request, other string, err error) {
	other = target.Of(req.OldObject.Get("apiVersion").Text(), req.Kind.Kind).Version
	if other == "" || other == req.Kind.Version {
		return req, "", nil
	}
	kind := s.conversionOf(req.Kind)
	if kind == nil || !slices.Contains(kind.Versions(), other) {
		return req, other, nil
	}
	converted := *req
	if converted.OldObject, err = kind.Convert(ctx, req.OldObject, req.Kind.Version); err != nil {
		return nil, "", fmt.Errorf("the conversion of the old object failed: %w", err)
	}
	return converted.Resent(), "", nil
}
