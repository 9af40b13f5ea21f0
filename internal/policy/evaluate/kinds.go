package evaluate

import (
	"cmp"
	"context"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/text/yamlform"
)

// byKind gives each request to the rule as it reads on the request's kind. Whole is for any other kind.
func (all *Compiler) byKind(facts *analyse.Rule, whole *rule) func(context.Context, *dispatch.Call) error {
	readings := facts.Readings(&yamlform.Report{}) // its mistakes were reported at load
	if readings == nil {
		return whole.handle
	}
	compiled, ofKind := map[*analyse.Rule]*rule{facts: whole}, map[review.GroupVersionKind]*rule{}
	for kind, reading := range readings {
		if compiled[reading] == nil {
			compiled[reading] = all.compile(reading).rule
		}
		ofKind[kind] = compiled[reading]
	}
	return func(ctx context.Context, call *dispatch.Call) error {
		anyVersion := call.Kind
		anyVersion.Version = target.AnyVersion
		return cmp.Or(ofKind[call.Kind], ofKind[anyVersion], whole).handle(ctx, call)
	}
}
