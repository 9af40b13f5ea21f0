package gatekeeper

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

// A template is one of the library's.
type template struct {
	rules func(*constraint) []model.Rule
	// digests are those of its Rego and its CEL, in the versions that rules holds for.
	digests string
}

// checkTemplate refuses a constraint whose template is given, and is not the library's.
func (c *conversion) checkTemplate(t template, parameters *source.Node) error {
	for _, o := range c.Find("templates.gatekeeper.sh", "ConstraintTemplate") {
		if o.Peek().Get("spec", "crd", "spec", "names", "kind").Text() != c.object.Kind {
			continue
		}
		if why := o.Read(func(top *source.Node) { t.compare(top.Get("spec"), parameters) }); why != nil {
			return why
		}
	}
	return nil
}

func differs() *source.Refusal {
	return source.Because("the template differs from the version in Gatekeeper's library that the importer knows",
		"compare it with the library's (docs/import/gatekeeper.md has the versions): if they mean the same, import without the template; otherwise "+source.Hand)
}

func (t template) compare(spec, parameters *source.Node) {
	compareSchema(spec.Peek().Get("crd", "spec", "validation", "openAPIV3Schema"), spec, parameters)
	spec.Harmless("crd")
	programs := 0
	expect := func(n *source.Node, text, digests string) {
		if !slices.Contains(strings.Fields(digests), digest(text)) {
			n.Refuse(differs())
		}
	}
	rego := func(n *source.Node) {
		if program := n.Get("rego"); program.Text() != "" {
			programs++
			expect(program, program.Text(), t.digests)
		}
		for _, lib := range n.Get("libs").Items() {
			expect(lib, lib.Text(), libDigests)
		}
	}
	for _, target := range spec.Get("targets").Items() {
		target.Get("target").Required().OneOf("admission.k8s.gatekeeper.sh")
		rego(target)
		for _, code := range target.Get("code").Items() {
			if body := code.Get("source"); code.Get("engine").Required().OneOf("Rego", "K8sNativeValidation") == "Rego" {
				body.Harmless("version")
				rego(body)
			} else {
				expect(body, celOf(body), t.digests)
			}
		}
	}
	if programs == 0 {
		spec.Refuse(differs())
	}
}

// celOf is all of a template's CEL that decides a verdict.
func celOf(body *source.Node) string {
	body.Harmless("generateVAP")
	var lines []string
	for _, variable := range body.Get("variables").Items() {
		lines = append(lines, variable.Get("name").Text()+" := "+variable.Get("expression").Text())
	}
	for _, validation := range body.Get("validations").Items() {
		validation.Harmless("message", "messageExpression")
		lines = append(lines, validation.Get("expression").Text())
	}
	return strings.Join(lines, "\n;\n")
}

// compareSchema refuses one under which the API server would add a parameter, or prune one.
func compareSchema(schema, spec, parameters *source.Node) {
	properties := schema.Get("properties")
	for name := range parameters.Entries() {
		if properties.Exists() && !properties.Get(name).Exists() {
			spec.Get("crd").Refuse(differs().About("it lacks the parameter %s", name))
		}
	}
	for name, property := range properties.Entries() {
		own := name == "includeStorageClassesInMessage" || name == "disallowAuthenticated" && !property.Get("default").Bool()
		if !own && hasDefault(property) {
			spec.Get("crd").Refuse(differs().About("it has a default for %s", name))
		}
	}
	if schema.Get("default").Exists() {
		spec.Get("crd").Refuse(differs().About("it has default parameters"))
	}
}

func hasDefault(schema *source.Node) bool {
	for _, property := range schema.Get("properties").Entries() {
		if hasDefault(property) {
			return true
		}
	}
	return schema.Get("default").Exists() || schema.Get("items").Exists() && hasDefault(schema.Get("items"))
}

// digest is the same for Rego or CEL that differs only in its layout and its comments after a #.
func digest(program string) string {
	tokens := regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`+"`[^`]*`"+`|#.*|\w+|\S`).FindAllString(program, -1)
	sum := sha256.Sum256([]byte(strings.Join(slices.DeleteFunc(tokens, func(token string) bool { return token[0] == '#' }), " ")))
	return hex.EncodeToString(sum[:8])
}
