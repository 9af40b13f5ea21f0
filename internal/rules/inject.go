package rules

import (
	posix "path"
	"slices"

	"github.com/usher/usher/internal/podschema"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// injection is the verb inject.
type injection struct {
	sidecars, initContainers, containers, volumes []part
	mounts, env                                   []part
}

// A part is an item for a list, known there by one of its members.
type part struct {
	value
	key string
	id  template
}

func readInject(r *rule, v yamlform.Value) verb {
	r.mutates, r.podRule, r.specOnly = true, true, true
	v.Keys("sidecars", "initContainers", "containers", "volumes", "app")
	spec, _ := podschema.Pod().Member("spec")
	app := v.Get("app").Keys("volumeMounts", "env")
	in := &injection{
		sidecars:       r.readParts(v.Get("sidecars"), spec, "containers", "name", "image"),
		initContainers: r.readParts(v.Get("initContainers"), spec, "containers", "name", "image"),
		containers:     r.readParts(v.Get("containers"), spec, "containers", "name", "image"),
		volumes:        r.readParts(v.Get("volumes"), spec, "volumes", "name"),
		mounts:         r.readParts(app.Get("volumeMounts"), podschema.Container(), "volumeMounts", "mountPath", "name"),
		env:            r.readParts(app.Get("env"), podschema.Container(), "env", "name"),
	}
	for i, source := range v.Get("sidecars").Items() {
		source.Get("restartPolicy").Choice(0, "Always")
		if sidecar := &in.sidecars[i]; sidecar.document.Set("Always", "restartPolicy") == nil {
			sidecar.document = sidecar.document.Clone()
		}
	}
	r.containers = r.containers || len(in.mounts)+len(in.env) > 0
	if len(slices.Concat(in.sidecars, in.initContainers, in.containers, in.volumes, in.mounts, in.env)) == 0 {
		v.Fail("inject adds nothing: give it sidecars, initContainers, containers, volumes or app")
	}
	return in
}

// readParts reads items for a list of owner. The first required member identifies them.
func (r *rule) readParts(list yamlform.Value, owner podschema.Type, field string, required ...string) []part {
	schema, _ := owner.Member(field)
	var parts []part
	for _, v := range list.Some() {
		for _, key := range required {
			v.Get(key).Required()
		}
		parts = append(parts, part{r.readValue(v, schema.Item()), required[0], r.readTemplate(v.Get(required[0]))})
	}
	return parts
}

func (in *injection) addsContainerWithoutResources() bool {
	return slices.ContainsFunc(slices.Concat(in.sidecars, in.initContainers, in.containers), func(p part) bool {
		return p.document.Clone().Get("resources") == nil
	})
}

func (in *injection) apply(s *scope) {
	pod := s.pod()
	containers := map[string]bool{}
	for _, container := range podview.Containers(pod) {
		containers[container.Get("name").Text()] = true
	}
	first := 0
	s.addParts(in.sidecars, containers, &first, pod, "spec", "initContainers")
	s.addParts(in.initContainers, containers, nil, pod, "spec", "initContainers")
	injected := s.addParts(in.containers, containers, nil, pod, "spec", "containers")
	if len(in.volumes) > 0 {
		volumes := map[string]bool{}
		for _, volume := range pod.Get("spec", "volumes").Items() {
			volumes[volume.Get("name").Text()] = true
		}
		s.addParts(in.volumes, volumes, nil, pod, "spec", "volumes")
	}
	for _, list := range [...]struct {
		name  string
		parts []part
	}{{"volumeMounts", in.mounts}, {"env", in.env}} {
		for i := range list.parts {
			p := &list.parts[i]
			s.forEach(max(p.level, perContainer), func() {
				if s.role == podview.Regular && !slices.Contains(injected, s.container.Get("name").Text()) {
					s.addToContainer(p, list.name)
				}
			})
		}
	}
}

// addParts adds those parts whose names are not taken, at *position or else at the
// end, and returns the names of all.
func (s *scope) addParts(parts []part, taken map[string]bool, position *int, pod *patch.Document, names ...string) (ids []string) {
	for i := range parts {
		s.forEach(parts[i].level, func() {
			id, ok := parts[i].id.expand(s, false)
			if ids = append(ids, id); !ok || !s.isList(placeOf(pod, names...)) {
				return
			}
			list := pod.Get(names...)
			where := list.Len()
			if position != nil {
				where = *position
			}
			if !taken[id] {
				item := parts[i].render(s)
				if item == nil {
					return
				}
				taken[id] = true
				yieldToPod(item.Get("resources"), pod.Get("spec", "resources"))
				s.check(pod.Insert(where, item, names...))
			} else if list.Index(where).Get("name").Text() != id {
				return
			}
			if position != nil {
				*position++
			}
		})
	}
	return ids
}

// yieldToPod takes from a new container the resources that the pod sets for all its
// containers. They share those, and to ask for more would make the pod invalid.
func yieldToPod(resources, podLevel *patch.Document) {
	if podLevel == nil {
		return
	}
	for _, list := range [...]string{"requests", "limits"} {
		resources.Get(list).RemoveFunc(func(amount *patch.Document) bool { return mentions(podLevel, amount.Name()) })
	}
}

func (s *scope) addToContainer(p *part, list string) {
	id, ok := p.id.expand(s, false)
	if !ok || !s.isList(placeOf(s.container, list)) {
		return
	}
	for _, present := range s.container.Get(list).Items() {
		if posix.Clean(present.Get(p.key).Text()) == posix.Clean(id) { // /data/ is /data
			return
		}
	}
	if item := p.render(s); item != nil {
		s.check(s.container.Append(item, list))
	}
}
