package check_test

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts") //nolint:gochecknoglobals // a test flag

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"usher":   func() { cli.Main(admission.NewMux(), cli.Name("usher")) },
		"fragile": func() { cli.Main(fragile(), cli.Name("fragile")) },
		"lenient": func() { cli.Main(fragile(), cli.Name("lenient"), cli.FailOpen()) },
	})
}

// fragile has Go handlers: one that changes a ConfigMap, and one that can fail.
func fragile() *admission.Mux {
	type configMap struct {
		Data map[string]string `json:"data"`
	}
	mux := admission.NewMux()
	admission.Mutate(mux, "stamp", func(_ context.Context, r *admission.Request[configMap]) error {
		r.Object.Data["stamped"] = "true"
		return nil
	}, "ConfigMap")
	admission.Mutate(mux, "lookup", func(_ context.Context, r *admission.Request[configMap]) error {
		if r.Object.Data["mode"] == "fail" {
			return errors.New("the database is away")
		}
		return nil
	}, "ConfigMap")
	return mux
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "resave": resave},
	})
}

// exits is exec, for a command that must end with the exit code in its first argument.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("%s, but wanted %s", got, args[0])
	}
}

// resave rewrites files as Windows tools save them: crlf, bom or utf16.
func resave(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args[1:] {
		text := strings.TrimPrefix(strings.ReplaceAll(ts.ReadFile(name), "\r", ""), "\uFEFF")
		text = strings.ReplaceAll(text, "\n", "\r\n")
		if args[0] != "crlf" {
			text = "\uFEFF" + text
		}
		data := []byte(text)
		if args[0] == "utf16" {
			data = nil
			for _, unit := range utf16.Encode([]rune(text)) {
				data = binary.LittleEndian.AppendUint16(data, unit)
			}
		}
		ts.Check(os.WriteFile(ts.MkAbs(name), data, 0o600))
	}
}
