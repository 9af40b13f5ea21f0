package evaluate

import (
	"context"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/analyse"
)

type handler = func(context.Context, *dispatch.Call) error

// byKind gives each request to the rule as it reads on the request's kind. Whole is for any other kind.
func (all *Compiler) byKind(facts *analyse.Rule, whole handler) handler {
	readings := facts.Readings()
	if readings == nil {
		return whole
	}
	handlers := map[*analyse.Rule]handler{facts: whole}
	for _, reading := range readings {
		if handlers[reading] == nil {
			handlers[reading] = all.compile(reading).handler()
		}
	}
	ofKind := make(map[review.GroupVersionKind]handler, len(readings))
	for kind, reading := range readings {
		ofKind[kind] = handlers[reading]
	}
	return func(ctx context.Context, call *dispatch.Call) error {
		kind := call.Kind
		for _, kind.Version = range [...]string{kind.Version, target.AnyVersion} {
			if handle := ofKind[kind]; handle != nil {
				return handle(ctx, call)
			}
		}
		return whole(ctx, call)
	}
}
