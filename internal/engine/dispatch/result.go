package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/review"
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
	// Verbatim keeps the route's name out of a reply.
	Verbatim bool
	// Others names objects behind the finding that the requester may not learn of. It is
	// for the log and for offline reports, and never in a reply.
	Others string
	// Cause is the type of the field.Error that it was made from, if any.
	Cause metav1.CauseType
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
	text = strings.TrimSpace(text)
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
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
	// Lookups says which other objects the route asked for, and what it got.
	Lookups []string
	// Spared are the containers and items that exceptions took from the route.
	Spared []string
	// PassedOver are the templates to which it did not apply, each with the reason, if it did apply to others.
	PassedOver []string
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
	// Unanswered is the failure of an access review, for the log. The findings have it as a denial.
	Unanswered error
}

// Denied reports whether any finding refuses the request.
func (r *Result) Denied() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Action == Deny })
}

// Rules names, once each, the routes that have a finding with this action.
func (r *Result) Rules(action Action) []string {
	var names []string
	for _, f := range r.Findings {
		if f.Action == action && (names == nil || names[len(names)-1] != f.Rule) {
			names = append(names, f.Rule)
		}
	}
	return distinct(names)
}

// distinct keeps the first of equal items, in place.
func distinct[T comparable](items []T) []T {
	met := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := met[item]
		met[item] = true
		return repeated
	})
}

// Response is the answer to the request that gave this result.
func (r *Result) Response(req *review.Request) *review.Response {
	response := &review.Response{UID: req.UID, Warnings: r.lines(Warn)}
	switch denials := r.lines(Deny); len(denials) {
	case 0:
		response.Allow(req.Object.Patch())
	case 1:
		response.Deny(denials[0])
	default:
		response.Deny("\n- " + strings.Join(denials, "\n- "))
	}
	if slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Action == Deny && f.Cause != "" }) {
		response.Status.Details = &metav1.StatusDetails{Name: req.Name, Group: req.Kind.Group, Kind: req.Kind.Kind, Causes: r.Causes()}
	}
	for key, value := range r.Annotations {
		response.Annotate(key, value)
	}
	// These come last, so that a handler cannot replace them.
	list := func(key string, rules []string) {
		if len(rules) > 0 {
			response.Annotate(key, strings.Join(rules, ","))
		}
	}
	if response.Patch != nil {
		list("changed-by", r.Changed)
	}
	if len(r.Findings) > 0 {
		list("denied-by", r.Rules(Deny))
		list("warned-by", r.Rules(Warn))
		list("audited-by", r.Rules(Audit))
	}
	return response
}

// A reply lists this many of each rule's findings. More would only make it
// unreadable, or too large for the event in which a controller records it.
const maxLinesPerRule = 25

func (r *Result) lines(action Action) []string {
	if len(r.Findings) == 0 {
		return nil
	}
	byRule := map[string][]*Finding{}
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Action == action {
			byRule[f.Rule] = append(byRule[f.Rule], f)
		}
	}
	var lines []string
	for _, rule := range r.Rules(action) {
		findings := byRule[rule]
		for _, f := range findings[:min(len(findings), maxLinesPerRule)] {
			if f.Verbatim {
				lines = append(lines, Printable(f.Message))
			} else {
				lines = append(lines, f.String())
			}
		}
		if len(findings) > maxLinesPerRule {
			lines = append(lines, fmt.Sprintf("%s: and %d more", rule, len(findings)-maxLinesPerRule))
		}
	}
	return lines
}

// Causes lists the denials that a reply's message does.
func (r *Result) Causes() (causes []metav1.StatusCause) {
	counts := map[string]int{}
	for _, f := range r.Findings {
		if f.Action != Deny {
			continue
		}
		if counts[f.Rule]++; counts[f.Rule] <= maxLinesPerRule {
			causes = append(causes, metav1.StatusCause{Type: cmp.Or(f.Cause, metav1.CauseTypeForbidden), Field: f.Field, Message: f.Message})
		}
	}
	return causes
}
