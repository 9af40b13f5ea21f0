package admission

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Workload declares a custom kind that holds a pod template, so that [MutatePods] and
// [ValidatePods] treat it as they do a Deployment. Call it before you register them:
//
//	mux.Workload("argoproj.io/v1alpha1/Rollout", "spec.template")
//
// A kind may have several paths, and a path may have [*] for each item of a list, or ["*"] for
// each member of a map. The handlers are then called once for each template.
//
// Workload panics on a bad kind or path.
func (m *Mux) Workload(kind, templatePath string, morePaths ...string) {
	t, err := target.Parse(kind)
	for _, path := range append([]string{templatePath}, morePaths...) {
		if err == nil {
			t, err = podview.Workload(t, path)
		}
	}
	if err == nil {
		err = handlers.Of(m).AddWorkload(t)
	}
	if err != nil {
		panic(fmt.Sprintf("admission: workload %q: %v", kind, err))
	}
}

// withTemplate says where the pod templates are, if the target's kind is one of the workloads.
func withTemplate(t target.Target, workloads []target.Target) target.Target {
	for _, w := range workloads {
		if w.Is(t.Group, t.Kind) && (w.Version == t.Version || w.Version == target.AnyVersion || t.Version == target.AnyVersion) {
			if t.Templates = w.Templates; t.Version == target.AnyVersion {
				t.Version = w.Version // another version may have its template elsewhere
			}
			if t.Guessed {
				t.Resource, t.Guessed = w.Resource, w.Guessed
			}
		}
	}
	return t
}

// MutatePods registers one function for Pods and for the templates of workloads.
// Its r.Object is the Pod or the template, so T is a type with metadata and a pod
// spec, such as corev1.PodTemplateSpec. With no targets it is for Pod.
//
// Edits that would be illegal or surprising are dropped:
//   - an existing Pod's spec changes only in an image that the update is changing, or
//     back to the stored one. If more is dropped, so are new labels and annotations;
//   - an existing Job's template changes only where that restores the stored one;
//   - another existing template changes only when the update is changing it anyway;
//   - on Pod/ephemeralcontainers, only the new containers change;
//   - mirror Pods, and the template of a ReplicaSet that a controller owns, never change.
//
// In all these cases r.SpecIsFixed is true. Make the usual edits all the same: they
// restore what an apply of the original manifest would take away. In any pod, a field that
// cannot stand beside the others is dropped too, such as a Linux capability in a Windows Pod.
//
// It panics as [Mutate] does, and on a target that has no pod.
func MutatePods[T any](mux *Mux, name string, handler func(context.Context, *Request[T]) error, targets ...string) {
	if len(targets) == 0 {
		targets = []string{"Pod"}
	}
	codec, origin := newCodec[T](), originOf(mux, name)
	register[T](mux, name, dispatch.Mutate, targets, podview.CheckMutable, func(ctx context.Context, call *dispatch.Call) error {
		return call.Guard.Whole().PodOnly().Edit(call.Object, func(object *patch.Document) error {
			pod := podview.In(object, call.Request)
			if pod == nil {
				call.Skip(noTemplate)
				return nil
			}
			return codec.mutate(ctx, origin.input(call, dispatch.Mutate, pod, podview.In(call.OldObject, call.Request)), handler)
		})
	})
}

const noTemplate = "the object has no pod template"

// ValidatePods registers one function that judges Pods, and workloads by the Pods that
// they will make. T is as for [MutatePods]. With no targets it is for Pod, Pod/resize,
// Pod/ephemeralcontainers, every built-in workload, and those given to [Mux.Workload].
//
// For a workload, r.Object is the Pod that its template will become, with the API server's
// defaults and the edits of this program's mutators. r.OldObject is the stored template.
// Name a field from the pod, as in "spec.containers[0].image": the template's path is put before it.
//
// A pod from before the handler can still be scaled, labelled, mended and deleted, as under a policy's rule:
//   - the handler is not called for an update that leaves a workload's template as it is;
//   - a denial that the stored Pod gets too is a warning, unless the update brings in a new image or makes
//     the named field worse. To learn that, the handler is called on the stored Pod, with r.Predicted set.
//     If an amount in that field has changed, it is also called on Pods that go further the same way;
//   - so is any denial of a mirror Pod, or of an update that only removes finalizers or owners.
//
// It panics as [Mutate] does, and on a target that has no pod.
func ValidatePods[T any](mux *Mux, name string, handler func(context.Context, *Request[T]) error, targets ...string) {
	if len(targets) == 0 {
		targets = append(podview.Kinds(), "Pod/resize", "Pod/ephemeralcontainers")
		for _, t := range handlers.Of(mux).Workloads() {
			targets = append(targets, t.Group+"/"+t.Version+"/"+t.Kind)
		}
	}
	codec := newCodec[T]()
	check := podCheck{
		origin:    originOf(mux, name),
		container: regexp.MustCompile(`^spec\.(containers|initContainers)\[(\d+)\]`),
		inspect:   func(ctx context.Context, in input) error { return codec.inspect(ctx, in, handler) },
	}
	register[T](mux, name, dispatch.Validate, targets, podview.Check, func(ctx context.Context, call *dispatch.Call) error {
		if podview.IsWorkload(call.Request) {
			return check.workload(ctx, call)
		}
		return check.pod(ctx, call)
	})
}

// A podCheck is a handler that was given to ValidatePods.
type podCheck struct {
	origin
	container *regexp.Regexp
	inspect   func(context.Context, input) error
}

// findings runs the handler on a pod, and reports nothing yet.
func (c podCheck) findings(ctx context.Context, call *dispatch.Call, pod *patch.Document) (found []dispatch.Finding, err error) {
	in := c.input(call, dispatch.Validate, pod, podview.In(call.OldObject, call.Request))
	in.report = func(f dispatch.Finding) { found = append(found, f) }
	err = c.inspect(ctx, in)
	return found, err
}

func (c podCheck) workload(ctx context.Context, call *dispatch.Call) (err error) {
	pod := podview.In(call.Subject(), call.Request)
	switch {
	case pod == nil:
		call.Skip(noTemplate)
		return nil
	case call.Operation == target.Update && !podview.TemplateChanging(call.Request):
		call.Skip("this update does not change the template")
		return nil
	}
	if call.Operation != target.Delete {
		if pod, err = call.FuturePod(ctx); err != nil {
			return err
		}
	}
	found, err := c.findings(ctx, call, pod)
	if err == nil {
		err = c.tolerate(ctx, call, pod, found)
	}
	for _, f := range found {
		f.Field = podview.FieldIn(call.Request, c.byName(f.Field, pod))
		call.Report(f)
	}
	return err
}

// byName replaces a container's index, which a mutator may have moved from where the template has it.
func (c podCheck) byName(field string, pod *patch.Document) string {
	parts := c.container.FindStringSubmatch(field)
	if parts == nil {
		return field
	}
	index, _ := strconv.Atoi(parts[2])
	name := pod.Get("spec", parts[1]).Index(index).Get("name").Text()
	if name == "" {
		return field
	}
	return "spec." + parts[1] + "[name=" + name + "]" + field[len(parts[0]):]
}

func (c podCheck) pod(ctx context.Context, call *dispatch.Call) error {
	found, err := c.findings(ctx, call, call.Subject())
	if err == nil {
		err = c.tolerate(ctx, call, call.Subject(), found)
	}
	for _, f := range found {
		call.Report(f)
	}
	return err
}
