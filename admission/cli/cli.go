// Package cli gives a program that has an [admission.Mux] the commands of usher:
// serve, check, test, certs, manifests and version.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/command"
	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/handlers"
)

// Main runs the command that the program's arguments name, and exits. Register
// every handler first. A --policy runs after the handlers; with neither, the
// starter policy does.
//
// Main panics on a bad option, as registration does on a bad target.
func Main(mux *admission.Mux, options ...Option) {
	program, err := newProgram(mux, options)
	if err != nil {
		panic("cli: " + err.Error())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	os.Exit(command.Run(ctx, program, os.Args[1:], command.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}

// An Option says how the program is installed.
type Option func(*settings)

type settings struct {
	name, namespace, selector string
	failOpen                  bool
	timeout                   time.Duration
}

// Name names the program's objects in a cluster. The default is the last element
// of its main package's import path.
func Name(name string) Option { return func(s *settings) { s.name = name } }

// Namespace is where the program is installed. The default is its name and "-system".
func Namespace(namespace string) Option { return func(s *settings) { s.namespace = namespace } }

// NamespaceSelector limits the handlers to namespaces with certain labels, written
// as for kubectl -l: "env=prod" or "team in (a,b),!legacy". The default is every
// namespace. The program's own, kube-system and kube-node-lease are always left out.
func NamespaceSelector(selector string) Option { return func(s *settings) { s.selector = selector } }

// FailOpen sets the handlers' failurePolicy to Ignore, so that a request is admitted
// when the server is away or a handler fails. The default is Fail.
func FailOpen() Option { return func(s *settings) { s.failOpen = true } }

// Timeout is how long the API server waits for the handlers: whole seconds, from
// 1 to 30. The default is 10.
func Timeout(timeout time.Duration) Option { return func(s *settings) { s.timeout = timeout } }

func newProgram(mux *admission.Mux, options []Option) (command.Program, error) {
	s := settings{name: defaultName(), timeout: dispatch.DefaultTimeoutSeconds * time.Second}
	for _, option := range options {
		option(&s)
	}
	p := command.Program{Name: s.name, Namespace: cmp.Or(s.namespace, s.name+"-system")}
	if len(validation.IsDNS1035Label(p.Name)) > 0 || len(validation.IsDNS1123Label(p.Namespace)) > 0 {
		return p, fmt.Errorf("the name %q and namespace %q must be at most 63 lower-case letters, digits and dashes, starting with a letter: see cli.Name", p.Name, p.Namespace)
	}
	if s.timeout%time.Second != 0 || s.timeout < time.Second || s.timeout > dispatch.MaxTimeoutSeconds*time.Second {
		return p, errors.New("the timeout must be whole seconds, from 1 to 30")
	}
	webhook := (*handlers.Set)(mux).Webhook()
	webhook.TimeoutSeconds = int32(s.timeout / time.Second)
	if s.failOpen {
		webhook.FailurePolicy = admissionregistrationv1.Ignore
	}
	var err error
	if webhook.NamespaceSelector, err = parseSelector(s.selector); err != nil {
		return p, fmt.Errorf("the namespace selector: %w", err)
	}
	if len(webhook.Routes) > 0 {
		p.Handlers = webhook
	}
	return p, nil
}

// parseSelector adds != to what apimachinery converts, as the NotIn that it means.
func parseSelector(text string) (*metav1.LabelSelector, error) {
	if text == "" {
		return nil, nil
	}
	return metav1.ParseToLabelSelector(regexp.MustCompile(`!=\s*([^,\s]*)`).ReplaceAllString(text, " notin ($1)"))
}

// defaultName prefers the import path to the file's name, which an image may change.
func defaultName() string {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	if info, ok := debug.ReadBuildInfo(); ok && info.Path != "" && info.Path != "command-line-arguments" {
		name = path.Base(regexp.MustCompile(`/v\d+$`).ReplaceAllString(info.Path, ""))
	}
	return strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(name), "-"), "-")
}
