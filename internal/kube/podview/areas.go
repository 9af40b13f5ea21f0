package podview

import "github.com/usher/usher/internal/kube/target"

// Areas is a set of the parts of a pod that an edit can change without touching another.
type Areas uint16

// An area is the fields of one name, in the pod and in its containers.
const (
	Labels Areas = 1 << iota
	Annotations
	Resources
	Variables
	Mounts
	Volumes
	Images
	Security
	// Elsewhere is every other field, and which containers there are. Every mutation counts as
	// reading it, since the names of the object and of its containers are there.
	Elsewhere

	AreaCount        = iota
	Everywhere Areas = 1<<AreaCount - 1
)

// AreaOf takes the name of a field of metadata, of a pod's spec or of a container.
func AreaOf(field string) Areas {
	switch field {
	case "labels":
		return Labels
	case "annotations":
		return Annotations
	case "resources":
		return Resources
	case "env":
		return Variables
	case "volumeMounts":
		return Mounts
	case "volumes":
		return Volumes
	case "image":
		return Images
	case securityContext:
		return Security
	}
	return Elsewhere
}

// KeepsAreasApart reports whether an edit to one area has no bearing on a mutation that reads
// only others. That holds for a new pod of a built-in kind, until the guard has to step in. On
// an update, what may change depends on the whole object.
func (g Guard) KeepsAreasApart() bool {
	return g.scope == everything && !g.fragile && !g.mended &&
		g.req.Operation == target.Create && g.req.Subresource == "" && g.req.Template == ""
}
