package podview

import (
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/text/patch"
)

// The API server refuses some pairs of fields. Where an edit makes such a pair, the
// field that would have no meaning is dropped. If the author wrote that one, the other is.
// An edit that takes a privilege away is never dropped: the API server refuses a Pod that needs it.

const securityContext = "securityContext"

// invitesConflict reports a pod for which a common default is half of such a pair.
func invitesConflict(pod *patch.Document) bool {
	spec := pod.Get("spec")
	if spec.Get("os", "name").Text() == "windows" || spec.Get("resources").Len() > 0 || sharesHost(spec) || hasProfileAnnotation(pod) {
		return true
	}
	for _, container := range Containers(pod) {
		if alwaysEscalates(container.Get(securityContext)) || container.Get("volumeDevices") != nil {
			return true
		}
	}
	return false
}

func sharesHost(spec *patch.Document) bool {
	return isTrue(spec.Get("hostNetwork")) || isTrue(spec.Get("hostPID")) || isTrue(spec.Get("hostIPC"))
}

// alwaysEscalates follows the API server, which knows the capability only by this spelling.
func alwaysEscalates(security *patch.Document) bool {
	isAdmin := func(capability *patch.Document) bool { return capability.Text() == "CAP_SYS_ADMIN" }
	return HasItem(security.Get("capabilities", "add"), isAdmin) || isTrue(security.Get("privileged"))
}

func (m *mender) dropConflicts() {
	m.dropForeignFields()
	m.dropProfileConflicts()
	hasDevices := false
	for _, container := range Containers(m.pod) {
		m.allowEscalation(container)
		if container.Get("volumeDevices").Len() > 0 {
			hasDevices = true
			m.dropMountsOfDevices(container)
		}
	}
	spec := m.pod.Get("spec")
	if isFalse(spec.Get("hostUsers")) && sharesHost(spec) {
		m.dropEither("hostUsers", "hostNetwork", "hostPID", "hostIPC")
	}
	// Anyone may ask for a block device, so that must be no way out of a user namespace that is forced.
	if isFalse(spec.Get("hostUsers")) && hasDevices && m.yielding {
		m.dropEither("hostUsers")
	}
	if isTrue(spec.Get("shareProcessNamespace")) && isTrue(spec.Get("hostPID")) {
		m.dropEither("shareProcessNamespace", "hostPID")
	}
	if spec.Get("schedulingGates").Len() > 0 && spec.Get("nodeName").Text() != "" {
		m.dropEither("schedulingGates", "nodeName")
	}
}

func (m *mender) allowEscalation(container *patch.Document) {
	security := container.Get(securityContext)
	if !isFalse(security.Get("allowPrivilegeEscalation")) || !alwaysEscalates(security) {
		return
	}
	if was := m.original(container); !fixed.Revert(container, was, securityContext, "allowPrivilegeEscalation") {
		fixed.Revert(container, was, securityContext, "privileged")
		if alwaysEscalates(security) {
			fixed.Revert(container, was, securityContext, "capabilities", "add")
		}
	}
}

// dropMountsOfDevices takes out the added mounts whose volume or path the container uses for a block device.
func (m *mender) dropMountsOfDevices(container *patch.Document) {
	names, paths := map[string]bool{}, map[string]bool{}
	for _, device := range container.Get("volumeDevices").Items() {
		names[device.Get("name").Text()], paths[device.Get("devicePath").Text()] = true, true
	}
	written := fixed.ByIdentity(m.original(container).Get("volumeMounts"))
	removeItems(container.Get("volumeMounts"), func(mount *patch.Document) bool {
		return written[fixed.Identity(mount)] == nil && (names[mount.Get("name").Text()] || paths[mount.Get("mountPath").Text()])
	})
}

// dropEither reverts a field of the spec or, if no edit changed it, those that it conflicts with.
func (m *mender) dropEither(field string, others ...string) {
	if !fixed.Revert(m.pod, m.submitted, "spec", field) {
		for _, other := range others {
			fixed.Revert(m.pod, m.submitted, "spec", other)
		}
	}
}

// dropForeignFields reverts the fields that the pod's operating system lacks.
func (m *mender) dropForeignFields() {
	if m.system.Get("spec", "os") == nil {
		return
	}
	if m.changed("os") && len(foreignFields(m.submitted, m.system)) > 0 {
		fixed.Revert(m.pod, m.submitted, "spec", "os")
	}
	for _, field := range foreignFields(m.pod, m.system) {
		was := m.submitted.Get("spec")
		if field.owner != m.pod.Get("spec") {
			was = m.original(field.owner)
		}
		fixed.Revert(field.owner, was, field.names...)
	}
}

// An ownedField is a place in a pod's spec or in a container.
type ownedField struct {
	owner *patch.Document
	names []string
}

// foreignFields lists what pod has and the operating system that system names lacks.
func foreignFields(pod, system *patch.Document) (fields []ownedField) {
	os, spec := system.Get("spec", "os", "name").Text(), pod.Get("spec")
	inSecurityContext := func(owner *patch.Document) {
		for name, value := range owner.Get(securityContext).Members() {
			if value.HasValue() && (os == "windows" && isLinuxOnly(name) || os == "linux" && name == "windowsOptions") {
				fields = append(fields, ownedField{owner, []string{securityContext, name}})
			}
		}
	}
	inSecurityContext(spec)
	for _, container := range Containers(pod) {
		inSecurityContext(container)
	}
	if os != "windows" {
		return fields
	}
	for name, value := range spec.Members() {
		switch name {
		case "hostPID", "hostIPC":
			if isTrue(value) {
				fields = append(fields, ownedField{spec, []string{name}})
			}
		case "hostUsers", "shareProcessNamespace", "resources":
			if value.HasValue() {
				fields = append(fields, ownedField{spec, []string{name}})
			}
		}
	}
	return fields
}

// isLinuxOnly is about a member of a pod's or a container's security context.
func isLinuxOnly(name string) bool { return name != "windowsOptions" && name != "runAsNonRoot" }

// dropHostNetwork reverts a move to the host's network if a port is mapped to another there.
func (m *mender) dropHostNetwork() {
	if !isTrue(m.pod.Get("spec", "hostNetwork")) {
		return
	}
	for _, container := range Containers(m.pod) {
		for _, port := range container.Get("ports").Items() {
			if host := port.Get("hostPort"); host.HasValue() && host.Text() != "0" && !host.Equal(port.Get("containerPort")) {
				fixed.Revert(m.pod, m.submitted, "spec", "hostNetwork")
				return
			}
		}
	}
}
