package lint

import (
	"path"
	"slices"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
)

// lintDeniedVersion warns of a deny that seems meant for one version of a kind. The API server
// converts the others to that one, so it refuses them all.
func (r rule) lintDeniedVersion() {
	beyondKinds := r.Match
	beyondKinds.Kinds, beyondKinds.Operations, beyondKinds.Namespaces = tree.List[target.Target]{}, 0, tree.List[string]{}
	if !r.General.Refuses || !selectsAll(&beyondKinds) || r.General.AuditObstacle() != "" {
		return
	}
	for _, named := range r.kinds {
		kinds := []target.Target{named}
		if named.IsWildcard() && len(named.BuiltinKinds()) > 0 {
			kinds = named.BuiltinKinds()
		}
		if i := slices.IndexFunc(kinds, r.isInALesserVersion); i >= 0 {
			r.Warn(r.Match.Kinds.At, "every-version", "it refuses %s in every version, since the API server converts each to %s: "+
				"leave the version out, and to refuse only that one add where: [{path: $request.requestKind.version, equals: %[2]s}] to match",
				kinds[i].Kind, named.Version)
		}
	}
}

// isInALesserVersion reports whether the rule has the kind in a served version, and not in its usual one.
func (r rule) isInALesserVersion(t target.Target) bool {
	usual := "v1"
	if bare, err := target.Parse(path.Join(t.Group, t.Kind)); err == nil && bare.Version != target.AnyVersion {
		usual = bare.Version
	}
	hasUsual := func(other target.Target) bool {
		return other.Covers(t.Group, t.Kind) && (other.Version == usual || other.Version == target.AnyVersion)
	}
	return t.Stores() && (t.Builtin() || t.Prerelease()) && !t.Removed() && t.Doubt() == "" && !slices.ContainsFunc(r.kinds, hasUsual)
}
