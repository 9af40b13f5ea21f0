package expr

import (
	"regexp"

	"github.com/usher/usher/importer/internal/model"
)

const (
	registry   = `[^/]*[.:A-Z][^/]*|localhost`
	imageParts = `^(?:(?P<registry>` + registry + `)/)?(?P<path>(?:[^:@]*/)?(?P<name>[^/:@]*))(?::(?P<tag>[^@]*))?(?:@(?P<digest>.*))?$`
)

// images is Kyverno's variable of that name: by each list of containers and a container's name, the parts of its image.
func (s Scope) images() Value {
	if s.request.Deletes() { // Kyverno takes them from the new object
		return only(missing{})
	}
	pod := s.subject()
	if !s.request.AsPod {
		pod = s.podIn(pod)
	}
	return only(s.names(func(name string) Value {
		containers := pod.member("spec").member(name)
		if model.TypesIn(name) == 0 {
			return s.noValue("the variable images." + name)
		}
		all := listOf(containers).replace(func(item Value) []strand { return []strand{{item: item.then(s.imageOf)}} })
		byName := only(record{values: &all, member: func(key term) Value {
			if f, ok := key.(field); ok && f.shape.name(0) == "name" && f.shape.name(1) == name {
				return s.imageOf(*f.parent)
			}
			return nil
		}})
		if containers.absent == nil {
			return byName
		}
		return either(model.CountMin(containers.path, model.Int(1)), byName, only(missing{}))
	}))
}

func (s Scope) imageOf(container term) Value {
	f, _ := container.(field)
	image := f.path.Field("image")
	has := func(expression string) model.Condition { return model.Regex(image, model.Text(expression)) }
	hasRegistry, hasDigest := has("(?:"+registry+")/.*"), has(".*@.*")
	return only(s.names(func(name string) Value {
		part := func(before, class, after string) Value {
			d := window{path: image, before: before, class: class, after: after}.text()
			d.group = "${" + name + "}"
			return only(d)
		}
		switch name {
		case "registry":
			return either(hasRegistry, part("", "[^/]", "/.*"), only(literal{value: "docker.io"}))
		case "path":
			return either(hasRegistry, part("[^/]*/", "[^:@]", "(?:[:@].*)?"), part("", "[^:@]", "(?:[:@].*)?"))
		case "name":
			return part("(?:.*/)?", "[^/:@]", "(?:[:@][^/]*)?")
		case "tag":
			return either(has("[^@]*:[^/:@]*(?:@.*)?"), part("[^@]*:", "[^/:@]", "(?:@.*)?"), either(hasDigest, only(missing{}), only(literal{value: "latest"})))
		case "digest":
			return either(hasDigest, part(".*@", ".", ""), only(missing{}))
		}
		return s.noValue("the " + name + " of an image")
	}))
}

// normalized gives an image a registry, and then either a tag or a digest. RE2 cannot ask for what is absent, so all get the default registry first.
func (s Scope) normalized(arguments []term) Value {
	image := only(arguments[0])
	for _, step := range [][2]string{{`^`, "docker.io/"}, {`^docker\.io/((?:` + registry + `)/)`, "${1}"}, {`(/[^/:@]*)$`, "${1}:latest"}, {`:[^/:@]*@`, "@"}} {
		image = image.then(func(t term) Value { return s.replace(t, step[0], step[1]) })
	}
	return image
}

// rebuilt makes one conversion of text that is put together from the parts of one image, so that it can be written back there.
func rebuilt(t term) term {
	joined, _ := t.(text)
	var image *window
	replacement := ""
	for _, piece := range joined.pieces {
		switch part, _ := piece.(derived); {
		case isLiteral(piece):
			constant, _ := spelling(piece)
			replacement += asIs(constant)
		case part.group == "" || image != nil && !image.path.Is(part.within.path):
			return t
		default:
			image, replacement = part.within, replacement+part.group
		}
	}
	if image == nil {
		return t
	}
	return replaced(model.From(image.path), nil, regexp.MustCompile(imageParts), replacement)
}
