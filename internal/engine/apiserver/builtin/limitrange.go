package builtin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/text/patch"
)

// A LimitRange is a stored one, as the plugin reads it. It can be shared among goroutines.
type LimitRange struct {
	name   string
	bounds []bounds
	// requests and limits are a container's defaults.
	requests, limits amounts
}

// bounds hold for each Container, Pod or PersistentVolumeClaim.
type bounds struct {
	of              string
	min, max, ratio amounts
}

// amounts are by the resource's name.
type amounts map[string]quantity.Amount

func readAmounts(lists ...*patch.Document) amounts {
	read := amounts{}
	for _, list := range lists {
		for name, value := range list.Members() {
			if amount, ok := quantity.Of(value); ok {
				read[name] = amount
			}
		}
	}
	return read
}

func (a amounts) names() []string { return slices.Sorted(maps.Keys(a)) }

// ReadLimitRange reads a manifest or a stored object.
func ReadLimitRange(object *patch.Document) LimitRange {
	r := LimitRange{name: object.Get("metadata", "name").Text(), requests: amounts{}, limits: amounts{}}
	for _, item := range object.Get("spec", "limits").Items() {
		least, most, limits := item.Get("min"), item.Get("max"), item.Get("default")
		b := bounds{item.Get("type").Text(), readAmounts(least), readAmounts(most), readAmounts(item.Get("maxLimitRequestRatio"))}
		if r.bounds = append(r.bounds, b); b.of == "Container" {
			// A LimitRange has defaults of its own: each list here fills the gaps of the next.
			maps.Copy(r.limits, readAmounts(most, limits))
			maps.Copy(r.requests, readAmounts(least, most, limits, item.Get("defaultRequest")))
		}
	}
	return r
}

func (o *Object) applyLimitRanges() {
	if !o.is("Pod") || !o.creating() {
		return
	}
	for _, r := range o.Cluster.limitRanges[o.Request.Namespace] {
		o.UsedCluster = true
		var filled []string
		for _, list := range [...][2]string{{"containers", "container"}, {"initContainers", "init container"}} {
			for _, container := range o.Document.Get("spec", list[0]).Items() {
				who := " for " + list[1] + " " + container.Get("name").Text()
				if names := o.fillAmounts(container, "requests", r.requests); names != "" {
					filled = append(filled, names+" request"+who)
				}
				if names := o.fillAmounts(container, "limits", r.limits); names != "" {
					filled = append(filled, names+" limit"+who)
				}
			}
		}
		if len(filled) > 0 {
			annotations := o.object(o.Document.Get("metadata"), "annotations")
			set(o, annotations, "kubernetes.io/limit-ranger", "LimitRanger plugin set: "+strings.Join(filled, "; "))
		}
	}
}

// fillAmounts returns the names of the resources that the container lacked.
func (o *Object) fillAmounts(container *patch.Document, list string, defaults amounts) string {
	lacking := slices.DeleteFunc(defaults.names(), func(name string) bool { return container.Get("resources", list, name).HasValue() })
	for _, name := range lacking {
		set(o, o.object(container.Get("resources"), list), name, defaults[name].Text)
	}
	return strings.Join(lacking, ", ")
}

func (o *Object) checkLimitRanges() {
	if !o.creating() || !o.is("Pod") && !o.is("PersistentVolumeClaim") {
		return
	}
	for _, r := range o.Cluster.limitRanges[o.Request.Namespace] {
		for _, b := range r.bounds {
			for _, fault := range o.outside(b) {
				o.refuse(fault.Field, fault.Message, fmt.Sprintf("the LimitRange %s, for each %s", r.name, b.of))
			}
		}
	}
}

func (o *Object) outside(b bounds) (faults []Refusal) {
	switch {
	case b.of == "Container":
		for role, container := range podview.Containers(o.Document) {
			if resources := container.Get("resources"); role != podview.Ephemeral {
				faults = append(faults, b.check(fieldOf(resources), readAmounts(resources.Get("requests")), readAmounts(resources.Get("limits")), "limits")...)
			}
		}
	case b.of != o.Request.Kind.Kind:
	case b.of == "Pod":
		faults = b.check("spec.resources", o.podAmounts("requests", b), o.podAmounts("limits", b), "limits")
	default:
		faults = b.check("spec.resources", readAmounts(o.Document.Get("spec", "resources", "requests")), nil, "requests")
	}
	return faults
}

// podAmounts gives the Pod's own amount of each bounded resource, or else its containers' total.
func (o *Object) podAmounts(list string, b bounds) amounts {
	sums := amounts{}
	for _, name := range slices.Concat(b.min.names(), b.max.names(), b.ratio.names()) {
		if sum, some, _ := total(o.Document, list, name); some {
			sums[name] = quantity.Amount{Value: sum, Text: sum.String()}
		}
	}
	maps.Copy(sums, readAmounts(o.Document.Get("spec", "resources", list)))
	return sums
}

// check holds requests and limits to the bounds. A maximum needs an amount in the list named capped.
func (b bounds) check(field string, requests, limits amounts, capped string) (faults []Refusal) {
	lists := map[string]amounts{"requests": requests, "limits": limits}
	compare := func(bound amounts, beyond int, wanted, required string) {
		for _, name := range bound.names() {
			for _, list := range [...]string{"requests", "limits"} {
				if amount, ok := lists[list][name]; ok && amount.Cmp(bound[name]) == beyond || !ok && list == required {
					faults = append(faults, Refusal{
						Field:   field + "." + list + "." + name,
						Message: fmt.Sprintf("is %s, but must be %s %s", cmp.Or(amount.Text, "not set"), wanted, bound[name].Text),
					})
				}
			}
		}
	}
	compare(b.min, -1, "at least", "requests")
	compare(b.max, +1, "at most", capped)
	for _, name := range b.ratio.names() {
		if request, limit := requests[name].Float(), limits[name].Float(); request == 0 || limit == 0 || limit/request > b.ratio[name].Float()*(1+1e-9) {
			faults = append(faults, Refusal{
				Field:   field + ".limits." + name,
				Message: fmt.Sprintf("is %s, but must be at most %s times a request that is set", cmp.Or(limits[name].Text, "not set"), b.ratio[name].Text),
			})
		}
	}
	return faults
}
