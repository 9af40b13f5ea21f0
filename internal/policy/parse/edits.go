package parse

import (
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

func setVerb(list yamlform.Value) tree.Verb {
	verb := &tree.Edits{}
	for _, v := range list.Some() {
		verb.All = append(verb.All, edit(v.Keys("path", "value"), terms.Set))
	}
	return verb
}

func defaultVerb(list yamlform.Value) tree.Verb {
	verb := &tree.Edits{}
	for _, v := range list.Some() {
		operation := terms.Fill
		if v.Keys("path", "value", "replaceZero").Get("replaceZero").Bool() {
			operation = terms.FillZero
		}
		verb.All = append(verb.All, edit(v, operation))
	}
	return verb
}

func edit(v yamlform.Value, operation terms.Operation) tree.Edit {
	return tree.Edit{At: v.Position(), Operation: operation, Path: writtenPath(v.Get("path")), Value: writtenValue(v.Get("value"))}
}

func appendVerb(list yamlform.Value) tree.Verb {
	verb := &tree.Edits{}
	for _, v := range list.Some() {
		a := edit(v.Keys("path", "value", "key", "first"), terms.Append)
		a.First = v.Get("first").Bool()
		if a.Key = v.Get("key").Text(); a.Key != "" && a.Value.Document != nil && a.Value.Text.Whole() == nil && a.Value.Member(a.Key) == nil {
			v.Get("key").Fail("the value has no field %q to know it by", a.Key)
		}
		verb.All = append(verb.All, a)
	}
	return verb
}

func removeVerb(list yamlform.Value) tree.Verb {
	verb := &tree.Edits{}
	for _, v := range list.Some() {
		p := scope{}.path(v)
		if n := len(p.Steps); n > 0 && p.Steps[n-1].Kind == fieldpath.Index {
			v.Fail("%s would take out one more item each time the object is reviewed: pick it with [name=…], or with each and where", p)
		}
		verb.All = append(verb.All, tree.Edit{At: v.Position(), Operation: terms.Remove, Path: p})
	}
	return verb
}

func injectVerb(v yamlform.Value) tree.Verb {
	v.Keys("sidecars", "initContainers", "containers", "volumes", "app", "first")
	app := v.Get("app").Keys("volumeMounts", "env", "containerTypes")
	total := 0
	items := func(list yamlform.Value, required ...string) (all []*tree.Value) {
		for _, item := range list.Some() {
			for _, key := range required {
				item.Get(key).Required()
			}
			all = append(all, writtenValue(item))
		}
		total += len(all)
		return all
	}
	in := &tree.Inject{
		Sidecars:       items(v.Get("sidecars"), "name", "image"),
		InitContainers: items(v.Get("initContainers"), "name", "image"),
		Containers:     items(v.Get("containers"), "name", "image"),
		Volumes:        items(v.Get("volumes"), "name"),
		Mounts:         items(app.Get("volumeMounts"), "mountPath", "name"),
		Env:            items(app.Get("env"), "name"),
		First:          v.Get("first").Bool(),
	}
	for _, sidecar := range v.Get("sidecars").Items() {
		sidecar.Get("restartPolicy").Choice(0, "Always")
	}
	for _, item := range app.Get("containerTypes").Some() {
		in.AppTypes |= containerType(item)
	}
	switch {
	case total == 0:
		v.Fail("inject adds nothing: give it sidecars, initContainers, containers, volumes or app")
	case in.AppTypes != 0 && len(in.Mounts)+len(in.Env) == 0:
		app.Warn("no-effect", "containerTypes has no effect without volumeMounts or env beside it: add them, or leave app out")
	case in.First && len(in.Sidecars)+len(in.InitContainers)+len(in.Containers) == 0:
		v.Get("first").Warn("no-effect", "first has no effect, since the rule adds no container: leave it out")
	}
	if in.AppTypes == 0 {
		in.AppTypes = podview.Regular
	}
	return in
}

func writtenValue(v yamlform.Value) *tree.Value {
	if v.Required().Tag() == yamldoc.Null {
		v.Fail("%s is empty; to take a field out, use remove", v.Key())
	}
	return scope{}.value(v, v.Document())
}

// value reads v, which document is as JSON.
func (s scope) value(v yamlform.Value, document *patch.Document) *tree.Value {
	out := &tree.Value{At: v.Position(), Key: v.Key(), Document: document.Clone()}
	switch {
	case document.IsScalar():
		out.Text = s.text(v)
	case document.Kind() == patch.Array:
		for i, item := range v.Items() {
			out.Children = append(out.Children, s.value(item, document.Index(i)))
		}
	case document.Kind() == patch.Object:
		for key, entry := range v.Entries() {
			if strings.Contains(key, opening) {
				entry.Warn("literal-reference", "${{ }} works in values, not in keys: to compute a name, put it in a path's brackets")
			}
			out.Children = append(out.Children, s.value(entry, document.Get(key)))
		}
	}
	return out
}
