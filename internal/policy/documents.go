package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/usher/usher/internal/policy/parse"
	"github.com/usher/usher/internal/policy/values"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

// Limits on one document, far above any real policy.
const (
	maxDepth      = 100
	maxAliasBytes = 1 << 20
)

func (f File) decoder() *yamldoc.Decoder {
	return yamldoc.NewDecoder(bytes.NewReader(f.Data), yamldoc.Limits{Bytes: maxFileBytes, Depth: maxDepth, AliasBytes: maxAliasBytes})
}

// documentsIn returns the files' documents with their values filled in. It leaves out those whose values cannot be had.
func documentsIn(files []File, report *yamlform.Report) (filled []yamlform.Value) {
	var written, declarations, overrides []yamlform.Value
	for _, file := range files {
		written = append(written, decode(file, report)...)
	}
	for _, d := range written {
		switch _, kind := yamldoc.Member(d.Node(), "kind"); {
		case kind == nil || kind.Value == parse.PolicyKind:
			declarations = append(declarations, d.Get("values"))
		case kind.Value == parse.ValuesKind:
			overrides = append(overrides, d.Get("values"))
		}
	}
	set := values.Gather(declarations, overrides)
	for _, d := range written {
		file, failures := d.Position().File, report.Failures()
		if node := set.Fill(file, d.Node(), report); report.Failures() == failures {
			filled = append(filled, report.Root(file, node))
		}
	}
	return filled
}

func decode(file File, report *yamlform.Report) (documents []yamlform.Value) {
	decoder := file.decoder()
	decoder.SpelledKeys = true
	for {
		node, err := decoder.Next()
		switch fault, located := errors.AsType[*yamldoc.Error](err); {
		case err == nil:
			documents = append(documents, report.Root(file.Name, node))
			continue
		case located:
			report.Fail(yamlform.Position{File: file.Name, Line: fault.Line}, "%s%s", fault.Message, syntaxHint(fault))
		case !errors.Is(err, io.EOF):
			report.Errors = append(report.Errors, fmt.Sprintf("%s: %v", file.Name, err))
		}
		return documents
	}
}

// syntaxHint names the remedy for the YAML errors that this format invites.
func syntaxHint(fault *yamldoc.Error) string {
	if strings.Contains(fault.Message, "expected ',' or") || strings.Contains(fault.Message, "expected alphabetic") {
		return `; inside { } or [ ], quote a path that has brackets, and any string that has ${{ }} or starts with *, as in {path: "spec.ports[*].port"}`
	}
	if strings.Contains(fault.Message, "expected whitespace or line break") {
		return "; put an expression that starts with ! in quotes"
	}
	return ""
}
