package builtin

import (
	"strings"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

// This file has the fields of a new object that the API server fills from others.

// copyAppArmor gives a container the profile that its annotation names, unless the Pod's is the same.
func (o *Object) copyAppArmor() {
	annotations, spec := o.Document.Get("metadata", "annotations"), o.Document.Get("spec")
	if !o.is("Pod") || !o.creating() || annotations.Len() == 0 || spec.Get("os", "name").Text() == "windows" {
		return
	}
	for _, container := range podview.Containers(o.Document) {
		profile := o.appArmorProfile(annotations.Get(wellknown.AppArmorAnnotationPrefix + container.Get("name").Text()).Text())
		if profile != nil && !container.Get("securityContext", "appArmorProfile").HasValue() && !profile.Equal(spec.Get("securityContext", "appArmorProfile")) {
			set(o, o.object(container, "securityContext"), "appArmorProfile", profile)
		}
	}
}

// appArmorProfile returns nil for an annotation that names none.
func (o *Object) appArmorProfile(annotation string) *patch.Document {
	switch name, local := strings.CutPrefix(annotation, "localhost/"); {
	case annotation == "unconfined":
		return o.Request.Literal(`{"type":"Unconfined"}`)
	case annotation == "runtime/default":
		return o.Request.Literal(`{"type":"RuntimeDefault"}`)
	case local && name != "" && name == strings.TrimSpace(name):
		profile := o.Request.Literal(`{"type":"Localhost"}`)
		_ = profile.Set(name, "localhostProfile") // text can be written to any object
		return profile
	}
	return nil
}

// mergeLabelKeys turns matchLabelKeys and mismatchLabelKeys into terms of the selector beside them.
func (o *Object) mergeLabelKeys() {
	if !o.is("Pod") || !o.creating() {
		return
	}
	spec := o.Document.Get("spec")
	for _, constraint := range spec.Get("topologySpreadConstraints").Items() {
		o.selectByKeys(constraint)
	}
	for _, name := range [...]string{"podAffinity", "podAntiAffinity"} {
		for _, term := range spec.Get("affinity", name, "requiredDuringSchedulingIgnoredDuringExecution").Items() {
			o.selectByKeys(term)
		}
		for _, weighted := range spec.Get("affinity", name, "preferredDuringSchedulingIgnoredDuringExecution").Items() {
			o.selectByKeys(weighted.Get("podAffinityTerm"))
		}
	}
}

func (o *Object) selectByKeys(term *patch.Document) {
	selector := term.Get("labelSelector")
	for _, list := range [...]struct{ name, operator string }{{"matchLabelKeys", "In"}, {"mismatchLabelKeys", "NotIn"}} {
		for _, key := range term.Get(list.name).Items() {
			// A key that is in the selector was merged already: the API server refuses one that is written in both.
			if value := o.Document.Get("metadata", "labels", key.Text()); value != nil && !hasItem(selector.Get("matchExpressions"), "key", key.Text()) {
				o.add(selector, "matchExpressions", o.Request.Literal(`{"key":`+string(key.JSON())+`,"operator":"`+list.operator+`","values":[`+string(value.JSON())+`]}`))
			}
		}
	}
}

// copyDataSource makes a claim's two fields for its source agree.
func (o *Object) copyDataSource() {
	if !o.is("PersistentVolumeClaim") || !o.creating() {
		return
	}
	spec := o.Document.Get("spec")
	source, reference := spec.Get("dataSource"), spec.Get("dataSourceRef")
	switch kind := source.Get("apiGroup").Text() + "/" + source.Get("kind").Text(); {
	case reference.HasValue():
		if !source.HasValue() && isUnset(reference.Get("namespace")) {
			set(o, spec, "dataSource", reference)
		}
	case kind == "/PersistentVolumeClaim", kind == "snapshot.storage.k8s.io/VolumeSnapshot":
		set(o, spec, "dataSourceRef", source)
	default:
		o.remove(spec, "dataSource")
	}
}
