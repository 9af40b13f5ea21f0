package apiserver

import (
	"strings"

	"github.com/usher/usher/internal/text/patch"
)

// In v1, an autoscaler keeps what only v2 has fields for as JSON in annotations.
const autoscalerPrefix = "autoscaling.alpha.kubernetes.io/"

// An autoscalerPart is the spec or the status, whose metrics are alike but for their names.
type autoscalerPart struct {
	name, metrics, annotation string
	// amount is the member of a metric that has its value.
	amount string
}

func autoscalerParts() [2]autoscalerPart {
	return [...]autoscalerPart{{"spec", "metrics", "metrics", "target"}, {"status", "currentMetrics", "current-metrics", "current"}}
}

// cpu is v1's field for the one metric that it knows.
func (p autoscalerPart) cpu() string { return p.amount + "CPUUtilizationPercentage" }

// moves pairs each field of a metric's source in v1 with its path in v2.
func (p autoscalerPart) moves(source string) [][]string {
	moves := [][]string{
		{p.amount + "AverageUtilization", p.amount, "averageUtilization"}, {p.amount + "Value", p.amount, "value"}, {"metricName", "metric", "name"},
	}
	average, selector := []string{p.amount + "AverageValue", p.amount, "averageValue"}, []string{"selector", "metric", "selector"}
	switch source {
	case "object":
		average[0], moves = "averageValue", append(moves, []string{"target", "describedObject"})
	case "external":
		selector[0] = "metricSelector"
	}
	return append(moves, average, selector)
}

// The errors that this file drops are those of a field of the wrong shape, which is left for rules to report.

func autoscalerToV2(object *patch.Document) {
	annotations := object.Get("metadata", "annotations")
	take := func(name string) *patch.Document {
		value, _ := patch.Parse(annotations.Get(autoscalerPrefix + name).Text()) // the API server drops a broken one too
		annotations.Remove(autoscalerPrefix + name)
		return value
	}
	for _, p := range autoscalerParts() {
		part := object.Get(p.name)
		for _, metric := range take(p.annotation).Items() {
			for name, source := range metric.Members() {
				p.sourceToV2(name, source)
			}
			_ = object.Append(metric, p.name, p.metrics)
		}
		// The annotation of the status has the CPU too.
		cpu, none := part.Get(p.cpu()), part.Get(p.metrics).Len() == 0
		if p.name == "spec" && none || cpu.HasValue() && (p.name == "spec" || none) {
			metric, _ := patch.Parse(`{"type":"Resource","resource":{"name":"cpu","` + p.amount + `AverageUtilization":80}}`)
			if cpu.HasValue() {
				_ = metric.Set(cpu, "resource", p.amount+"AverageUtilization")
			}
			p.sourceToV2("resource", metric.Get("resource"))
			_ = object.Append(metric, p.name, p.metrics)
		}
		part.Remove(p.cpu())
	}
	if behavior := take("behavior"); behavior.Len() > 0 {
		_ = object.Set(recased(behavior, strings.ToLower), "spec", "behavior")
	}
	if conditions := take("conditions"); conditions.Len() > 0 {
		_ = object.Set(conditions, "status", "conditions")
	}
	if annotations.Len() == 0 {
		object.Remove("metadata", "annotations")
	}
}

func (p autoscalerPart) sourceToV2(name string, source *patch.Document) {
	if source.Kind() != patch.Object {
		return
	}
	early := source.Clone()
	for _, move := range p.moves(name) {
		source.Remove(move[0])
	}
	for _, move := range p.moves(name) {
		if value := early.Get(move[0]); value.HasValue() {
			_ = source.Set(value, move[1:]...)
		}
	}
	for _, kind := range [...][2]string{{"value", "Value"}, {"averageValue", "AverageValue"}, {"averageUtilization", "Utilization"}} {
		if p.name == "spec" && source.Get(p.amount, kind[0]) != nil {
			_ = source.Set(kind[1], p.amount, "type")
		}
	}
}

func autoscalerToV1(object *patch.Document) {
	keep := func(name string, value *patch.Document) {
		if value.Len() > 0 {
			_ = object.Set(string(value.JSON()), "metadata", "annotations", autoscalerPrefix+name)
		}
	}
	for _, p := range autoscalerParts() {
		part := object.Get(p.name)
		others, _ := patch.Parse("[]")
		for _, metric := range part.Get(p.metrics).Items() {
			cpu := metric.Get("resource", p.amount, "averageUtilization")
			isCPU := cpu.HasValue() && metric.Get("resource", "name").Text() == "cpu"
			if isCPU && part.Get(p.cpu()) == nil {
				_ = part.Set(cpu, p.cpu())
			}
			if !isCPU || p.name == "status" {
				for name, source := range metric.Members() {
					p.sourceToV1(name, source)
				}
				_ = others.Append(metric)
			}
		}
		keep(p.annotation, others)
		part.Remove(p.metrics)
	}
	keep("behavior", recased(object.Get("spec", "behavior"), strings.ToUpper))
	keep("conditions", object.Get("status", "conditions"))
	object.Remove("spec", "behavior")
	object.Remove("status", "conditions")
}

func (p autoscalerPart) sourceToV1(name string, source *patch.Document) {
	if source.Kind() != patch.Object {
		return
	}
	late := source.Clone()
	for _, move := range p.moves(name) {
		source.Remove(move[1])
	}
	if name == "object" {
		_ = source.Set("0", p.amount+"Value") // v1 cannot leave it out
	}
	for _, move := range p.moves(name) {
		if value := late.Get(move[1:]...); value.HasValue() {
			_ = source.Set(value, move[0])
		}
	}
}

// recased returns a copy without nulls, in which each member's name starts in another case.
func recased(value *patch.Document, toCase func(string) string) *patch.Document {
	if !value.IsCollection() {
		return value
	}
	copied := value.Clone()
	copied.RemoveFunc(func(*patch.Document) bool { return true })
	for _, item := range value.Items() {
		_ = copied.Append(recased(item, toCase))
	}
	for name, member := range value.Members() {
		if name != "" && member.HasValue() {
			_ = copied.Set(recased(member, toCase), toCase(name[:1])+name[1:])
		}
	}
	return copied
}
