package evaluate

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

func (p *pass) inject(in *plan.Injection) {
	pod := p.pod()
	taken := map[string]bool{}
	for _, container := range podview.Containers(pod) {
		taken[container.Get("name").Text()] = true
	}
	var initFront, front *int
	sidecarFront := new(0)
	if in.First {
		sidecarFront, front = new(frontOf(in, pod.Get("spec", "initContainers"))), new(frontOf(in, pod.Get("spec", "containers")))
		initFront = sidecarFront
	}
	own := p.addContainers(make([]string, 0, 4), in.Sidecars, taken, sidecarFront, "initContainers")
	own = p.addContainers(own, in.InitContainers, taken, initFront, "initContainers")
	own = p.addContainers(own, in.Containers, taken, front, "containers")
	p.addVolumes(in.Volumes)
	isApp := func(at *binding) bool {
		return in.AppTypes.Has(at.role) && !slices.Contains(own, at.container.Get("name").Text())
	}
	p.addMounts(in.Mounts, isApp)
	p.addVariables(in.Env, isApp)
}

// frontOf returns the position after the containers that earlier rules put first.
func frontOf(in *plan.Injection, list *patch.Document) (position int) {
	for i, container := range list.Items() {
		name := container.Get("name").Text()
		switch at := slices.IndexFunc(in.Earlier, func(n plan.Injected) bool { return n.Matches(name) }); {
		case at < 0:
			return position
		case in.Earlier[at].First:
			position = i + 1
		}
	}
	return position
}

// addContainers adds to a list of the pod's spec those whose names are not taken, at
// *position or else at the end. It appends all their names to own.
func (p *pass) addContainers(own []string, parts []plan.Item, taken map[string]bool, position *int, field string) []string {
	pod := p.pod()
	for _, part := range parts {
		for at := range p.bindings(part.Level) {
			id, ok := p.idOf(part, at)
			if !ok || !p.holdsList(fieldpath.At(pod, "spec", field), at) {
				continue
			}
			own = append(own, id)
			list := pod.Get("spec", field)
			where := list.Len()
			if position != nil {
				where = *position
			}
			if !taken[id] {
				item := p.render(part.Value, at)
				if item == nil {
					continue
				}
				taken[id] = true
				yieldToPod(item.Get("resources"), pod.Get("spec", "resources"))
				if !p.fitResources(at, item.Get("resources"), nil) {
					continue
				}
				p.check(pod.Insert(where, item, "spec", field))
			} else if list.Index(where).Get("name").Text() != id {
				continue
			}
			if position != nil {
				*position++
			}
		}
	}
	return own
}

func (p *pass) idOf(part plan.Item, at *binding) (string, bool) {
	if len(part.ID) == 1 && part.ID[0].Reference == nil {
		return part.ID[0].Text, true
	}
	id, unresolved := p.expand(part.ID, at)
	if unresolved != nil {
		p.report(at, *unresolved)
		return "", false
	}
	text := id.String()
	return text, id.source() == nil || p.spend(at, len(text))
}

// yieldToPod takes from a new container the resources that the pod sets for all its
// containers. They share those, and to ask for more would make the pod invalid.
func yieldToPod(resources, shared *patch.Document) {
	if shared == nil {
		return
	}
	for _, list := range [...]string{"requests", "limits"} {
		resources.Get(list).RemoveFunc(func(amount *patch.Document) bool { return mentions(shared, amount.Name()) })
	}
	resources.RemoveFunc(func(list *patch.Document) bool { return list.IsCollection() && list.Len() == 0 }) // as it will be stored
}

// missing returns a part for one of a pod's lists, or nil if an item with its id is there.
func (p *pass) missing(at *binding, part plan.Item, owner *patch.Document, names ...string) *patch.Document {
	id, ok := p.idOf(part, at)
	if !ok || !p.holdsList(fieldpath.At(owner, names...), at) || p.lists(owner.Get(names...), id) {
		return nil
	}
	return p.render(part.Value, at)
}

func (p *pass) addVolumes(volumes []plan.Item) {
	pod := p.pod()
	for _, volume := range volumes {
		for at := range p.bindings(volume.Level) {
			if item := p.missing(at, volume, pod, "spec", "volumes"); item != nil {
				p.insert(pod, pod.Get("spec", "volumes").Len(), item, "spec", "volumes")
			}
		}
	}
}

func (p *pass) addMounts(mounts []plan.Item, isApp func(*binding) bool) {
	for _, mount := range mounts {
		for at := range p.bindings(max(mount.Level, plan.PerContainer)) {
			if !isApp(at) {
				continue
			}
			if item := p.missing(at, mount, at.container, "volumeMounts"); item != nil {
				p.insert(at.container, at.container.Get("volumeMounts").Len(), item, "volumeMounts")
			}
		}
	}
}

// addVariables puts each variable last, or else before its first use. It goes backwards,
// since a use may be in one of the rule's own later variables.
func (p *pass) addVariables(variables []plan.Item, isApp func(*binding) bool) {
	last := map[*patch.Document]int{} // for each container, how many of the rule's variables are at its end
	for _, variable := range slices.Backward(variables) {
		added := map[*patch.Document]int{}
		for at := range p.bindings(max(variable.Level, plan.PerContainer)) {
			if !isApp(at) {
				continue
			}
			item := p.missing(at, variable, at.container, "env")
			if item == nil {
				continue
			}
			end := at.container.Get("env").Len() - last[at.container]
			position := p.usesIn(at.container.Get("env")).placeFor(item, end)
			if p.insert(at.container, position, item, "env"); position == end {
				added[at.container]++
			}
		}
		for container, count := range added {
			last[container] += count
		}
	}
}
