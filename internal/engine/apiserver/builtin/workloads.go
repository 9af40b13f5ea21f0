package builtin

import "github.com/usher/usher/internal/text/patch"

const rollingUpdate = "RollingUpdate"

func (o *Object) deployment(spec *patch.Document) {
	o.value(spec, "replicas", "1")
	strategy := o.object(spec, "strategy")
	if o.text(strategy, "type", rollingUpdate); strategy.Get("type").Text() == rollingUpdate {
		rolling := o.object(strategy, "rollingUpdate")
		o.text(rolling, "maxUnavailable", "25%")
		o.text(rolling, "maxSurge", "25%")
	}
	o.value(spec, "revisionHistoryLimit", "10")
	o.value(spec, "progressDeadlineSeconds", "600")
	o.dropZero(spec, "paused", "minReadySeconds")
}

func (o *Object) daemonSet(spec *patch.Document) {
	strategy := o.object(spec, "updateStrategy")
	if o.text(strategy, "type", rollingUpdate); strategy.Get("type").Text() == rollingUpdate {
		rolling := o.object(strategy, "rollingUpdate")
		o.value(rolling, "maxUnavailable", "1")
		o.value(rolling, "maxSurge", "0")
	}
	o.value(spec, "revisionHistoryLimit", "10")
}

func (o *Object) statefulSet(spec *patch.Document) {
	o.value(spec, "replicas", "1")
	o.text(spec, "podManagementPolicy", "OrderedReady")
	strategy := o.object(spec, "updateStrategy")
	if isUnset(strategy.Get("type")) {
		o.text(strategy, "type", rollingUpdate)
		o.object(strategy, "rollingUpdate")
	}
	if strategy.Get("type").Text() == rollingUpdate {
		o.value(strategy.Get("rollingUpdate"), "partition", "0")
		o.value(strategy.Get("rollingUpdate"), "maxUnavailable", "1")
	}
	o.value(spec, "revisionHistoryLimit", "10")
	retention := o.object(spec, "persistentVolumeClaimRetentionPolicy")
	o.text(retention, "whenDeleted", "Retain")
	o.text(retention, "whenScaled", "Retain")
	for _, claim := range spec.Get("volumeClaimTemplates").Items() {
		o.text(claim, "apiVersion", "v1")
		o.text(claim, "kind", "PersistentVolumeClaim")
		o.text(claim.Get("spec"), "volumeMode", "Filesystem")
		o.text(o.object(claim, "status"), "phase", "Pending")
	}
}

func (o *Object) replicationController(spec *patch.Document) {
	o.value(spec, "replicas", "1")
	o.copyTemplateLabels(spec, "selector")
	o.copyTemplateLabels(o.Document.Get("metadata"), "labels")
}

func (o *Object) job(spec *patch.Document) {
	if !spec.Get("parallelism").HasValue() {
		o.value(spec, "completions", "1")
		o.value(spec, "parallelism", "1")
	}
	if spec.Get("backoffLimitPerIndex").HasValue() {
		o.value(spec, "backoffLimit", "2147483647")
	}
	o.value(spec, "backoffLimit", "6")
	o.text(spec, "completionMode", "NonIndexed")
	o.value(spec, "suspend", "false")
	o.value(spec, "manualSelector", "false")
	if spec.Get("podFailurePolicy").HasValue() {
		o.text(spec, "podReplacementPolicy", "Failed")
	}
	o.text(spec, "podReplacementPolicy", "TerminatingOrFailed")
	for _, rule := range spec.Get("podFailurePolicy", "rules").Items() {
		for _, condition := range rule.Get("onPodConditions").Items() {
			o.text(condition, "status", "True")
		}
	}
	o.copyTemplateLabels(o.Document.Get("metadata"), "labels")
}

// cronJob leaves the Job's own defaults until there is a Job.
func (o *Object) cronJob(spec *patch.Document) {
	o.text(spec, "concurrencyPolicy", "Allow")
	o.value(spec, "suspend", "false")
	o.value(spec, "successfulJobsHistoryLimit", "3")
	o.value(spec, "failedJobsHistoryLimit", "1")
	o.object(spec.Get("jobTemplate"), "metadata")
}

// copyTemplateLabels fills a map that is empty.
func (o *Object) copyTemplateLabels(in *patch.Document, name string) {
	if in.Get(name).Len() > 0 {
		return
	}
	for key, value := range o.Document.Get("spec", "template", "metadata", "labels").Members() {
		set(o, o.object(in, name), key, value)
	}
}
