package podview

import (
	"strings"

	"github.com/usher/usher/internal/text/patch"
)

// The API server derives some fields from others before it calls a webhook, and never
// takes them back. When an edit changes the source, these bring the derived field along.

// Where and as what the ServiceAccount admission plugin mounts a token.
const (
	tokenVolumePrefix = "kube-api-access-"
	tokenPath         = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// dropToken unmounts the token of a Pod that an edit has told to have none.
func (m *mender) dropToken() {
	const field = "automountServiceAccountToken"
	if !isFalse(m.pod.Get("spec", field)) || !m.changed(field) {
		return
	}
	volumes, unused := m.pod.Get("spec", "volumes"), map[string]bool{}
	for _, volume := range volumes.Items() {
		if name := volume.Get("name").Text(); strings.HasPrefix(name, tokenVolumePrefix) && volume.Get("projected") != nil {
			unused[name] = true
		}
	}
	for _, container := range Containers(m.pod) {
		removeItems(container.Get("volumeMounts"), func(mount *patch.Document) bool {
			name := mount.Get("name").Text()
			_, isToken := unused[name]
			automatic := isToken && mount.Get("mountPath").Text() == tokenPath
			if isToken && !automatic {
				unused[name] = false // its author mounts it elsewhere
			}
			return automatic
		})
	}
	removeItems(volumes, func(volume *patch.Document) bool { return unused[volume.Get("name").Text()] })
}

// followAccountAlias gives an edit to serviceAccountName, or to its old alias, its effect.
// The API server sends both, and reads the alias only where the name is empty.
func (m *mender) followAccountAlias() {
	const name, alias = "serviceAccountName", "serviceAccount"
	switch spec := m.pod.Get("spec"); {
	case spec.Get(name).Text() != "" && spec.Get(name).Equal(spec.Get(alias)), m.submitted.Get("spec", name).Text() == "":
	case spec.Get(name).Text() == "" && !m.changed(alias):
		spec.Remove(alias)
	case spec.Get(alias).Text() != "" && m.changed(alias) && !m.changed(name):
		_ = spec.Set(spec.Get(alias), name)
	}
}

// defaultAccount gives a Pod that an edit left without an account the default one. The API
// server would too, but the edit is repeated after that, and a token needs an account.
func (m *mender) defaultAccount() {
	const name = "serviceAccountName"
	if m.pod.Get("spec", name).Text() == "" && m.submitted.Get("spec", name).Text() != "" {
		_ = m.pod.Set("default", "spec", name)
	}
}

// dropOverhead takes out the overhead of a RuntimeClass that the Pod no longer has,
// for which it would be refused. The API server then writes that of the new class.
func (m *mender) dropOverhead() {
	if m.pod.Get("spec", "overhead") != nil && m.changed("runtimeClassName") && !m.changed("overhead") &&
		m.submitted.Get("spec", "runtimeClassName").HasValue() {
		m.pod.Remove("spec", "overhead")
	}
}

// followHostPorts is for a Pod that was submitted on the host's network, where each
// port was given a hostPort of its own number. They would stay open on the node.
func (m *mender) followHostPorts() {
	onHost := isTrue(m.pod.Get("spec", "hostNetwork"))
	for _, container := range Containers(m.pod) {
		derived := map[string]bool{}
		for _, port := range m.original(container).Get("ports").Items() {
			derived[port.Get("containerPort").Text()] = true
		}
		for _, port := range container.Get("ports").Items() {
			switch host, own := port.Get("hostPort"), port.Get("containerPort"); {
			case host == nil || own == nil:
			case onHost && derived[host.Text()]:
				_ = host.Set(own)
			case derived[host.Text()]:
				host.Remove()
			}
		}
	}
}
