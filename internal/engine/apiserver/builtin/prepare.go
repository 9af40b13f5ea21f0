package builtin

import "github.com/usher/usher/internal/text/patch"

// resetsStatus reports whether the request's own status is thrown away.
func (o *Object) resetsStatus() bool {
	registering := o.is("Node") && o.creating() // a kubelet registers with its status
	return o.HasStatus && o.Request.Subresource == "" && !registering
}

func (o *Object) dropStatus() {
	if o.resetsStatus() && o.Request.OldObject.Get("status") == nil {
		o.remove(o.Document, "status")
	}
}

func (o *Object) keepStatus() {
	if stored := o.Request.OldObject.Get("status"); o.resetsStatus() && stored != nil && !stored.Equal(o.Document.Get("status")) {
		o.remove(o.Document, "status") // so that no edit of that one is undone in this one
		set(o, o.Document, "status", stored)
	}
}

func (o *Object) keepAllButStatus() {
	if !o.Defined || o.Request.Subresource != "status" || o.Request.OldObject == nil {
		return
	}
	kept := o.Request.OldObject.Clone()
	if kept.Remove("status"); o.Document.Get("status") != nil {
		_ = kept.Set(o.Document.Get("status"), "status") // else the old one is no object
	}
	o.change(o.Document, kept)
}

func (o *Object) generateName() {
	metadata := o.Document.Get("metadata")
	if prefix := metadata.Get("generateName").Text(); prefix != "" && o.creating() {
		const longest = 63 - len(RandomSuffix)
		o.text(metadata, "name", prefix[:min(len(prefix), longest)]+RandomSuffix)
	}
}

// NameAfter is the step that gives a Pod the prefix of a workload whose own name was generated.
func NameAfter(workload *patch.Document) Step {
	return Step{"names the Pod after its workload", Routine, func(o *Object) {
		set(o, o.Document.Get("metadata"), "generateName", workload.Get("metadata", "name").Text()+"-")
	}}
}
