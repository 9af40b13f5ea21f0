package lint

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/spelling"
)

func (r rule) checkLookups() {
	var names []string
	for i, l := range r.General.Lookups {
		names = append(names, l.As)
		switch {
		case l.Kind.Is("", "Secret"):
			r.Fail(l.At, "a look-up cannot read Secrets, since a reply could give them away: keep the value in a ConfigMap")
		case l.Kind.IsWildcard():
			r.Fail(l.At, "a look-up cannot read every kind: name one")
		case l.Kind.Subresource != "" || l.Kind.Operations != 0:
			r.Fail(l.At, "a look-up's kind takes no subresource or operation: write %s", l.Kind.Kind)
		case strings.ContainsAny(l.Name.With(""), "/%"):
			r.Fail(l.At, "no object has a name with / or %% in it: give the look-up's namespace under the key namespace")
		case len(l.Name) > 0 && l.Namespace == terms.AnyNamespace && !l.Kind.ClusterScoped():
			r.Fail(l.At, `a name is one object, so its namespace cannot be "*": for a list, test metadata.name in where`)
		}
		if slices.ContainsFunc(l.Reads, func(f *plan.Field) bool { return r.LookupIndex(f.Absolute) >= i }) {
			r.Fail(l.At, "the look-up %s can read only those above it: change their order", l.As)
		}
	}
	for _, f := range r.General.Fields {
		switch i := r.LookupIndex(f.Path); {
		case f.Root != fieldpath.Lookup:
		case len(names) == 0:
			r.Fail(f.At, "$lookup needs a lookup in its rule, which names the other objects")
		case i < 0 && len(f.Steps) > 0:
			r.Fail(f.At, "the rule has no look-up %q: %s", f.Steps[0].Name, spelling.Hint(f.Steps[0].Name, names))
		case i < 0:
			r.Fail(f.At, "name a look-up, as in $lookup.%s", names[0])
		case len(f.Steps) > 1 && len(r.Lookups[i].Name) == 0 && f.Steps[1].Kind == fieldpath.Member:
			r.Fail(f.At, "$lookup.%s is a list, since it has no name: put [*] or [0] after it", names[i])
		case len(f.Steps) > 1 && len(r.Lookups[i].Name) > 0 && f.Steps[1].Kind != fieldpath.Member && f.Steps[1].Kind != fieldpath.Matching:
			r.Fail(f.At, "$lookup.%s is one object, since it has a name: take out the brackets after it", names[i])
		}
	}
}

func (r rule) lintLookups() {
	clusterWide := !slices.ContainsFunc(r.kinds, func(t target.Target) bool { return !t.ClusterScoped() || t.Is("", "Namespace") })
	for _, l := range r.General.Lookups {
		switch {
		case !r.General.Uses(l, ^plan.Purpose(0)):
			r.Warn(l.At, "unused-lookup", "nothing reads the look-up %s: use $lookup.%[1]s, or take it out", l.As)
		case l.Public && strings.Contains(l.Name.With(""), "*"):
			r.Warn(l.At, "literal-star", "a star in a look-up's name is only a star: for a list, leave the name out and test metadata.name with like in where")
		case l.Kind.Doubt() != "":
			r.Warn(l.At, "lookup-finds-nothing", "the look-up %s finds nothing: %s", l.As, l.Kind.Doubt())
		case r.General.CopiesHiddenFrom(l):
			r.Warn(l.At, "copies-hidden", "the rule copies from objects outside the request's namespace, so a requester can read them: give the look-up %s a constant name", l.As)
		case clusterWide && !l.IsElsewhere() && l.Kind.Builtin():
			r.Warn(l.At, "lookup-finds-nothing", `the look-up %s finds nothing, since the rule's kinds have no namespace: give it a namespace, or "*"`, l.As)
		}
	}
	if i := slices.IndexFunc(r.General.Fields, func(f *plan.Field) bool { return f.Root == fieldpath.Namespace && !f.Shared }); i >= 0 && clusterWide {
		r.Warn(r.General.Fields[i].At, "lookup-finds-nothing", "$namespace is always absent, since the rule's kinds have no namespace: read the object's own fields")
	}
}
