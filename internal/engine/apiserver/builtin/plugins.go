package builtin

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

// RandomSuffix stands for the five characters that the API server draws for a generated name.
const RandomSuffix = "xxxxx"

const (
	tokenPrefix = "kube-api-access-"
	tokenPath   = "/var/run/secrets/kubernetes.io/serviceaccount"
	tokenSource = `"projected":{"sources":[{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"}},` +
		`{"configMap":{"name":"kube-root-ca.crt","items":[{"key":"ca.crt","path":"ca.crt"}]}},` +
		`{"downwardAPI":{"items":[{"path":"namespace","fieldRef":{"apiVersion":"v1","fieldPath":"metadata.namespace"}}]}}],"defaultMode":420}`

	preemptLower = "PreemptLowerPriority"
)

// podToAdmit returns the spec that the plugins work on, or nil. A manifest that updates a Pod
// gets what its creation did, since kubectl apply keeps those fields.
func (o *Object) podToAdmit() *patch.Document {
	if !o.is("Pod") || o.Saved && !o.creating() {
		return nil
	}
	return o.Document.Get("spec")
}

func (o *Object) addServiceAccount() {
	spec := o.podToAdmit()
	if spec == nil || o.Document.Get("metadata", "annotations", wellknown.MirrorAnnotation) != nil {
		return
	}
	stored := o.Request.OldObject.Get("spec")
	name := cmp.Or(spec.Get("serviceAccountName").Text(), stored.Get("serviceAccountName").Text(), "default")
	o.nameAccount(spec, name)
	account := o.Cluster.accounts[[2]string{o.Request.Namespace, name}]
	o.UsedCluster = o.UsedCluster || account.noToken || account.pullSecrets != nil
	if spec.Get("imagePullSecrets").Len() == 0 {
		for _, secret := range account.pullSecrets {
			o.add(spec, "imagePullSecrets", o.Request.Literal(secret))
		}
	}

	volume, wanted := cmp.Or(tokenVolume(spec), tokenVolume(stored)), !account.noToken
	if automount := spec.Get("automountServiceAccountToken"); automount.HasValue() {
		wanted = automount.Text() == "true"
	} else if o.Saved || stored != nil {
		wanted = volume != "" // the real ServiceAccount has decided
	}
	if wanted {
		o.mountToken(spec, cmp.Or(volume, tokenPrefix+RandomSuffix))
	}
}

func tokenVolume(spec *patch.Document) string {
	for _, volume := range spec.Get("volumes").Items() {
		if name := volume.Get("name").Text(); strings.HasPrefix(name, tokenPrefix) {
			return name
		}
	}
	return ""
}

func (o *Object) mountToken(spec *patch.Document, volume string) {
	name, _ := jsontext.AppendQuote(nil, volume) // the error only says that bad UTF-8 was replaced
	var mount *patch.Document
	for role, container := range podview.Containers(o.Document) {
		if role == podview.Ephemeral || hasItem(container.Get("volumeMounts"), "mountPath", tokenPath) {
			continue
		}
		if mount == nil {
			mount = o.Request.Literal(`{"name":` + string(name) + `,"readOnly":true,"mountPath":"` + tokenPath + `"}`)
		}
		o.add(container, "volumeMounts", mount)
	}
	if mount != nil && tokenVolume(spec) == "" {
		o.add(spec, "volumes", o.Request.Literal(`{"name":`+string(name)+`,`+tokenSource+`}`))
	}
}

func hasItem(list *patch.Document, key, value string) bool {
	return podview.HasItem(list, func(item *patch.Document) bool { return item.Get(key).Text() == value })
}

// givenPriority is what a Pod had when the plugin first saw it.
type givenPriority struct{ class, value string }

func (o *Object) setPriority() {
	spec := o.podToAdmit()
	if spec == nil {
		return
	}
	if !o.creating() {
		for _, name := range [...]string{"priorityClassName", "priority", "preemptionPolicy"} {
			if stored := o.Request.OldObject.Get("spec", name); stored != nil && !spec.Get(name).HasValue() {
				set(o, spec, name, stored)
			}
		}
		return
	}
	if o.Cluster.defaultClass != "" && !o.Saved {
		o.text(spec, "priorityClassName", o.Cluster.defaultClass)
	}
	name, given := spec.Get("priorityClassName").Text(), spec.Get("priority").Text()
	class, known := o.Cluster.class(name)
	_, added := o.Cluster.classes[name]
	o.UsedCluster = o.UsedCluster || added
	renamed := o.priority != nil && o.priority.class != name
	const advice = "name the class in the workload's template, or remove spec.priority and spec.preemptionPolicy " +
		"in an earlier rule, with a where that holds only while priorityClassName is absent"
	switch preemption := spec.Get("preemptionPolicy").Text(); {
	case !known && renamed && given != "" && given == o.priority.value && !o.Cluster.TrustClasses:
		o.refuse("spec.priority", fmt.Sprintf("is still %s, from before priorityClassName became %q, but must be that class's value", given, name), advice)
	case !known, name == "" && o.priority == nil && given != "": // a default class that is not known may explain it
	case given != "" && given != strconv.Itoa(class.value) && (name != "" || renamed):
		o.refuse("spec.priority", fmt.Sprintf("is %s, but must be %d, as priorityClassName is %q", given, class.value, name), advice)
	case preemption != "" && preemption != class.preemption && name != "":
		o.refuse("spec.preemptionPolicy", fmt.Sprintf("is %q, but must be %q, as priorityClassName is %q", preemption, class.preemption, name), advice)
	default:
		o.value(spec, "priority", strconv.Itoa(class.value))
		o.text(spec, "preemptionPolicy", class.preemption)
	}
	o.priority = &givenPriority{name, spec.Get("priority").Text()}
}

func (o *Object) addTolerations() {
	spec := o.podToAdmit()
	if spec == nil {
		return
	}
	for _, taint := range [...]string{wellknown.NotReadyTaint, wellknown.UnreachableTaint} {
		if !tolerates(spec, taint) {
			o.add(spec, "tolerations", o.Request.Literal(`{"key":"`+taint+`","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}`))
		}
	}
}

func tolerates(spec *patch.Document, taint string) bool {
	for _, toleration := range spec.Get("tolerations").Items() {
		key, effect := toleration.Get("key").Text(), toleration.Get("effect").Text()
		if (key == taint || key == "") && (effect == "NoExecute" || effect == "") {
			return true
		}
	}
	return false
}

func (o *Object) protectStorage() {
	finalizer := ""
	switch {
	case !o.creating():
		return
	case o.is("PersistentVolumeClaim"):
		finalizer = "kubernetes.io/pvc-protection"
	case o.is("PersistentVolume"):
		finalizer = "kubernetes.io/pv-protection"
	default:
		return
	}
	metadata := o.Document.Get("metadata")
	for _, present := range metadata.Get("finalizers").Items() {
		if present.Text() == finalizer {
			return
		}
	}
	o.add(metadata, "finalizers", o.Request.Literal(`"`+finalizer+`"`))
}
