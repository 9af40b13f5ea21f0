package dispatch

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/review"
)

// Action is what a finding does to its request, from the hardest to the softest.
type Action uint8

// Deny refuses the request, Warn tells the requester, and Audit only the operator.
const (
	Deny Action = iota
	Warn
	Audit
)

func (a Action) String() string { return [...]string{"deny", "warn", "audit"}[a] }

// A Finding is something that a route has against a request.
type Finding struct {
	Webhook, Rule string
	// Field is a path such as spec.containers[name=app].image, or empty.
	Field, Message, Advice string
	Action                 Action
}

// String writes the finding on one line, with nothing that a terminal would obey.
func (f Finding) String() string {
	text := f.Rule + ": "
	if f.Field != "" {
		text += f.Field + ": "
	}
	text += f.Message
	if f.Advice != "" {
		text += " (" + f.Advice + ")"
	}
	return Printable(text)
}

// Printable joins lines and escapes other control characters. The API server
// drops a warning that holds one.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range strings.TrimSpace(text) {
		switch {
		case unicode.IsSpace(r):
			b.WriteByte(' ')
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// A Step is one route's part in a traced run.
type Step struct {
	Webhook, Rule string
	// Skipped says which condition kept the route from applying, if one did.
	Skipped string
	// Before and After are the object's JSON, if the route changed it.
	Before, After []byte
	Findings      []Finding
}

// Result is what one phase made of a request.
type Result struct {
	// Target is the routes' [group/]Kind[/subresource], or empty if there were none.
	Target   string
	Findings []Finding
	// Changed names the routes that edited the object.
	Changed []string
	// Annotations are the audit annotations that handlers added.
	Annotations map[string]string
	Steps       []Step
}

// Denied reports whether any finding refuses the request.
func (r *Result) Denied() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Action == Deny })
}

// Rules names, once each, the routes that have a finding with this action.
func (r *Result) Rules(action Action) []string {
	var names []string
	for _, f := range r.Findings {
		if f.Action == action && !slices.Contains(names, f.Rule) {
			names = append(names, f.Rule)
		}
	}
	return names
}

// Response is the answer to the request that gave this result.
func (r *Result) Response(req *review.Request) *review.Response {
	response := &review.Response{UID: req.UID, Warnings: r.lines(Warn), AuditAnnotations: maps.Clone(r.Annotations)}
	switch denials := r.lines(Deny); len(denials) {
	case 0:
		response.Allow(req.Object.Patch())
	case 1:
		response.Deny(denials[0])
	default:
		response.Deny("\n- " + strings.Join(denials, "\n- "))
	}
	annotate := func(key string, rules []string) {
		if len(rules) == 0 {
			return
		}
		if response.AuditAnnotations == nil {
			response.AuditAnnotations = map[string]string{}
		}
		response.AuditAnnotations[key] = strings.Join(rules, ",")
	}
	if response.Patch != nil {
		annotate("changed-by", r.Changed)
	}
	annotate("denied-by", r.Rules(Deny))
	annotate("warned-by", r.Rules(Warn))
	annotate("audited-by", r.Rules(Audit))
	return response
}

// A reply lists this many of each rule's findings. More would only make it
// unreadable, or too large for the event in which a controller records it.
const maxLinesPerRule = 25

func (r *Result) lines(action Action) []string {
	var lines []string
	for _, rule := range r.Rules(action) {
		count := 0
		for _, f := range r.Findings {
			if f.Action == action && f.Rule == rule {
				if count++; count <= maxLinesPerRule {
					lines = append(lines, f.String())
				}
			}
		}
		if count > maxLinesPerRule {
			lines = append(lines, fmt.Sprintf("%s: and %d more", rule, count-maxLinesPerRule))
		}
	}
	return lines
}
