package evaluate

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/wildcard"
	"github.com/usher/usher/patch"
)

// injection is the verb inject.
type injection struct {
	sidecars, initContainers, containers, volumes []part
	mounts, env                                   []part
	appTypes                                      podview.ContainerType
	first                                         bool
	// earlier are the containers of the rules before this one.
	earlier []injectedName
}

// A part is an item for a list, and the name or path by which it is known there.
type part struct {
	*value
	id template
}

// An injectedName knows a container that some rule adds.
type injectedName struct {
	wildcard.Pattern
	first bool
}

func (c *compiler) injection(syntax *tree.Inject) *injection {
	parts := func(items []*tree.Value, key string) (all []part) {
		for _, item := range items {
			all = append(all, part{c.written(item), c.template(item.Member(key).Text)})
		}
		return all
	}
	in := &injection{
		sidecars: parts(syntax.Sidecars, "name"), initContainers: parts(syntax.InitContainers, "name"),
		containers: parts(syntax.Containers, "name"), volumes: parts(syntax.Volumes, "name"),
		mounts: parts(syntax.Mounts, "mountPath"), env: parts(syntax.Env, "name"),
		appTypes: syntax.AppTypes, first: syntax.First, earlier: slices.Clip(c.injected),
	}
	for _, sidecar := range in.sidecars {
		document := sidecar.document.Clone()
		_ = document.Set("Always", "restartPolicy") // it is an object
		sidecar.document = document.Clone()
	}
	for _, name := range idsOf(slices.Concat(syntax.Sidecars, syntax.InitContainers, syntax.Containers), "name") {
		c.injected = append(c.injected, injectedName{name, syntax.First})
	}
	return in
}

// idsOf returns patterns by which the items can be known again. One that is all references cannot.
func idsOf(items []*tree.Value, key string) (ids []wildcard.Pattern) {
	for _, item := range items {
		if id := item.Member(key).Text; id.With("") != "" {
			ids = append(ids, wildcard.Parse(id.With("*")))
		}
	}
	return ids
}

func (in *injection) apply(p *pass) {
	pod := p.pod()
	taken := map[string]bool{}
	for _, container := range podview.Containers(pod) {
		taken[container.Get("name").Text()] = true
	}
	var initFront, front *int
	sidecarFront := new(0)
	if in.first {
		sidecarFront, front = new(in.front(pod.Get("spec", "initContainers"))), new(in.front(pod.Get("spec", "containers")))
		initFront = sidecarFront
	}
	own := p.addContainers(make([]string, 0, 4), in.sidecars, taken, sidecarFront, "initContainers")
	own = p.addContainers(own, in.initContainers, taken, initFront, "initContainers")
	own = p.addContainers(own, in.containers, taken, front, "containers")
	p.addVolumes(in.volumes)
	isApp := func(at *binding) bool {
		return in.appTypes.Has(at.role) && !slices.Contains(own, at.container.Get("name").Text())
	}
	p.addMounts(in.mounts, isApp)
	p.addVariables(in.env, isApp)
}

// front returns the position after the containers that earlier rules put first.
func (in *injection) front(list *patch.Document) (position int) {
	for i, container := range list.Items() {
		name := container.Get("name").Text()
		switch at := slices.IndexFunc(in.earlier, func(n injectedName) bool { return n.Matches(name) }); {
		case at < 0:
			return position
		case in.earlier[at].first:
			position = i + 1
		}
	}
	return position
}

// addContainers adds to a list of the pod's spec those whose names are not taken, at
// *position or else at the end. It appends all their names to own.
func (p *pass) addContainers(own []string, parts []part, taken map[string]bool, position *int, field string) []string {
	pod := p.pod()
	for _, part := range parts {
		for at := range p.bindings(part.level) {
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
				item := part.render(p, at)
				if item == nil {
					continue
				}
				taken[id] = true
				yieldToPod(item.Get("resources"), pod.Get("spec", "resources"))
				p.fitResources(at, item.Get("resources"), nil)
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

func (p *pass) idOf(part part, at *binding) (string, bool) {
	if len(part.id) == 1 && part.id[0].reference == nil {
		return part.id[0].text, true
	}
	id, unresolved := part.id.expand(p, at)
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
func (p *pass) missing(at *binding, part part, owner *patch.Document, names ...string) *patch.Document {
	id, ok := p.idOf(part, at)
	if !ok || !p.holdsList(fieldpath.At(owner, names...), at) || p.lists(owner.Get(names...), id) {
		return nil
	}
	return part.render(p, at)
}

func (p *pass) addVolumes(volumes []part) {
	pod := p.pod()
	for _, volume := range volumes {
		for at := range p.bindings(volume.level) {
			if item := p.missing(at, volume, pod, "spec", "volumes"); item != nil {
				p.insert(pod, pod.Get("spec", "volumes").Len(), item, "spec", "volumes")
			}
		}
	}
}

func (p *pass) addMounts(mounts []part, isApp func(*binding) bool) {
	for _, mount := range mounts {
		for at := range p.bindings(max(mount.level, analyse.PerContainer)) {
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
func (p *pass) addVariables(variables []part, isApp func(*binding) bool) {
	last := map[*patch.Document]int{} // for each container, how many of the rule's variables are at its end
	for _, variable := range slices.Backward(variables) {
		added := map[*patch.Document]int{}
		for at := range p.bindings(max(variable.level, analyse.PerContainer)) {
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
