package gatekeeper

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamldoc"
)

func (c *conversion) mutator(spec *source.Node) (rules []model.Rule) {
	m, parameters := readMatch(spec.Get("match"), c.mutating), spec.Get("parameters")
	if c.object.Kind == "AssignMetadata" {
		return c.narrow(m, model.Rule{Match: model.Selector{Kinds: c.targets(m)}, Verb: assignMetadata(spec.Get("location"), parameters.Get("assign"))})
	}
	read, known := map[string]func(*source.Node, place) change{"Assign": assign, "ModifySet": modifySet, "AssignImage": assignImage}[c.object.Kind]
	if !known {
		spec.Refuse(source.Because("the importer does not read the kind "+c.object.Kind, source.Hand))
		return nil
	}
	at := readPlace(spec.Get("location"), parameters.Get("pathTests"))
	what := read(parameters, at)
	for _, applies := range c.applyTo(spec.Get("applyTo").Required(), m) {
		for _, r := range at.rules(applies.Kinds, what) {
			r.Match.Operations, r.Match.Where = applies.Operations, model.All(applies.Where, r.Match.Where)
			rules = append(rules, c.narrow(m, r)...)
		}
	}
	return rules
}

// applyTo gives the kinds that the match has too, in groups that can share a rule.
func (c *conversion) applyTo(list *source.Node, m *match) (all []model.Selector) {
	type group struct {
		operations target.Operations
		version    string
	}
	var groups []group
	for _, entry := range list.Items() {
		operations, versions := readOperations(entry.Get("operations")), entry.Get("versions").Required().Texts()
		for name, kind := range (kindSet{{entry.Get("groups").Required().Texts(), entry.Get("kinds").Required().Texts()}}).pairs {
			for _, version := range versions {
				if slices.Contains([]string{name, version, kind}, target.Any) || !m.kinds.has(target.Target{Group: name, Kind: kind}) {
					continue // here a star is only a star
				}
				found, err := c.resolve(name, version, kind)
				entry.Refuse(err)
				for _, t := range found {
					g, where := group{operations: operations}, model.Truth(true)
					if !t.Builtin() || t.Kind == "HorizontalPodAutoscaler" || t.Prerelease() { // a cluster may serve these in another version too
						g.version, where = version, sentAs(version)
					}
					if !slices.Contains(groups, g) {
						groups, all = append(groups, g), append(all, model.Selector{Operations: operations, Where: where})
					}
					kinds := &all[slices.Index(groups, g)].Kinds
					*kinds = append(*kinds, t)
				}
			}
		}
	}
	return all
}

// readOperations gives none for both, which is Usher's default too.
func readOperations(list *source.Node) target.Operations {
	var named target.Operations
	for _, item := range list.Items() {
		named |= map[string]target.Operations{"CREATE": target.Create, "UPDATE": target.Update}[item.Required().OneOf("*", "CREATE", "UPDATE")]
	}
	if named == target.Create|target.Update {
		return 0
	}
	return named
}

func readAssigned(assign *source.Node) model.Value {
	if external := assign.Get("externalData"); external.Exists() {
		external.Refuse(source.Because("it asks a provider of external data", source.Keep))
	}
	from := assign.Get("fromMetadata")
	if !from.Exists() {
		if value := assign.Get("value").Required().Take(); value != nil {
			return model.Data(value)
		}
		return model.Text("")
	}
	// A Pod that is yet to get its name is given empty text.
	return model.From(model.Object("metadata", from.Get("field").Required().OneOf("name", "namespace"))).Or("").Value()
}

func assignMetadata(location, assign *source.Node) model.Verb {
	steps := readLocation(location)
	if len(steps) != 3 || steps[0].field != "metadata" || steps[1].field != "labels" && steps[1].field != "annotations" || steps[2].key != "" {
		location.Refuse(source.Invalid("%s is no label or annotation", location.Path()))
	}
	assign.Get("value").Text()
	return model.Default{{Path: follow(model.Object(), steps), Value: readAssigned(assign)}}
}

func writing(value func(at model.Path) model.Value) func(*model.Rule, model.Path, bool) {
	return func(r *model.Rule, at model.Path, onlyIfAbsent bool) {
		if r.Verb = (model.Set{{Path: at, Value: value(at)}}); onlyIfAbsent {
			r.Verb = model.Default{{Path: at, Value: value(at)}}
		}
	}
}

func assign(parameters *source.Node, at place) change {
	value := readAssigned(parameters.Get("assign"))
	if item := at.steps[len(at.steps)-1]; item.isKeyed() {
		if key := parameters.Peek().Get("assign", "value", item.key); key.Scalar() != item.value || (key.Tag() == yamldoc.Int) != item.numeric {
			parameters.Get("assign").Refuse(source.Invalid("the value must have the %s that the location has", item.key))
		}
	}
	return change{fresh: value, edit: writing(func(model.Path) model.Value { return value })}
}

// endsInField refuses a location that ends in a list's item.
func (p place) endsInField(parameters *source.Node) {
	if p.steps[len(p.steps)-1].key != "" {
		parameters.Refuse(source.Invalid("the location must end in a field"))
	}
}

func modifySet(parameters *source.Node, at place) change {
	at.endsInField(parameters)
	values := slice.Map(parameters.Get("values", "fromList").Items(), func(item *source.Node) model.Value { return model.Data(item.Required().Take()) })
	if parameters.Get("operation").OneOf("merge", "prune") == "merge" {
		return change{fresh: model.List(values...), edit: func(r *model.Rule, list model.Path, onlyIfAbsent bool) {
			if r.Verb = model.Append(slice.Map(values, func(v model.Value) model.Edit { return model.Edit{Path: list, Value: v} })); onlyIfAbsent {
				r.Verb = model.Default{{Path: list, Value: model.List(values...)}}
			}
		}}
	}
	if slices.ContainsFunc(at.steps[max(at.present, at.belowItems()):], step.isKeyed) {
		parameters.Refuse(source.Because("to prune an item's list, Gatekeeper would first add that item where it is missing", "add a path test that the item must exist, and import again"))
	}
	return change{prunes: true, edit: func(r *model.Rule, list model.Path, _ bool) {
		r.Each, r.Match.Where, r.Verb = list, model.OneOf(model.Item(), values...), model.Remove{model.Item()}
	}}
}

func assignImage(parameters *source.Node, at place) change {
	at.endsInField(parameters)
	part := func(key, form string) string {
		text := parameters.Get(key).Text()
		if text != "" && !regexp.MustCompile(`^(`+form+`)$`).MatchString(text) {
			parameters.Get(key).Refuse(source.Invalid("%s is no such part of an image", key))
		}
		return text
	}
	domain, path, tag := part("assignDomain", `(localhost|\w[-\w]*\.[-\w.]*\w)(:\d+)?`), part("assignPath", `[a-z0-9]+(([./]|__?|-+)[a-z0-9]+)*`), part("assignTag", `:\w[-\w.]*|@[-\w+.]+:[[:xdigit:]]{32,}`)
	if first, _, nested := strings.Cut(path, "/"); domain+path+tag == "" || domain == "" && nested && (strings.Contains(first, ".") || first == "localhost") {
		parameters.Refuse(source.Invalid("it needs assignDomain, assignTag, or an assignPath that does not start like a domain"))
	}
	if domain != "" {
		domain += "/"
	}
	const parts = `^([^/]*[.:][^/]*/|localhost/)?([^:@]*)(.*)$`
	replacement := cmp.Or(domain, "${1}") + cmp.Or(path, "${2}") + cmp.Or(tag, "${3}")
	fresh := model.Text(domain + path + tag)
	return change{fresh: fresh, readsField: true, edit: writing(func(image model.Path) model.Value {
		if at.absent < len(at.steps) || domain != "" && path != "" && tag != "" {
			return fresh
		}
		return model.From(image).Or("").Replace(parts, replacement).Value()
	})}
}
