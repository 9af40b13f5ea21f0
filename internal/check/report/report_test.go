package report

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/check/input"
)

const awkward = "a\x1b[2J\u009b\r\n\"<&]]>é"

func denied(text string) *Result {
	return &Result{
		File: text, Line: 1, Object: Identity{Kind: "Pod", Name: text}, Operation: "CREATE", Verdict: Denied,
		Findings:    []Finding{{Action: Deny, Rule: text, Field: text, Line: 7, Message: text, Advice: text}},
		Explanation: []Stage{{Title: text, Object: text, Diff: "+ " + text, Notes: []string{text}}},
	}
}

func write(t *testing.T, format func(io.Writer) Writer, problem *input.Problem, results ...*Result) string {
	t.Helper()
	var out strings.Builder
	summary := Summary{Policy: awkward}
	writer := format(&out)
	for _, result := range results {
		summary.Count(result)
		require.NoError(t, writer.Result(result))
	}
	if problem != nil {
		summary.Problems++
		summary.AssumedNamespaces = []string{problem.Message}
		require.NoError(t, writer.Problem(problem))
	}
	require.NoError(t, writer.Finish(&summary))
	return out.String()
}

func plainText(w io.Writer) Writer { return NewText(w, Palette{}) }
func sarifLog(w io.Writer) Writer  { return NewSARIF(w, "tool") }
func junitXML(w io.Writer) Writer  { return NewJUnit(w, awkward) }

func TestNoControlCharacterReachesTheTerminal(t *testing.T) {
	for _, format := range []func(io.Writer) Writer{plainText, NewJSON, sarifLog, junitXML} {
		out := write(t, format, &input.Problem{File: awkward, Message: awkward}, denied(awkward))
		assert.Contains(t, out, "é")
		assert.False(t, strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }), "%q", out)
	}
}

func TestJSONReadsBack(t *testing.T) {
	for _, results := range [][]*Result{{}, {denied(awkward), denied("b")}} {
		var got struct {
			Results  []*Result       `json:"results"`
			Problems []input.Problem `json:"problems"`
			Summary  Summary         `json:"summary"`
		}
		problem := input.Problem{File: "f", Line: 2, Message: awkward}
		require.NoError(t, json.Unmarshal([]byte(write(t, NewJSON, &problem, results...)), &got, json.RejectUnknownMembers(true)))
		require.Len(t, got.Results, len(results))
		for i, result := range results {
			assert.Equal(t, result.Findings, got.Results[i].Findings)
		}
		assert.Equal(t, []input.Problem{problem}, got.Problems)
		assert.Equal(t, len(results), got.Summary.Denied)
	}
}

func TestSARIFLocationsAreURIs(t *testing.T) {
	assert.Equal(t, "my%20app/caf%C3%A9%23.yaml", locate("./my app/café#.yaml", 1)[0].Physical.Artifact.URI)
	assert.Regexp(t, `^file:///.*/a%20b$`, locate(t.TempDir()+"/a b", 1)[0].Physical.Artifact.URI)
}

func TestSARIFMessagesAreOnlyText(t *testing.T) {
	assert.Equal(t, "a{{3}} [b] (c)", sarifMessage("a{3} [b](c)").Text)
}

func TestALongSARIFLogIsCutAndKeepsRoomForErrors(t *testing.T) {
	results := func(action Action, n int) []*Result {
		return slices.Repeat([]*Result{{File: "f", Findings: []Finding{{Action: action, Rule: "r"}}}}, n)
	}
	for _, c := range []struct {
		warnings, errors int
		want             map[string]int
		notes            []sarifResult
	}{
		{24_999, 1, map[string]int{"warning": 24_999, "error": 1}, []sarifResult{}},
		{26_000, 3, map[string]int{"warning": 24_997, "error": 3}, []sarifResult{{Level: "warning", Message: sarifText{
			"this log is cut to 25000 of the 26003 findings, since GitHub takes no more: -o json has them all",
		}}}},
	} {
		var log struct {
			Runs []struct {
				Results     []sarifResult     `json:"results"`
				Invocations []sarifInvocation `json:"invocations"`
			} `json:"runs"`
		}
		require.NoError(t, json.Unmarshal([]byte(write(t, sarifLog, nil, append(results(Warn, c.warnings), results(Deny, c.errors)...)...)), &log))
		levels := map[string]int{}
		for _, result := range log.Runs[0].Results {
			levels[result.Level]++
		}
		assert.Equal(t, c.want, levels)
		assert.Equal(t, c.notes, log.Runs[0].Invocations[0].Notifications)
	}
}

func TestJUnitCountsEveryCaseOfALongFile(t *testing.T) {
	var results []*Result
	for range suiteSize + 1 {
		results = append(results, denied(awkward))
	}
	var got struct {
		Name   string       `xml:"name,attr"`
		Suites []junitSuite `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal([]byte(write(t, junitXML, &input.Problem{File: "f", Message: "broken"}, results...)), &got))
	var counts [][4]int
	for _, suite := range got.Suites {
		counts = append(counts, [4]int{len(suite.Cases), suite.Tests, suite.Failures, suite.Errors})
	}
	assert.Equal(t, [][4]int{{suiteSize, suiteSize, suiteSize, 0}, {1, 1, 1, 0}, {1, 1, 0, 1}}, counts)
	assert.Equal(t, "policy: "+Printable(awkward), got.Name)
	assert.Equal(t, xml.Header+"<testsuites name=\"policy: p\">\n</testsuites>\n", write(t, func(w io.Writer) Writer { return NewJUnit(w, "p") }, nil))
}

func TestProgressShowsOnlyOnLongRuns(t *testing.T) {
	show := func(terminal bool, objects int, each time.Duration) string {
		var out strings.Builder
		var clock time.Time
		p := &counting{next: plainText(io.Discard), progress: newProgress(&out, terminal, func() time.Time { return clock })}
		for range objects {
			clock = clock.Add(each)
			require.NoError(t, p.Result(&Result{}))
		}
		require.NoError(t, p.Finish(&Summary{}))
		return out.String()
	}
	assert.Empty(t, show(true, 9, 100*time.Millisecond))
	assert.Equal(t, "checked 2 objects...\r\x1b[Kchecked 3 objects...\r\x1b[K", show(true, 3, 500*time.Millisecond))
	assert.Equal(t, "checked 10 objects...\nchecked 20 objects...\n", show(false, 25, time.Second))
}
