package command

import (
	"context"
	"flag"
	"fmt"

	"github.com/usher/usher/internal/cluster/inspect"
	"github.com/usher/usher/internal/policy"
)

func statusCommand(p Program) command {
	return command{
		name:    "status",
		summary: "Say how the install in a cluster is",
		help: fmt.Sprintf(`
Show the replicas, the policy in force, the webhook entries, the watchdog and the
certificates, and each fault with its remedy. The cluster is read through kubectl.

After a deploy, wait until the policy is in force. This fails at once if it was refused:

  %s status --policy policy.yaml --wait 1m

Exit code 0: all is well. 1: there is a fault. 2: it cannot tell.`, p.Name),
		define: func(flags *flag.FlagSet) runner {
			var paths policyPaths
			flags.Var(&paths, "policy", "the policy file or folder at `PATH` must be the one in force; can be repeated")
			wait := flags.Duration("wait", 0, "wait this `DURATION` for all to be well")
			format := flags.String("o", "text", "the output `FORMAT`: text or json")
			given, access := installFlag(flags), clusterFlags(flags)
			return func(ctx context.Context, streams Streams, _ []string) error {
				if *format != "text" && *format != "json" {
					return badInput(fmt.Errorf("unknown format %q: use text or json", *format))
				}
				status, err := p.status(ctx, streams, access, inspect.Query{Install: *given, Wait: *wait}, paths)
				switch {
				case err != nil:
				case *format == "json":
					err = status.WriteJSON(streams.Out)
				default:
					err = status.WriteText(streams.Out)
				}
				switch {
				case err != nil:
					return badInput(err)
				case !status.Healthy:
					return &exitError{code: exitFailed}
				}
				return nil
			}
		},
	}
}

func (p Program) status(ctx context.Context, streams Streams, access *clusterAccess, query inspect.Query, paths policyPaths) (_ *inspect.Status, err error) {
	if query.Policy, err = policy.Read(paths...); err != nil {
		return nil, err
	}
	cluster, err := access.connect(ctx, streams)
	if err != nil {
		return nil, err
	}
	if query.Install, err = p.findInstall(ctx, cluster.API, query.Install); err != nil {
		return nil, err
	}
	query.API, query.Program = cluster.API, p.Name
	query.Compile = func(files []policy.File) error {
		_, err := p.compile(files)
		return err
	}
	return inspect.Look(ctx, query)
}
