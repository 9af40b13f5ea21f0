package yamldoc_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kubectlyaml "sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/text/yamldoc"
)

// results lists each document as "LINE JSON", and each fault as its message.
func results(t *testing.T, decoder *yamldoc.Decoder) []string {
	t.Helper()
	var all []string
	for {
		root, err := decoder.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		all = append(all, result(t, root, err))
	}
}

func result(t *testing.T, root *yaml.Node, err error) string {
	t.Helper()
	if err != nil {
		require.ErrorAs(t, err, new(*yamldoc.Error))
		return err.Error()
	}
	text, err := yamldoc.JSON(root)
	require.NoError(t, err)
	require.True(t, jsontext.Value(text).IsValid(), "%s", text)
	return fmt.Sprintf("%d %s", root.Line, text)
}

func read(t *testing.T, text string, limits yamldoc.Limits) []string {
	t.Helper()
	return results(t, yamldoc.NewDecoder(strings.NewReader(text), limits))
}

// readPostponing is read. It parses the postponed sections only after the stream has ended, and counts them.
func readPostponing(t *testing.T, text string, limits yamldoc.Limits) (all []string, postponed int) {
	t.Helper()
	decoder := yamldoc.NewDecoder(strings.NewReader(text), limits)
	decoder.Postponing = true
	var parts []func() []string
	for {
		document, err := decoder.NextApart()
		if errors.Is(err, io.EOF) {
			break
		}
		if document.Later != nil {
			parts, postponed = append(parts, func() []string { return results(t, document.Later) }), postponed+1
			continue
		}
		now := result(t, document.Root, err)
		parts = append(parts, func() []string { return []string{now} })
	}
	for _, part := range parts {
		all = append(all, part()...)
	}
	return all, postponed
}

func TestPostponedSectionsReadTheSame(t *testing.T) {
	const longest = 16<<10 - 1
	text := "a: 1\n---\n# nothing\n---\nb: [\n---\nc: &x 1\n...\n%YAML 1.1\n---\nd: 2\n"
	for _, length := range []int{longest, longest + 1, longest + 2, 5 * longest} {
		text += "---\nlong: " + strings.Repeat("x", length-len("---\nlong: \n")) + "\n"
	}
	text += "---\nlast: *x"
	got, postponed := readPostponing(t, text, yamldoc.Limits{})
	assert.Equal(t, read(t, text, yamldoc.Limits{}), got)
	assert.Equal(t, 6, postponed)
	require.Len(t, got, 9)
	assert.Equal(t, `19 {"long":"`+strings.Repeat("x", 5*longest-len("---\nlong: \n"))+`"}`, got[7])
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestValuesMeanWhatTheyMeanToKubectl(t *testing.T) {
	for _, value := range []string{
		"yes", "No", "y", "on", "OFF", "yEs", `"yes"`, "~", "", "NULL", "0644", "0o644", "0x1F", "0b101", "-0b11", "089",
		"1_000", "+1", "1.0", "1.10", "1e3", ".5", "-.5", "1.", "1e999", "1e-7", "100m", "1Gi", "1:30", "-x", "+", ".", "-Infinity",
		"2026-01-02", "2026-01-02T03:04:05Z", "9223372036854775807", "18446744073709551615", "!!str 1", `!!int "1"`,
		"!!float 1", "!!binary aGk=", "!custom 1", "<<", "|\n  1\n", "{on: 1, 0x10: 2, 1.5: 3}", "{'<<': 1}",
		"[&a {x: 1}, &b {x: 2, z: 2}, {<<: [*a, *b], w: 0}]", "[&a {x: 1}, {<<: *a, x: 2}]", "[&a {x: 1}, {x: 2, <<: *a}]",
		"{!!merge <<: {x: 1}}", `{!!merge "<<": {x: 1}}`, "{!<tag:yaml.org,2002:merge> <<: {x: 1}}", "{! <<: {x: 1}}", `{é: 1, ! "<<": {x: 1}}`,
		`{&a ! '<<': {x: 1}}`, `{"<<": {x: 1}}`, "{!!str <<: {x: 1}}", "{!!merge a: {x: 1}}", "[&a <<, {*a : {x: 1}}]", "{!!binary PDw=: {x: 1}}",
	} {
		text := "key: " + value
		want, err := kubectlyaml.YAMLToJSON([]byte(text))
		require.NoError(t, err, value)
		decoder := yamldoc.NewDecoder(strings.NewReader(text), yamldoc.Limits{})
		decoder.MergeOverrides = true
		got := strings.TrimPrefix(results(t, decoder)[0], "1 ")
		assert.JSONEq(t, string(want), got, value)
		if !strings.ContainsAny(value, "{<") {
			assert.Equal(t, string(want), got, "the spelling of %s", value)
		}
	}
}

func TestAStreamIsCutAsKubectlCutsIt(t *testing.T) {
	for _, block := range []string{"|", "|+", "|-", ">", ">+", "|2"} {
		for _, end := range []string{"", "\n", "\n\n", "\r\n", "\r", "\n  ", "\n   ", "\n# end", "\n...", "\n---", "\n--- # next\nb: |\n  c", "\r\n\r\n---\r\n"} {
			for _, start := range []string{"a: ", "---\nfirst: 1\n---\na: ", "items:\n- "} {
				text := start + block + "\n  a" + end
				var want, got []string
				for kubectl := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
					var document json.RawMessage
					if err := kubectl.Decode(&document); err != nil {
						require.ErrorIs(t, err, io.EOF, "%q", text)
						break
					}
					if len(document) > 0 {
						want = append(want, string(document))
					}
				}
				for _, result := range read(t, text, yamldoc.Limits{}) {
					_, document, _ := strings.Cut(result, " ")
					got = append(got, document)
				}
				assert.Equal(t, want, got, "%q", text)
			}
		}
	}
}

func TestDocuments(t *testing.T) {
	long := strings.Repeat("-", 10000)
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"nothing":                 {"", nil},
		"empty documents":         {"---\n# a\n---\n\n--- # b\na: 1\n...\n---\nnull\n---", []string{`6 {"a":1}`}},
		"joined files":            {"\uFEFFa: 1\n---\n\uFEFFb: 1\n", []string{`1 {"a":1}`, `3 {"b":1}`}},
		"directive":               {"%YAML 1.1\n---\na: 1\n", []string{`3 {"a":1}`}},
		"dashes in a value":       {"a: |\n  ---\n---b: 1\n", []string{`1 {"a":"---\n","---b":1}`}},
		"a long line":             {"a: x" + long + "\n---\nb: 1", []string{`1 {"a":"x` + long + `"}`, `3 {"b":1}`}},
		"big integer":             {"a: 123456789012345678901234567890", []string{`1 {"a":123456789012345678901234567890}`}},
		"written key wins":        {"- &a {x: 1, z: 1}\n- {x: 2, <<: *a}", []string{`1 [{"x":1,"z":1},{"x":2,"z":1}]`}},
		"anchored key":            {"&k 1: a\nb: *k", []string{`1 {"1":"a","b":1}`}},
		"flow YAML":               {"{a: \"b\",}", []string{`1 {"a":"b"}`}},
		"a run of JSON":           {"\n{\"a\":1.0}\n{\n\"b\":\"\\ud83d\\ude00\\/\"} {\"c\":[null,true]}", []string{`2 {"a":1.0}`, `3 {"b":"😀/"}`, `4 {"c":[null,true]}`}},
		"JSON, then YAML":         {"{\"a\":1}\n---\nb: 1", []string{`1 {"a":1}`, `3 {"b":1}`}},
		"YAML that opens as JSON": {"\n{\"a\": b,}\n---\nc: 1", []string{`2 {"a":"b"}`, `4 {"c":1}`}},
		"JSON, then a comment":    {"{\"a\":1}\n# b\n", []string{`1 {"a":1}`}},
		"JSON, then YAML at once": {"{\"a\":1}\nb: 1\n", []string{`1 {"a":1}`, `2 {"b":1}`}},
		"a comment before JSON":   {"// a\n{\n\"b\": 1}", []string{"line 1: not valid YAML: neither it nor JSON has comments that start with a slash; remove them"}},
		"broken JSON":             {"{\"a\":1}\n{\"a\":\n[1,,\n\n}", []string{`1 {"a":1}`, `line 3: not valid JSON: invalid character ',' at start of value`}},
		"duplicate in JSON":       {"{\"a\":1,\n\"a\":2}", []string{`line 2: not valid JSON: duplicate object member name`}},
		"goes on after fault":     {"a: 1\n---\nb: 1\nc: d: e\n---\nf: 1", []string{`1 {"a":1}`, "line 4: not valid YAML: mapping values are not allowed in this context; a key takes a colon and an ordinary space, and a value with a colon in it needs quotes", `6 {"f":1}`}},
		"duplicate key":           {"---\n---\na: 1\n'a': 2", []string{`line 4: the key "a" is already on line 3; remove one, or put --- between two documents`}},
		"bad indentation":         {"a: 1\nb:\n  - c\n  d: 1", []string{"line 3: not valid YAML: did not find expected '-' indicator; check the indentation, quotes and brackets from here on"}},
		"template":                {"a: {{ .Values.a }}", []string{"line 1: a key must be text; if this is a template with {{ }}, render it first"}},
		"infinity":                {"a: .inf", []string{"line 1: .inf is not a number that JSON can hold; quote it if it is text"}},
		"wrong tag":               {"a: !!int b", []string{"line 1: the value is not a valid !!int"}},
		"cycle":                   {"a: &a [*a]", []string{"line 1: the alias *a is inside its own anchor, or in another document"}},
		"merge of a scalar":       {"<<: 1", []string{"line 1: << takes a mapping or a list of mappings"}},
		"UTF-16 with no mark":     {inUTF16("a: 1", binary.LittleEndian)[2:], []string{"line 1: not valid YAML: control characters are not allowed in the document that starts here; save the file as UTF-8"}},
		"Latin-1":                 {"a: caf\xe9 noir", []string{"line 1: not valid YAML: invalid trailing UTF-8 octet in the document that starts here; save the file as UTF-8"}},
	} {
		assert.Equal(t, c.want, read(t, c.text, yamldoc.Limits{}), name)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, clean := range []string{
		"# café\n---\na: &x é😀\nb: |\n  one\n  two\n---\n\n---\nc: 1\n",
		"{\n\t\"a\": \"é😀\"\n}\n",
	} {
		want := read(t, clean, yamldoc.Limits{})
		require.Contains(t, want[0], `{"a":"é😀"`)
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		for name, text := range map[string]string{
			"CRLF": crlf, "BOM": "\uFEFF" + clean,
			"UTF-16LE": inUTF16(crlf, binary.LittleEndian), "UTF-16BE": inUTF16(clean, binary.BigEndian),
		} {
			assert.Equal(t, want, read(t, text, yamldoc.Limits{}), name)
		}
	}
}

func TestMentioningPassesOverOtherDocuments(t *testing.T) {
	const text = "a: 1\n---\nb: wanted\n---\nc: 1\n"
	mentioning := func(text string) []string {
		decoder := yamldoc.NewDecoder(strings.NewReader(text), yamldoc.Limits{})
		decoder.Mentioning = []string{"absent", "wanted"}
		return results(t, decoder)
	}
	assert.Equal(t, []string{`3 {"b":"wanted"}`}, mentioning(text))
	assert.Contains(t, mentioning(inUTF16(text, binary.LittleEndian)), `3 {"b":"wanted"}`)
	assert.Contains(t, mentioning(inUTF16(text, binary.BigEndian)), `3 {"b":"wanted"}`)
}

func TestLimits(t *testing.T) {
	limits := yamldoc.Limits{Bytes: 40, Depth: 3}
	const deep = "line 1: nested deeper than the limit of 3 levels"
	assert.Equal(t, []string{`1 [[[1]]]`}, read(t, "[[[1]]]", limits))
	assert.Equal(t, []string{deep}, read(t, "[[[[1]]]]", limits))
	assert.Equal(t, []string{deep}, read(t, `{"a":[[[1]]]}`, limits))
	assert.Equal(t, []string{deep}, read(t, "[&a [[1]], [*a]]", limits))

	const large = "line 1: the document is larger than the limit of 40 bytes; split it into several"
	assert.Equal(t, []string{large, `3 {"b":1}`}, read(t, "a: "+strings.Repeat("x", 40)+"\n---\nb: 1", limits))
	assert.Equal(t, []string{large}, read(t, `{"a":"`+strings.Repeat("x", 40)+`"}`, limits))
	assert.Len(t, read(t, strings.Repeat("---\na: 1\n", 100), limits), 100, "the limit is for each document")

	laughs := "a0: &a0 []\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	assert.Equal(t, []string{"line 13: aliases expand to more than the limit of 8 MiB"}, read(t, laughs, yamldoc.Limits{}))
}

func TestAReadErrorIsNotTheEnd(t *testing.T) {
	broken := errors.New("disk failure")
	for _, text := range []string{"a: 1\n", `{"a":`} {
		_, err := yamldoc.NewDecoder(io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken)), yamldoc.Limits{}).Next()
		assert.ErrorIs(t, err, broken)
	}
}

func TestMemoryDoesNotGrowWithTheStream(t *testing.T) {
	var stream strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&stream, "---\n# Source: chart/templates/a.yaml\na: &anchor%d {b: c}\n", i)
	}
	decoder := yamldoc.NewDecoder(strings.NewReader(stream.String()), yamldoc.Limits{})
	heapAfter := func(documents int) int64 {
		for range documents {
			_, err := decoder.Next()
			require.NoError(t, err)
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapAfter(1000)
	assert.Less(t, heapAfter(18000)-before, int64(256<<10))
	runtime.KeepAlive(decoder)
}

func FuzzDecoder(f *testing.F) {
	for _, seed := range []string{
		"a: &a {b: [1, yes, 0644]}\n---\n<<: {c: !!binary aGk=}\n", `{"a":[1.0,"\ud83d\ude00"]} {"b":null}`,
		"- &a [x]\n- *a\n...\n%YAML 1.1\n---\n? 1\n: 2", inUTF16("a: 1\n---\nb: 2", binary.LittleEndian),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		limits := yamldoc.Limits{AliasBytes: 1 << 16}
		all := read(t, text, limits)
		if !strings.Contains(strings.ReplaceAll(text, "\x00", ""), "items") { // a List has a target of its own
			later, _ := readPostponing(t, text, limits)
			assert.Equal(t, all, later)
		}
		for _, result := range all {
			if _, document, _ := strings.Cut(result, " "); strings.HasPrefix(document, `{"`) {
				assert.Equal(t, []string{"1 " + document}, read(t, document, yamldoc.Limits{}), "its JSON reads back the same")
			}
		}
	})
}
