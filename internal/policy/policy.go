// Package policy loads policy files into webhooks.
package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/rules"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/internal/yamldoc"
	"github.com/usher/usher/internal/yamlform"
)

// What a policy document says it is.
const (
	APIVersion = "usher.internal/v1"
	Kind       = "Policy"
)

// Limits on one document, far above any real policy.
const (
	maxDepth      = 100
	maxAliasBytes = 1 << 20
)

// A Set is loaded policies.
type Set struct {
	// Webhooks has one for each name, in the order read.
	Webhooks []*dispatch.Webhook
	// Warnings are likely mistakes, each as "file:line: rule NAME: message".
	Warnings []string
}

// Compile loads the files' documents. Those without a name make up one policy,
// "default". The error has a line for each mistake, in the form of a warning.
func Compile(files []File) (*Set, error) {
	c := compiler{parser: target.NewParser(), byName: map[string]*loaded{}}
	for _, file := range files {
		c.readFile(file)
	}
	if len(c.set.Webhooks) == 0 && len(c.report.Errors) == 0 {
		names := make([]string, len(files))
		for i, file := range files {
			names[i] = file.Name
		}
		return nil, fmt.Errorf("%s: there is no policy in it; for one that does nothing, write `rules: []` under its apiVersion and kind", strings.Join(names, ", "))
	}
	if len(c.report.Errors) > 0 {
		return nil, errors.New(strings.Join(printable(c.report.Errors), "\n"))
	}
	c.set.Warnings = printable(c.report.Warnings)
	return &c.set, nil
}

func printable(lines []string) []string {
	for i := range lines {
		lines[i] = dispatch.Printable(lines[i])
	}
	return lines
}

type compiler struct {
	parser *target.Parser
	report yamlform.Report
	set    Set
	byName map[string]*loaded
}

type loaded struct {
	webhook  *dispatch.Webhook
	position string
	named    bool
	// rules maps each rule's name to its position.
	rules map[string]string
}

func (c *compiler) readFile(file File) {
	decoder := yamldoc.NewDecoder(bytes.NewReader(file.Data), yamldoc.Limits{Bytes: maxFileBytes, Depth: maxDepth, AliasBytes: maxAliasBytes})
	decoder.SpelledKeys = true
	for {
		node, err := decoder.Next()
		fault, located := errors.AsType[*yamldoc.Error](err)
		switch {
		case errors.Is(err, io.EOF):
			return
		case located:
			c.report.Errors = append(c.report.Errors, fmt.Sprintf("%s:%d: %s%s", file.Name, fault.Line, fault.Message, syntaxHint(fault)))
			return
		case err != nil:
			c.report.Errors = append(c.report.Errors, fmt.Sprintf("%s: %v", file.Name, err))
			return
		}
		c.readPolicy(c.report.Root(file.Name, node))
	}
}

// syntaxHint names the remedy for the one YAML error that this format invites.
func syntaxHint(fault *yamldoc.Error) string {
	if strings.Contains(fault.Message, "expected ',' or") || strings.Contains(fault.Message, "expected alphabetic") {
		return `; inside { } or [ ], quote a path that has brackets, and any string that has ${{ }} or starts with *, as in {path: "spec.ports[*].port"}`
	}
	return ""
}

func (c *compiler) readPolicy(v yamlform.Value) {
	failures := v.Failures()
	v.Get("apiVersion").Required().Choice(0, APIVersion)
	v.Get("kind").Required().Choice(0, Kind)
	if kind := v.Get("kind"); kind.Exists() && v.Failures() > failures {
		return // some other object, whose every key would be a mistake
	}
	v.Keys("apiVersion", "kind", "name", "rules", "namespaceSelector", "failurePolicy", "timeoutSeconds", "plurals", "action", "except")
	webhook, named := readWebhook(v), v.Get("name").Exists()
	policy := c.byName[webhook.Name]
	switch {
	case policy == nil:
		policy = &loaded{webhook, v.Position(), named, map[string]string{}}
		c.byName[webhook.Name], c.set.Webhooks = policy, append(c.set.Webhooks, webhook)
	case named || policy.named:
		v.Get("name").Fail("the policy at %s is also named %s: rename one", policy.position, webhook.Name)
	case !sameSettings(policy.webhook, webhook):
		v.Fail("policies with no name share one webhook entry, but the one at %s has another namespaceSelector, failurePolicy or timeoutSeconds: give this one a name", policy.position)
	}
	shared := rules.Policy{Parser: c.parser, Source: v, SelectsNamespaces: webhook.NamespaceSelector != nil}
	policy.webhook.Routes = append(policy.webhook.Routes, shared.Compile(policy.rules)...)
}
