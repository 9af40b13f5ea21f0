package podview

import "github.com/usher/usher/internal/text/patch"

// A mender makes an edited pod consistent again. It answers only for what differs from
// the submitted pod: a fault that the author wrote is for the API server to report.
// Every place that it writes is one that it has just read, so no write can fail.
type mender struct {
	pod, submitted *patch.Document
	// system is the pod whose spec.os counts.
	system *patch.Document
	// A template has no derived fields yet. onHost is about the submitted pod.
	yielding, template, onHost bool
	containers                 map[string]*patch.Document
}

func (m *mender) mend() {
	if m.pod.Get("spec").Kind() != patch.Object {
		return
	}
	m.dropConflicts()
	m.followAccountAlias()
	if !m.template {
		m.defaultAccount()
		m.dropToken()
		m.dropOverhead()
		if m.onHost {
			m.followHostPorts()
		}
	}
	m.dropHostNetwork()
	m.fitResources()
}

// original returns a container as it was submitted, or nil if an edit added it.
func (m *mender) original(container *patch.Document) *patch.Document {
	if m.containers == nil {
		m.containers = ByName(m.submitted)
	}
	return m.containers[container.Get("name").Text()]
}

// changed reports whether a field of the spec differs from the submitted one.
func (m *mender) changed(field string) bool {
	return !m.pod.Get("spec", field).Equal(m.submitted.Get("spec", field))
}

// HasItem reports whether a list has a wanted item.
func HasItem(list *patch.Document, wanted func(*patch.Document) bool) bool {
	for _, item := range list.Items() {
		if wanted(item) {
			return true
		}
	}
	return false
}

// removeItems takes items out of a list, and the list out of its owner if none is left.
func removeItems(list *patch.Document, remove func(*patch.Document) bool) {
	had := list.Len()
	if list.RemoveFunc(remove); had > 0 && list.Len() == 0 {
		list.Remove()
	}
}

func isTrue(value *patch.Document) bool  { return value.Text() == "true" }
func isFalse(value *patch.Document) bool { return value.Text() == "false" }
