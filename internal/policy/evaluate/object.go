package evaluate

import (
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/text/patch"
)

// check keeps the first error.
func (p *pass) check(err error) {
	if p.err == nil {
		p.err = err
	}
}

// stopped reports a failure, or that the caller has stopped waiting. Every loop over
// what a requester wrote asks it.
func (p *pass) stopped() bool {
	if p.ticks++; p.ticks%1024 == 0 {
		p.check(p.ctx.Err())
	}
	return p.err != nil
}

// template is the Pod, or the workload's template as its author wrote it.
func (p *pass) template() *patch.Document {
	if p.rule.StandsIn() && p.rule.Way.Merges {
		return p.object
	}
	return podview.In(p.object, p.call.Request)
}

func (p *pass) pod() *patch.Document {
	if !p.predict {
		return p.template()
	}
	if p.future == nil && p.err == nil {
		p.future, p.err = p.call.FuturePod(p.ctx)
	}
	return p.future
}

// rootOf returns the version of the object, or of its pod, from which a field is read.
func (p *pass) rootOf(field fieldpath.Path) *patch.Document {
	switch {
	case field.Root == fieldpath.Old:
		return p.completed(p.call.OldObject)
	case p.rule.Mutates && !p.rule.Way.StandIn && !p.rule.Way.Keeps(field):
		// The API server has yet to discard what the request has there. A copy, since a rule may write there too.
		return p.call.OldObject.Clone()
	case field.Root == fieldpath.Pod:
		return p.pod()
	}
	return p.completed(p.object)
}

// completed gives an object that is to be judged the 0 that it leaves out.
func (p *pass) completed(object *patch.Document) *patch.Document {
	if p.rule.Way.Zero != nil && !p.rule.Mutates && object != nil && object.Get(p.rule.Way.Zero...) == nil {
		object = object.Clone()
		_ = object.Set(0, p.rule.Way.Zero...) // a parent of another shape is for the path to meet
	}
	return object
}

// isSecret says that values must stay out of messages. Even a Secret's annotations can hold its data.
func (p *pass) isSecret() bool { return p.call.Kind.Group == "" && p.call.Kind.Kind == "Secret" }
