package convert

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/policy"
)

// trueOfSource are the warnings that follow from what a rule asks, however it is written. Any
// other may show that the conversion does less or more than the source, unless the rule expects it.
func trueOfSource() []string {
	return []string{
		"attach-gets-past", "binding-gets-past", "blocks-namespace-deletion", "controller-user", "eviction-gets-past", "filled-by-server",
		"generated-names", "job-never-ends", "kind-lacks-field", "literal-reference", "literal-star", "other-containers", "pod-priority",
		"pods-not-exempt", "request-name", "scale-gets-past", "spares-other-items", "system-leases", "system-pods",
	}
}

// A complaint is an error or a warning of loading.
type complaint struct {
	document int
	// rule is empty for one about the whole document, and id for an error.
	rule, id, message string
}

// pass writes and loads the policy until that brings no complaint. Each round refuses rules, leaves out a namespace or accepts warnings.
func (p *Policy) pass(all names) {
	named := map[string]string{}
	arrange := func() {
		p.Documents = p.documents(func(rule string) string {
			if named[rule] == "" {
				named[rule] = all.take(strings.ToLower(p.Name + "-" + rule))
			}
			return named[rule]
		})
	}
	accepted := map[*Rule][]string{}
	for arrange(); p.needsFile(); {
		complaints := p.load()
		if len(complaints) == 0 {
			for r, notes := range accepted {
				r.Notes = append(r.Notes, notes...)
			}
			return
		}
		if p.refuseFor(complaints) || p.spareSystem(complaints) {
			clear(accepted) // a warning may have gone with the rule
			arrange()
			continue
		}
		for _, c := range complaints {
			if list := p.acceptList(c); !slices.Contains(*list, c.id) {
				*list = append(slices.Clip(*list), c.id)
				for _, r := range p.blamed(c) {
					accepted[r] = append(accepted[r], "the warning "+c.id+" is true of the source too, and is accepted (docs/policy/warnings.md)")
				}
			}
		}
	}
	p.Documents, p.Text = nil, nil
}

func (p *Policy) acceptList(c complaint) *[]string {
	d := &p.Documents[c.document]
	if i := slices.IndexFunc(d.Rules, func(r model.Rule) bool { return r.Name == c.rule }); i >= 0 {
		return &d.Rules[i].Accept
	}
	return &d.Accept
}

// blamed returns the source's rules that a complaint is about.
func (p *Policy) blamed(c complaint) []*Rule {
	return slices.DeleteFunc(p.converted(), func(r *Rule) bool {
		return !slices.ContainsFunc(r.Parts, func(part model.Rule) bool {
			return part.Name == c.rule || c.rule == "" && p.Documents[c.document].Has(part.Name)
		})
	})
}

// refuseFor refuses the rules whose complaints cannot be accepted, and reports whether there were any.
func (p *Policy) refuseFor(complaints []complaint) (refused bool) {
	for _, c := range complaints {
		why := source.Because("Usher would not load the converted rule", source.Hand).About("%s", c.message)
		if c.id != "" {
			why.Reason = "the converted rule would get the warning " + c.id + ", and so may not do what the source does"
		}
		blamed := p.blamed(c)
		if len(blamed) == 0 && !refused {
			p.Refuse(why)
			return true
		}
		for _, r := range blamed {
			if !slices.Contains(append(trueOfSource(), r.Expected...), c.id) || slices.Contains(*p.acceptList(c), c.id) {
				p.refuse(r, why)
				refused = true
			}
		}
	}
	return refused
}

// load writes the documents to Text, and compiles that.
func (p *Policy) load() []complaint {
	const separator = "---\n"
	texts := make([][]byte, len(p.Documents))
	for i, d := range p.Documents {
		var err error
		if texts[i], err = d.YAML(); err != nil {
			cause, _ := errors.AsType[*model.WriteError](err)
			cause = cmp.Or(cause, &model.WriteError{Err: err})
			return []complaint{{document: i, rule: cause.Rule, message: cause.Err.Error()}}
		}
	}
	p.Text = bytes.Join(texts, []byte(separator))

	// Each document is a file, whose name says which.
	files := make([]policy.File, len(texts))
	for i, text := range texts {
		files[i] = policy.File{Name: strconv.Itoa(i), Data: text}
	}
	set, err := policy.Compile(files)
	if err != nil {
		return complaintsIn(strings.Split(err.Error(), "\n"), "()")
	}
	return complaintsIn(set.Warnings, ` \[([-a-z]+)\]`)
}

func complaintsIn(lines []string, id string) (all []complaint) {
	for _, line := range lines {
		c := complaint{message: line}
		if parts := regexp.MustCompile(`^(\d+):\d+: (?:rule (\S+): )?(.*)` + id + `$`).FindStringSubmatch(line); parts != nil {
			c.document, _ = strconv.Atoi(parts[1])
			c.rule, c.message, c.id = parts[2], parts[3], parts[4]
		}
		all = append(all, c)
	}
	return all
}
