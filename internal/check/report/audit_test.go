package report

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/check/input"
)

// auditWith has the text in every place that an object or a policy can fill.
func auditWith(text string) *AuditReport {
	var results []*Result
	for _, namespace := range []string{"", text, "zoo"} {
		results = append(results, &Result{File: text, Line: 1, Object: Identity{Kind: text, Namespace: namespace, Name: text}, Findings: []Finding{
			{Action: Warn, Rule: text, Field: text, Line: 1, Message: text, Advice: text, Others: text, In: text, Pods: 2},
			{Action: Deny, Rule: "in-" + namespace, Message: text},
		}})
	}
	a := &AuditReport{
		Results:    slices.Values(results),
		Restarts:   []Restart{{Object: results[1].Object, ChangedBy: []string{text}}},
		Outdated:   []Outdated{{Object: results[1].Object, Rule: text, Differs: []string{text}}},
		Exceptions: []StaleException{{At: text, Status: Unused, Rules: []string{text}, Reason: text}},
		Unaudited:  []UnauditedRule{{text, text}},
		Problems:   []*input.Problem{{File: text, Message: text}},
		Summary:    AuditSummary{Policy: text, Objects: 3, Notes: []string{text}},
	}
	for _, r := range results {
		a.Summary.Count(r)
	}
	return a
}

func pageOf(t *testing.T, a *AuditReport) string {
	var out strings.Builder
	require.NoError(t, a.WriteHTML(&out, "usher", time.Time{}))
	return out.String()
}

func TestTextStaysTextInAnAudit(t *testing.T) {
	const hostile = `a"><script>alert(1)</script>%s]]>` + "\x1b[2J\n"
	a, tag := auditWith(hostile), regexp.MustCompile(`</?\w+`)
	assert.Equal(t, tag.FindAllString(pageOf(t, auditWith("a")), -1), tag.FindAllString(pageOf(t, a), -1), "the page's structure")
	assert.NotContains(t, pageOf(t, a), "%!")

	var text, json, sarif, junit strings.Builder
	require.NoError(t, errors.Join(a.WriteText(&text, Palette{}), a.WriteJSON(&json), a.WriteSARIF(&sarif, "usher"), a.WriteJUnit(&junit)))
	assert.NotContains(t, pageOf(t, a)+text.String()+json.String()+sarif.String()+junit.String(), "\x1b")
	assert.True(t, jsontext.Value(json.String()).IsValid() && jsontext.Value(sarif.String()).IsValid())
	var err error
	for decoder := xml.NewDecoder(strings.NewReader(junit.String())); err == nil; {
		_, err = decoder.Token()
	}
	assert.ErrorIs(t, err, io.EOF)
}

func TestEveryLinkOfThePageLeadsToItsFindings(t *testing.T) {
	page := pageOf(t, auditWith("a"))
	for _, link := range regexp.MustCompile(`(?:href|src)="#?([^"]*)"`).FindAllStringSubmatch(page, -1) {
		assert.Equal(t, 1, strings.Count(page, ` id="`+link[1]+`"`), link[0])
	}
	cells := regexp.MustCompile(`<a class="(\w+) heat\d" href="#(\w+)"`).FindAllStringSubmatch(page, -1)
	require.Len(t, cells, 6)
	for _, cell := range cells {
		_, group, _ := strings.Cut(page, ` id="`+cell[2]+`"`)
		assert.Equal(t, cell[1], regexp.MustCompile(`class="tag (\w+)"`).FindStringSubmatch(group)[1])
	}
}
