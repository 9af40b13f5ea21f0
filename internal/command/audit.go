package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/usher/usher/internal/check/audit"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/known"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/cluster/inspect"
	"github.com/usher/usher/internal/text/spelling"
)

func auditCommand(p Program) command {
	return command{
		name:      "audit",
		arguments: "[PATH...]",
		summary:   "Find the stored objects that break a policy",
		help: fmt.Sprintf(`
Judge what is stored: the kinds that the policy covers in the current cluster, which is
read through kubectl, or the objects in each PATH. A Pod is judged as it is. A fault is
reported once, on the top owner, and warn and audit rules count. Without --policy, a
cluster is judged by the policy that is in force there.

  %[1]s audit -o html > audit.html
  %[1]s audit -o json > before.json
  %[1]s audit --policy changed.yaml --baseline before.json

Exit code 0: nothing was found. 1: there are findings. 2: bad input, or a kind that could
not be read.`, p.Name),
		define: func(flags *flag.FlagSet) runner {
			a := &auditing{program: p, policy: p.policyFlagWith(flags, "required with a PATH; default: the installed policy"), install: installFlag(flags), strict: strictFlag(flags), ignored: ignoreFlag(flags), access: clusterFlags(flags)}
			objectsFlag(flags, &a.objects)
			flags.Func("namespace", "audit only the namespace `NAME` (default: all, and what is outside namespaces)", nonEmpty(&a.namespace))
			flags.Func("n", "short for --namespace `NAME`", nonEmpty(&a.namespace))
			flags.Func("baseline", "count only the findings that are not in `FILE`, an earlier -o json", nonEmpty(&a.baseline))
			flags.StringVar(&a.format, "o", "text", "the output `FORMAT`: text, json, sarif, junit or html")
			return a.run
		},
	}
}

const (
	auditGCPercent = 40
	auditHeapFloor = 24 << 20
)

type auditing struct {
	program                     Program
	policy                      *policyPaths
	install                     *inspect.Install
	strict                      *bool
	ignored                     *[]input.Glob
	access                      *clusterAccess
	objects                     []string
	namespace, baseline, format string
}

func (a *auditing) run(ctx context.Context, streams Streams, paths []string) (err error) {
	if err := a.validate(paths); err != nil {
		return badInput(err)
	}
	var cluster *known.Cluster
	if len(paths) == 0 {
		cluster, err = a.access.connect(ctx, streams)
	} else {
		err = a.program.requirePolicy(*a.policy, "an audit of files")
	}
	if err != nil {
		return err
	}
	loaded, err := a.program.loadFor(ctx, *a.policy, cluster, *a.install)
	if err != nil {
		return err
	}
	if err := loaded.heedWarnings(streams.Err, *a.strict); err != nil {
		return err
	}
	stdin, progress := &interruptible{ctx: ctx, source: streams.In}, report.NewProgress(streams.Err)
	config := audit.Config{
		Table: loaded.table, Policy: loaded.name, OwnNamespace: loaded.namespace, Cluster: cluster, Namespace: a.namespace,
		Files: input.Sources(paths, stdin, *a.ignored...), Objects: input.Sources(a.objects, stdin, *a.ignored...),
		Progress: func(objects int, kind string) {
			progress.Update(func() string {
				return "audited " + report.Count(objects, "object") + ", now at " + report.Printable(kind) + "..."
			})
		},
	}
	if config.Baseline, err = a.readBaseline(); err != nil {
		return badInput(fmt.Errorf("--baseline %s: %w", a.baseline, err))
	}
	// The findings stay until the end, and the collector would otherwise let garbage double them.
	// While there are few, the floor keeps it from running all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(auditGCPercent))
	defer runtime.KeepAlive(make([]byte, auditHeapFloor))

	found, err := audit.Run(ctx, config)
	if progress.Erase(); err == nil {
		err = a.write(streams, found)
	}
	switch {
	case err != nil:
		return badInput(err) // not exitFailed, which says that something was found
	case len(found.Problems) > 0 && a.format != "text":
		return badInput(fmt.Errorf("the audit is not complete: %w\nthe report has %s in all", found.Problems[0], report.Count(len(found.Problems), "error")))
	case len(found.Problems) > 0:
		return badInput(nil)
	case found.Summary.Findings > 0:
		return &exitError{code: exitFailed}
	}
	return nil
}

func (a *auditing) validate(paths []string) error {
	formats := []string{"text", "json", "sarif", "junit", "html"}
	switch {
	case !slices.Contains(formats, a.format):
		return fmt.Errorf("unknown format %q: %s", a.format, spelling.Hint(a.format, formats))
	case len(paths) > 0 && a.access.given():
		return errors.New("--kubeconfig and --context are for auditing a cluster: give them or a PATH, not both")
	}
	return readsStdinOnce(paths, a.objects)
}

// readBaseline returns nil without --baseline.
func (a *auditing) readBaseline() (*audit.Baseline, error) {
	if a.baseline == "" {
		return nil, nil
	}
	file, err := os.Open(a.baseline)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return audit.ReadBaseline(file)
}

func (a *auditing) write(streams Streams, found *report.AuditReport) error {
	switch a.format {
	case "json":
		return found.WriteJSON(streams.Out)
	case "sarif":
		return found.WriteSARIF(streams.Out, a.program.Name)
	case "junit":
		return found.WriteJUnit(streams.Out)
	case "html":
		return found.WriteHTML(streams.Out, a.program.Name, time.Now())
	}
	return found.WriteText(streams.Out, report.PaletteFor(streams.Out))
}
