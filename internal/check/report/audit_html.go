package report

import (
	"bufio"
	_ "embed"
	"fmt"
	"html"
	"io"
	"time"
)

//go:embed audit.css
var auditStyle string

// A page is HTML in the making. It does not use html/template, which would make the linker
// keep every method of every Kubernetes type.
type page struct{ out *bufio.Writer }

// add writes a line of markup. Every value is escaped, so only the format can hold a tag.
func (p page) add(format string, values ...any) {
	escaped := make([]any, len(values))
	for i, value := range values {
		escaped[i] = html.EscapeString(Printable(fmt.Sprint(value)))
	}
	fmt.Fprintf(p.out, format+"\n", escaped...)
}

// addIf is add for one value, which may be empty.
func (p page) addIf(format, value string) {
	if value != "" {
		p.add(format, value)
	}
}

// WriteHTML writes one page that needs no other file and runs no script.
func (a *AuditReport) WriteHTML(w io.Writer, tool string, now time.Time) error {
	p, g := page{bufio.NewWriter(w)}, gridOf(a.Summary.Counts)
	p.add(`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s audit: %s</title>`, tool, Count(a.Summary.Findings, "finding"))
	fmt.Fprintf(p.out, "<style>\n%s</style></head><body>\n", auditStyle)
	p.add(`<h1>Policy audit</h1><p class="soft">Policy: %s. %s. Written by %s on %s.</p>`,
		a.Summary.Policy, a.Summary.Headline(), tool, now.UTC().Format("2 January 2006, 15:04 UTC"))
	p.tiles(a, g)
	p.banners(a)
	if a.Summary.Findings > 0 {
		p.grid(g, a.Summary.Findings)
		p.add(`<h2>Findings</h2>`)
		for s := range g.sections(a.Results) {
			p.section(s)
		}
	}
	addList(p, "restarts", restartsTitle, a.Restarts, func(r Restart) {
		p.add(`<tr><td>%s</td><td class="narrow">%s</td><td>%s</td></tr>`, r.Object, Count(r.Pods, "Pod"), r.Text())
	})
	addList(p, "outdated", outdatedTitle, a.Outdated, func(o Outdated) { p.add(`<tr><td>%s</td><td>%s</td></tr>`, o.Object, o.Text()) })
	addList(p, "exceptions", exceptionsTitle, a.Exceptions, func(e StaleException) {
		p.add(`<tr><td><code>%s</code></td><td class="narrow"><span class="tag warn">%s</span></td><td>%s</td></tr>`, e.At, e.Status, e.Text())
	})
	addList(p, "unaudited", unauditedTitle, a.Unaudited, func(u UnauditedRule) { p.add(`<tr><td>%s</td><td>%s</td></tr>`, u.Rule, u.Reason) })
	p.add(`</body></html>`)
	return p.out.Flush()
}

func (p page) tiles(a *AuditReport, g *grid) {
	tone, label := "", "Findings"
	if a.Summary.Findings > 0 {
		tone = string(Deny)
	}
	if a.Summary.Known != nil {
		label = "New findings"
	}
	p.add(`<div class="tiles"><div class="card %s"><b>%s</b>%s</div>`, tone, a.Summary.Findings, label)
	p.add(`<div class="card"><b>%s</b>Namespaces with findings</div>`, g.Namespaces)
	p.add(`<div class="card"><b>%s</b>Objects audited</div>`, a.Summary.Objects)
	link := func(anchor string, count int, label string) {
		if count > 0 {
			p.add(`<a class="card" href="#%s"><b>%s</b>%s</a>`, anchor, count, label)
		}
	}
	link("restarts", len(a.Restarts), "Would change on a restart")
	link("outdated", len(a.Outdated), "Outdated injections")
	link("exceptions", len(a.Exceptions), "Stale exceptions")
	link("unaudited", len(a.Unaudited), "Rules not audited")
	p.add(`</div>`)
}

func (p page) banners(a *AuditReport) {
	banner := func(tone, title, text string, items ...string) {
		p.add(`<div class="card banner %s"><b>%s</b> %s`, tone, title, text)
		for _, item := range items {
			p.add(`<p>%s</p>`, item)
		}
		p.add(`</div>`)
	}
	switch s := a.Summary; {
	case len(a.Problems) > 0:
		var problems []string
		for _, problem := range a.Problems {
			problems = append(problems, problem.Error())
		}
		banner("deny", "This audit is not complete.", "What could not be read may have findings too.", problems...)
	case s.Objects == 0:
		banner("warn", "Nothing was audited.", "There is no object of a kind that the policy covers.")
	case s.Findings > 0:
	case s.Known != nil:
		banner("good", "Nothing new was found.", "No object has a finding that the baseline lacks.")
	default:
		banner("good", "Nothing was found.", "Every audited object passes the rules that apply to it.")
	}
	if len(a.Summary.Notes) > 0 {
		banner("audit", "Notes", "", a.Summary.Notes...)
	}
}

func (p page) grid(g *grid, findings int) {
	p.add(`<h2 id="grid">By namespace and rule</h2>
<p class="soft">Each number leads to its findings. Its colour is the rule's action:
<span class="tag deny">deny</span> <span class="tag warn">warn</span> <span class="tag audit">audit</span></p>
<div class="card scroll"><table class="grid">
<thead><tr><th scope="col">Namespace</th><th scope="col">All rules<small>%s</small></th>`, findings)
	for _, rule := range g.Rules {
		p.add(`<th scope="col">%s<small>%s</small></th>`, rule.Name, rule.Findings)
	}
	p.add(`</tr></thead><tbody>`)
	for _, row := range g.Rows {
		p.add(`<tr><th scope="row"><a href="#%s">%s</a></th><td>%s</td>`, row.Anchor, row.Name, row.Findings)
		for _, c := range row.Cells {
			if c.Findings == 0 {
				p.add(`<td></td>`)
				continue
			}
			p.add(`<td><a class="%s heat%s" href="#%s" title="%[1]s: %[4]s on %s">%s</a></td>`,
				c.Action, c.Heat, c.Anchor, Count(c.Findings, "finding"), Count(c.Objects, "object"), c.Findings)
		}
		p.add(`</tr>`)
	}
	p.add(`</tbody></table></div>`)
}

func (p page) section(s section) {
	p.add(`<section class="card" id="%s"><h3>%s<a href="#grid">Back to the grid</a></h3>`, s.Anchor, s.Name)
	for _, g := range s.Groups {
		p.add(`<div class="group" id="%s"><h4>%s <span class="soft">%s</span></h4><table class="list">`, g.Anchor, g.Rule, g.Advice)
		for _, l := range g.Lines {
			r, f := l.Result, l.Finding
			p.add(`<tr><td><span class="soft">%s</span> %s`, r.Object.Kind, r.Object.Name)
			p.addIf(`<small>%s</small>`, f.Reach(r.Object))
			if f.Line > 0 {
				p.add(`<small>%s:%s</small>`, r.File, f.Line)
			}
			p.add(`</td><td class="narrow"><span class="tag %s">%[1]s</span></td><td>`, f.Action)
			p.addIf(`<code>%s</code><br>`, f.Field)
			p.add(`%s`, f.Message)
			if f.Advice != g.Advice {
				p.addIf(`<small>%s</small>`, f.Advice)
			}
			p.addIf(`<small>Found: %s</small>`, f.Others)
			p.add(`</td></tr>`)
		}
		p.add(`</table></div>`)
	}
	p.add(`</section>`)
}

func addList[T any](p page, anchor, title string, items []T, addRow func(T)) {
	if len(items) == 0 {
		return
	}
	p.add(`<h2 id="%s">%s</h2><div class="card"><table class="list">`, anchor, title)
	for _, item := range items {
		addRow(item)
	}
	p.add(`</table></div>`)
}
