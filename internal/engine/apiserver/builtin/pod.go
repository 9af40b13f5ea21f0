package builtin

import (
	"cmp"
	"strings"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/text/patch"
)

// pod sets what a Pod gets and a template does not.
func (o *Object) pod(spec *patch.Document) {
	o.value(spec, "enableServiceLinks", "true")
	if spec.Get("hostNetwork").Text() != "true" {
		return
	}
	for _, container := range podview.Containers(o.Document) {
		for _, port := range container.Get("ports").Items() {
			if port.Get("containerPort") != nil && !port.Get("hostPort").HasValue() {
				set(o, port, "hostPort", port.Get("containerPort"))
			}
		}
	}
}

// podSpec is for a Pod or a template.
func (o *Object) podSpec(pod *patch.Document) {
	spec := o.lacking(pod.Get("spec"))
	if spec == nil {
		return
	}
	o.text(spec, "restartPolicy", "Always")
	o.value(spec, "terminationGracePeriodSeconds", "30")
	o.text(spec, "dnsPolicy", "ClusterFirst")
	o.object(spec, "securityContext")
	o.text(spec, "schedulerName", "default-scheduler")
	o.dropZero(spec, "hostNetwork", "hostPID", "hostIPC", "nodeName", "priorityClassName")
	o.nameAccount(spec, cmp.Or(spec.Get("serviceAccountName").Text(), spec.Get("serviceAccount").Text()))
	for _, container := range podview.Containers(pod) {
		if o.lacking(container) != nil {
			o.container(container)
		}
	}
	for _, volume := range spec.Get("volumes").Items() {
		o.volume(o.lacking(volume))
	}
}

// lacking returns a part of the pod, or nil if that is known to have its defaults.
func (o *Object) lacking(part *patch.Document) *patch.Document {
	if o.Defaulted && part.Untouched() {
		return nil
	}
	return part
}

// nameAccount keeps serviceAccount, the field's old name, the same as serviceAccountName.
func (o *Object) nameAccount(spec *patch.Document, name string) {
	if name != "" {
		o.text(spec, "serviceAccountName", name)
		set(o, spec, "serviceAccount", name)
	}
}

func (o *Object) container(container *patch.Document) {
	o.object(container, "resources")
	o.text(container, "terminationMessagePath", "/dev/termination-log")
	o.text(container, "terminationMessagePolicy", "File")
	o.text(container, "imagePullPolicy", pullPolicy(container.Get("image").Text()))
	o.dropZero(container, "stdin", "stdinOnce", "tty")
	for _, port := range o.lacking(container.Get("ports")).Items() {
		o.text(port, "protocol", "TCP")
		o.dropZero(port, "hostPort")
	}
	for _, mount := range o.lacking(container.Get("volumeMounts")).Items() {
		o.dropZero(o.lacking(mount), "readOnly", "subPath")
	}
	for _, variable := range o.lacking(container.Get("env")).Items() {
		o.reference(variable.Get("valueFrom"))
		if isUnset(variable.Get("value")) {
			o.remove(variable, "value")
		}
	}
	for _, name := range [...]string{"livenessProbe", "readinessProbe", "startupProbe"} {
		if probe := o.lacking(container.Get(name)); probe != nil {
			o.probe(probe)
		}
	}
	if lifecycle := container.Get("lifecycle"); lifecycle != nil {
		o.handler(lifecycle.Get("postStart"))
		o.handler(lifecycle.Get("preStop"))
	}
}

// pullPolicy only looks for the tag: parsing the image would cost more than all other defaults together.
func pullPolicy(image string) string {
	name, _, hasDigest := strings.Cut(image, "@")
	_, tag, hasTag := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	if tag == "latest" || image != "" && !hasTag && !hasDigest {
		return "Always"
	}
	return "IfNotPresent"
}

func (o *Object) probe(probe *patch.Document) {
	o.dropZero(probe, "initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold")
	o.value(probe, "timeoutSeconds", "1")
	o.value(probe, "periodSeconds", "10")
	o.value(probe, "successThreshold", "1")
	o.value(probe, "failureThreshold", "3")
	o.value(probe.Get("grpc"), "service", `""`)
	o.handler(probe)
}

func (o *Object) handler(handler *patch.Document) {
	o.text(handler.Get("httpGet"), "path", "/")
	o.text(handler.Get("httpGet"), "scheme", "HTTP")
}

// reference is a variable's or a file's source in the downward API.
func (o *Object) reference(source *patch.Document) {
	o.text(source.Get("fieldRef"), "apiVersion", "v1")
	o.text(source.Get("resourceFieldRef"), "divisor", "0")
}

func (o *Object) volume(volume *patch.Document) {
	if volume.Len() == 1 && volume.Get("name") != nil {
		o.object(volume, "emptyDir")
	}
	for kind, source := range volume.Members() {
		switch kind {
		case "secret", "configMap":
			o.value(source, "defaultMode", "420")
		case "downwardAPI":
			o.value(source, "defaultMode", "420")
			o.downwardFiles(source)
		case "projected":
			o.value(source, "defaultMode", "420")
			for _, part := range source.Get("sources").Items() {
				o.value(part.Get("serviceAccountToken"), "expirationSeconds", "3600")
				o.downwardFiles(part.Get("downwardAPI"))
			}
		case "hostPath":
			o.value(source, "type", `""`)
		case "image":
			o.text(source, "pullPolicy", pullPolicy(source.Get("reference").Text()))
		case "ephemeral":
			o.object(source.Get("volumeClaimTemplate"), "metadata")
			o.text(source.Get("volumeClaimTemplate", "spec"), "volumeMode", "Filesystem")
		}
	}
}

func (o *Object) downwardFiles(source *patch.Document) {
	for _, file := range source.Get("items").Items() {
		o.reference(file)
	}
}
