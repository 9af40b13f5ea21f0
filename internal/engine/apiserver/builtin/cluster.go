package builtin

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/text/patch"
)

// Cluster holds the stored objects that the plugins read. The zero value knows of none.
// Once it is filled, it can be read from many goroutines.
type Cluster struct {
	// TrustClasses lets a mutation name any PriorityClass. It is for callers that cannot be given classes.
	TrustClasses bool

	limitRanges  map[string][]LimitRange
	accounts     map[[2]string]account // by namespace and name
	classes      map[string]priorityClass
	defaultClass string
}

type account struct {
	noToken     bool
	pullSecrets []string
}

type priorityClass struct {
	value      int
	preemption string
}

// Kinds lists the kinds that [Cluster.Add] takes.
func Kinds() []string { return []string{"LimitRange", "ServiceAccount", "PriorityClass"} }

// Add takes note of an object, which replaces an earlier one of its name. It passes over other kinds.
func (c *Cluster) Add(group, kind, namespace string, object *patch.Document) {
	if c.classes == nil {
		c.limitRanges, c.accounts, c.classes = map[string][]LimitRange{}, map[[2]string]account{}, map[string]priorityClass{}
	}
	name := object.Get("metadata", "name").Text()
	switch groupKind(group, kind) {
	case groupKind("", "LimitRange"):
		others := slices.DeleteFunc(c.limitRanges[namespace], func(r LimitRange) bool { return r.name == name })
		c.limitRanges[namespace] = append(others, ReadLimitRange(object))
	case groupKind("", "ServiceAccount"):
		a := account{noToken: object.Get("automountServiceAccountToken").Text() == "false"}
		for _, secret := range object.Get("imagePullSecrets").Items() {
			a.pullSecrets = append(a.pullSecrets, string(secret.JSON()))
		}
		c.accounts[[2]string{namespace, name}] = a
	case groupKind("scheduling.k8s.io", "PriorityClass"):
		value, _ := strconv.Atoi(object.Get("value").Text())
		c.classes[name] = priorityClass{value, cmp.Or(object.Get("preemptionPolicy").Text(), preemptLower)}
		if object.Get("globalDefault").Text() == "true" && (c.defaultClass == "" || value < c.classes[c.defaultClass].value) {
			c.defaultClass = name
		}
	}
}

// ReadLimitRanges makes a cluster know one namespace's LimitRanges, and no others.
func (c *Cluster) ReadLimitRanges(ctx context.Context, source lookup.Source, memory *lookup.Memory, namespace string) error {
	ranges, err := limitRangesIn(ctx, source, memory, namespace)
	c.limitRanges = map[string][]LimitRange{namespace: ranges}
	return err
}

// class also knows the classes that every cluster has, and what a Pod with none gets.
func (c *Cluster) class(name string) (priorityClass, bool) {
	switch name {
	case "":
		return priorityClass{0, preemptLower}, true
	case "system-cluster-critical":
		return priorityClass{2000000000, preemptLower}, true
	case "system-node-critical":
		return priorityClass{2000001000, preemptLower}, true
	}
	class, ok := c.classes[name]
	return class, ok
}
