package kubebuildertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Webhook has the generic form of the methods if O is *Widget, and the older one if O is [runtime.Object].
type Webhook[O runtime.Object] struct{}

func widgetOf(object runtime.Object) *Widget { return object.(*Widget) }

// Default sets, removes, sorts and appends, and reads the request.
func (*Webhook[O]) Default(ctx context.Context, object O) error {
	request, err := admission.RequestFromContext(ctx)
	if err != nil {
		return err
	}
	widget := widgetOf(object)
	spec := &widget.Spec
	switch spec.Class {
	case "manual":
		return nil
	case "retired":
		return errors.New("this class is retired")
	case "broken":
		panic("a bug")
	}
	metav1.SetMetaDataAnnotation(&widget.ObjectMeta, "example.com/last-write",
		fmt.Sprint(request.Operation, " ", request.Name, " by ", request.UserInfo.Username, ", dry run: ", *request.DryRun, ", stored: ", len(request.OldObject.Raw) > 0))
	spec.Replicas = cmp.Or(spec.Replicas, new(int32(1)))
	delete(spec.Settings, "legacy")
	if !slices.ContainsFunc(spec.Ports, func(p Port) bool { return p.Name == "metrics" }) {
		spec.Ports = append(spec.Ports, Port{Name: "metrics", Number: 9090})
	}
	for i := range spec.Ports {
		spec.Ports[i].Protocol = cmp.Or(spec.Ports[i].Protocol, "TCP")
	}
	slices.SortStableFunc(spec.Ports, func(a, b Port) int { return cmp.Compare(a.Number, b.Number) })
	return nil
}

func (w *Widget) validate() (warnings admission.Warnings, errs field.ErrorList) {
	if replicas := w.Spec.Replicas; replicas != nil && *replicas > 5 {
		errs = append(errs, field.Invalid(field.NewPath("spec", "replicas"), *replicas, "must be at most 5"))
	} else if replicas != nil && *replicas == 0 {
		warnings = append(warnings, "spec.replicas: nothing will run")
	}
	for i, port := range w.Spec.Ports {
		if port.Number == 0 {
			errs = append(errs, field.Required(field.NewPath("spec", "ports").Index(i).Child("number"), ""))
		} else if port.Protocol == "UDP" {
			warnings = append(warnings, fmt.Sprintf("the port %q is 100%% unreliable", port.Name))
		}
	}
	return warnings, errs
}

// ValidateCreate returns a StatusError.
func (*Webhook[O]) ValidateCreate(_ context.Context, object O) (admission.Warnings, error) {
	warnings, errs := widgetOf(object).validate()
	if errs != nil {
		return warnings, apierrors.NewInvalid(schema.GroupKind{Group: "apps.example.com", Kind: "Widget"}, widgetOf(object).Name, errs)
	}
	return warnings, nil
}

// ValidateUpdate returns an Aggregate.
func (*Webhook[O]) ValidateUpdate(_ context.Context, old, object O) (admission.Warnings, error) {
	warnings, errs := widgetOf(object).validate()
	if was := widgetOf(old).Spec.Class; was != "" && widgetOf(object).Spec.Class == "" {
		errs = append(errs, field.Forbidden(field.NewPath("spec", "class"), "cannot be taken away from "+was))
	}
	return warnings, errs.ToAggregate()
}

// ValidateDelete returns a field.Error, and reads the request.
func (*Webhook[O]) ValidateDelete(ctx context.Context, object O) (admission.Warnings, error) {
	if widgetOf(object).Spec.Paused {
		return nil, field.Forbidden(field.NewPath("spec", "paused"), "resume it first")
	}
	request, err := admission.RequestFromContext(ctx)
	return admission.Warnings{request.UserInfo.Username + " deletes " + request.Name}, err
}
