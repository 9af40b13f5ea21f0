package model

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/podview"
)

// A Verb is what a rule does.
type Verb interface {
	write(*writer) (key string, value *yaml.Node)
	isIdle() bool
}

type busy struct{}

func (busy) isIdle() bool { return false }

// Require makes a finding unless the condition is true. One that is always false is written as a deny.
type Require struct{ Condition }

func (v Require) isIdle() bool { return v.IsTrue() }

func (v Require) write(w *writer) (string, *yaml.Node) {
	return "require", w.conditions(v.Condition, true)
}

// Deny refuses all that the rule selects.
type Deny struct {
	busy
	Message Value
}

func (v Deny) write(w *writer) (string, *yaml.Node) { return "deny", w.value(v.Message) }

// PodSecurity enforces a level, as of a Version if there is one.
type PodSecurity struct {
	busy
	Level, Version string
}

func (v PodSecurity) write(w *writer) (string, *yaml.Node) {
	value := w.plain(v.Level)
	if v.Version != "" {
		value = flow(mapping(entry{"level", value}, entry{"version", w.plain(v.Version)}))
	}
	return "podSecurity", value
}

// RequireImages judges images in their full form, and those of image volumes too.
type RequireImages struct {
	busy
	Registries, DenyTags []string
	Digest               bool
}

func (v RequireImages) write(w *writer) (string, *yaml.Node) {
	return "requireImages", flow(mapping(entry{"registries", w.plains(v.Registries)}, entry{"denyTags", w.plains(v.DenyTags)}, flag("digest", v.Digest)))
}

// Amounts are quantities by the name of their resource.
type Amounts = map[string]string

// RequireResources counts a value at pod level, and a limit of 0 as none.
type RequireResources struct {
	busy
	Requests, Limits   []string
	Min, Max, MaxRatio Amounts
}

func (v RequireResources) write(w *writer) (string, *yaml.Node) {
	return "requireResources", flow(mapping(entry{"requests", w.plains(v.Requests)}, entry{"limits", w.plains(v.Limits)},
		entry{"min", w.pairs(v.Min)}, entry{"max", w.pairs(v.Max)}, entry{"maxRatio", w.pairs(v.MaxRatio)}))
}

// DefaultResources fills in amounts, and bends them to keep the pod valid.
type DefaultResources struct {
	busy
	Requests, Limits Amounts
}

func (v DefaultResources) write(w *writer) (string, *yaml.Node) {
	return "defaultResources", mapping(entry{"requests", w.pairs(v.Requests)}, entry{"limits", w.pairs(v.Limits)})
}

// RewriteImages maps each from to its to.
type RewriteImages map[string]string

func (v RewriteImages) isIdle() bool { return len(v) == 0 }

func (v RewriteImages) write(w *writer) (string, *yaml.Node) {
	return "rewriteImages", sequence(slice.Map(slices.Sorted(maps.Keys(v)), func(from string) *yaml.Node {
		return flow(mapping(entry{"from", w.plain(from)}, entry{"to", w.plain(v[from])}))
	})...)
}

// An Edit writes a value.
type Edit struct {
	Path  Path
	Value Value
	// ReplaceZero is for Default.
	ReplaceZero bool
	// Key and First are for Append.
	Key   string
	First bool
}

type (
	// Set overwrites fields.
	Set []Edit
	// Default writes the fields that are absent.
	Default []Edit
	// Append adds the items that a list lacks.
	Append []Edit
	// Remove takes fields and items out.
	Remove []Path
)

func (v Set) isIdle() bool     { return len(v) == 0 }
func (v Default) isIdle() bool { return len(v) == 0 }
func (v Append) isIdle() bool  { return len(v) == 0 }
func (v Remove) isIdle() bool  { return len(v) == 0 }

func (v Set) write(w *writer) (string, *yaml.Node)     { return "set", w.edits(v) }
func (v Default) write(w *writer) (string, *yaml.Node) { return "default", w.edits(v) }
func (v Append) write(w *writer) (string, *yaml.Node)  { return "append", w.edits(v) }

func (v Remove) write(w *writer) (string, *yaml.Node) {
	return "remove", flow(sequence(slice.Map(v, func(p Path) *yaml.Node { return text(w.path(p)) })...))
}

func (w *writer) edits(all []Edit) *yaml.Node {
	return sequence(slice.Map(all, func(e Edit) *yaml.Node {
		return flow(mapping(entry{"path", text(w.writtenPath(e.Path))}, entry{"key", w.optional(e.Key)}, entry{"value", w.value(e.Value)},
			flag("replaceZero", e.ReplaceZero), flag("first", e.First)))
	})...)
}

// Inject adds to a pod what it has nothing of that name for.
type Inject struct {
	busy
	Sidecars, InitContainers, Containers, Volumes []Value
	// Mounts and Env go to the pod's own containers of the AppTypes, or to its regular ones.
	Mounts, Env []Value
	AppTypes    podview.ContainerType
	First       bool
}

func (v Inject) write(w *writer) (string, *yaml.Node) {
	list := func(key string, items []Value) entry {
		return entry{key, filled(sequence(slice.Map(items, w.value)...))}
	}
	app := mapping(entry{"containerTypes", containerTypes(v.AppTypes)}, list("volumeMounts", v.Mounts), list("env", v.Env))
	return "inject", mapping(flag("first", v.First), list("sidecars", v.Sidecars), list("initContainers", v.InitContainers),
		list("containers", v.Containers), list("volumes", v.Volumes), entry{"app", filled(app)})
}
