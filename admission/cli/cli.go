// Package cli gives a program that has an [admission.Mux] the commands of usher:
// serve, check, test, audit, certs, manifests, status and version.
package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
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
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/command"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/hooklimit"
)

// Main runs the command that the program's arguments name, and exits. Register
// every handler first. A --policy runs after the handlers; with neither, the
// starter policy does.
//
// Main panics on a bad option, as registration does on a bad target.
func Main(mux *admission.Mux, options ...Option) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	os.Exit(Run(ctx, mux, os.Args[1:], options...))
}

// Run is [Main] for a caller that goes on afterwards. It runs the command that args name,
// which do not start with the program's name, and returns the exit code: 0 for success,
// 1 for a denial or a failure, 2 for bad input. It handles no signal: serve stops when ctx ends.
func Run(ctx context.Context, mux *admission.Mux, args []string, options ...Option) int {
	s := newSettings(options)
	program, err := s.program(mux)
	if err != nil {
		panic("cli: " + err.Error())
	}
	return command.Run(ctx, program, args, s.streams)
}

// An Option says how the program is installed, or adds to what it does.
type Option func(*settings)

type settings struct {
	name, namespace, selector string
	failOpen                  bool
	timeout                   time.Duration
	streams                   command.Streams
	flags                     *flag.FlagSet
	paths                     *http.ServeMux
	life                      *command.Life
	rights                    manifest.Rights
}

// Streams replaces standard input, output and error, as a test of [Run] needs. The log goes to errOut.
func Streams(in io.Reader, out, errOut io.Writer) Option {
	return func(s *settings) { s.streams = command.Streams{In: in, Out: out, Err: errOut} }
}

// Name names the program's objects in a cluster. The default is the last element
// of its main package's import path.
func Name(name string) Option { return func(s *settings) { s.name = name } }

// Namespace is where the program is installed. The default is its name and "-system".
func Namespace(namespace string) Option { return func(s *settings) { s.namespace = namespace } }

// NamespaceSelector limits the handlers to namespaces with certain labels, written
// as for kubectl -l: "env=prod" or "team in (a,b),!legacy". The default is every
// namespace. The program's own, kube-system and kube-node-lease are left out, except
// for the custom kinds that a handler names.
func NamespaceSelector(selector string) Option { return func(s *settings) { s.selector = selector } }

// FailOpen sets the handlers' failurePolicy to Ignore, so that a request is admitted
// when the server is away or a handler fails. The default is Fail.
func FailOpen() Option { return func(s *settings) { s.failOpen = true } }

// Timeout is how long the API server waits for the handlers: whole seconds, from
// 1 to 30. The default is 10.
func Timeout(timeout time.Duration) Option { return func(s *settings) { s.timeout = timeout } }

// Rights has the manifests grant rules in the whole cluster, and mount the ServiceAccount's token, for
// a client of the program's own. Those that admission.Watch and admission.Authorizer need are derived.
func Rights(rules ...rbacv1.PolicyRule) Option {
	return func(s *settings) { s.rights.Cluster = append(s.rights.Cluster, rules...) }
}

// LocalRights is [Rights], for only the namespace in which the program is installed.
func LocalRights(rules ...rbacv1.PolicyRule) Option {
	return func(s *settings) { s.rights.Local = append(s.rights.Local, rules...) }
}

func newSettings(options []Option) settings {
	s := settings{
		name: defaultName(), timeout: hooklimit.DefaultTimeoutSeconds * time.Second,
		streams: command.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, life: &command.Life{},
	}
	for _, option := range options {
		option(&s)
	}
	return s
}

func (s settings) program(mux *admission.Mux) (p command.Program, err error) {
	p = command.Program{Name: s.name, Namespace: cmp.Or(s.namespace, s.name+"-system"), Life: *s.life, Rights: s.rights}
	if len(validation.IsDNS1035Label(p.Name)) > 0 || len(validation.IsDNS1123Label(p.Namespace)) > 0 {
		return p, fmt.Errorf("the name %q and namespace %q must be at most 63 lower-case letters, digits and dashes, starting with a letter: see cli.Name", p.Name, p.Namespace)
	}
	top := handlers.Top()
	if top.TimeoutSeconds, err = handlers.TimeoutSeconds(s.timeout); err != nil {
		return p, err
	}
	if s.failOpen {
		top.FailurePolicy = admissionregistrationv1.Ignore
	}
	if err := handlers.Narrow(&top.NamespaceSelector, s.selector); err != nil {
		return p, fmt.Errorf("the namespace selector: %w", err)
	}
	set := handlers.Of(mux).Set
	if !set.IsEmpty() {
		p.Handlers = set.Webhooks(top)
		p.Parsed = func() error { return set.GiveNeeds(p.Handlers) }
	}
	p.Life.UseLogger, p.Life.Configure = useLogger(set), set.Configure
	if s.flags != nil {
		p.Flags, err = command.NewOwnFlags(s.flags)
	}
	return p, cmp.Or(err, s.rights.Check(), dispatch.Conversions(p.Handlers).Check())
}

// defaultName prefers the import path to the file's name, which an image may change.
func defaultName() string {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	if info, ok := debug.ReadBuildInfo(); ok && info.Path != "" && info.Path != "command-line-arguments" {
		name = path.Base(regexp.MustCompile(`/v\d+$`).ReplaceAllString(info.Path, ""))
	}
	return strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(name), "-"), "-")
}
