package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/usher/usher/internal/check/audit"
	"github.com/usher/usher/internal/check/report"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/certinject"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/target"
)

// largePolicy leaves room for escapes in the annotation, of at most 256 KiB, in
// which a client-side apply keeps a copy of the ConfigMap.
const largePolicy = 128 << 10

func manifestsCommand(p Program) command {
	return command{
		name:    "manifests",
		summary: "Write the Kubernetes manifests that install " + p.Name,
		help: `Write the manifests that install ` + p.Name + `, with webhook rules derived from what it
handles. Apply them with kubectl apply -f, and remove them with kubectl delete -f.

--certs says where certificates come from:
  self          the server makes and renews them, with rights to its own objects
  static        ` + p.Name + ` certs --inject DIR
  cert-manager  cert-manager, which must be installed

In every mode, the server may also read what the policy looks up. With --audit, it may
list the kinds that the policy covers. It gets no other right.

The server adds each webhook entry once it can answer it, so applying the whole folder
fails no write. With --register manifests the entries are in the files, for you to read.

For the Helm chart, --helm-values prints the policy with the rights that it needs.`,
		define: func(flags *flag.FlagSet) runner {
			in := manifest.Install{Program: p.Name, Rights: p.Rights}
			policyPath, strict := p.policyFlag(flags), strictFlag(flags)
			flags.StringVar(&in.Image, "image", p.Name+":dev", "the container image's `REF`")
			flags.StringVar(&in.Name, "name", p.Name, "the `NAME` of the install's objects; two installs in a cluster need different names")
			flags.StringVar(&in.Namespace, "namespace", p.Namespace, "a namespace `NS` for this install alone, by default NAME-system with --name; removing the install deletes it")
			flags.Var(&in.Excluded, "exclude-namespace", "leave the namespace `NS` out of every rule, such as that of another webhook that fails closed; can be repeated")
			flags.IntVar(&in.Network.Port, "port", manifest.DefaultPort, "the `PORT` on which the Pods take reviews")
			flags.IntVar(&in.Network.OpsPort, "ops-port", manifest.DefaultOpsPort, "the `PORT` on which the Pods serve probes and metrics")
			flags.BoolVar(&in.Network.Host, "host-network", false, "run the Pods on their nodes' network, for an API server that cannot reach Pod addresses")
			flags.StringVar((*string)(&in.Certs), "certs", string(manifest.Self), "the `MODE`: self, static or cert-manager")
			flags.StringVar((*string)(&in.Register), "register", "", "`WHO` adds the policy's webhook entries: server or manifests (default: as in the --out folder, or else server; manifests with --certs static)")
			auditFlag(flags, &in.Audit.Interval, "audit the cluster after each `INTERVAL`, such as 1h, into a gauge and the log; this adds rights to list")
			out := flags.String("out", "", "write numbered files into `DIR`, replacing those of an earlier run (default: standard output)")
			helm := flags.Bool("helm-values", false, "print values for the Helm chart, in place of manifests")
			return func(_ context.Context, streams Streams, _ []string) error {
				if in.Name != p.Name && !isGiven(flags, "namespace") {
					// In a shared namespace, removing either install would remove both.
					in.Namespace = in.Name + "-system"
				}
				p.Flags.passTo(&in, flags, streams.Err)
				if in.Register == "" {
					in.Register = manifest.DefaultRegistrar(in.Certs, *out)
				}
				l, err := p.load(*policyPath)
				if err != nil {
					return err
				}
				in.Audit.Kinds = audit.ServerKinds(l.table)
				files, err := manifest.Files(in, l.table.Webhooks(), l.policyFiles())
				if err != nil {
					return badInput(err)
				}
				if err := l.heedWarnings(streams.Err, *strict); err != nil {
					return err
				}
				if p.noteDoubts(streams.Err, in, l); *helm {
					return printHelmValues(streams.Out, in, l, flags)
				}
				if *out != "" {
					return p.writeManifests(streams.Err, in, files, *out)
				}
				_, err = streams.Out.Write(manifest.Join(files))
				return err
			}
		},
	}
}

func isGiven(flags *flag.FlagSet, name string) (given bool) {
	flags.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	return given
}

func (l *loaded) policyFiles() (files []manifest.File) {
	for _, file := range l.files {
		files = append(files, manifest.File(file))
	}
	return files
}

// printHelmValues leaves to the chart what no flag was given for.
func printHelmValues(w io.Writer, in manifest.Install, l *loaded, flags *flag.FlagSet) error {
	for _, name := range []string{"certs", "register", "namespace", "out"} {
		if isGiven(flags, name) {
			return badInput(fmt.Errorf("--%s is not among the chart's values, so it cannot go with --helm-values", name))
		}
	}
	if !isGiven(flags, "image") {
		in.Image = ""
	}
	if !isGiven(flags, "port") {
		in.Network.Port = 0
	}
	if !isGiven(flags, "ops-port") {
		in.Network.OpsPort = 0
	}
	files := l.policyFiles()
	if !isGiven(flags, "policy") {
		files = nil // the chart has the starter policy, and refuses to put it in the place of a release's own
	}
	values, err := manifest.HelmValues(in, l.table.Webhooks(), files)
	if err == nil {
		_, err = w.Write(values)
	}
	return err
}

// noteDoubts tells of what the user must check or do by hand.
func (p Program) noteDoubts(notes io.Writer, in manifest.Install, l *loaded) {
	size := 0
	for _, file := range l.files {
		size += len(file.Data)
	}
	if withheld := audit.Withheld(l.table); in.Audit.Interval != 0 && len(withheld) > 0 {
		fmt.Fprintf(notes, "note: the timed audit reads no Secrets and expands no wildcards; for %s, run %s audit\n", report.Some(withheld), p.Name)
	}
	if size > largePolicy {
		fmt.Fprintln(notes, "warning: the policy may be too large for a client-side apply; use kubectl apply --server-side")
	}
	for _, webhook := range l.table.Webhooks() {
		remedy := "the policy's plurals"
		if slices.Contains(p.Handlers, webhook) {
			remedy = "the target, as Kind(plural)"
		}
		for _, guess := range webhook.Guesses() {
			fmt.Fprintf(notes, "note: guessed the plural %q for %s; if it is wrong nothing will fire, so give it in %s\n", guess.Resource, guess, remedy)
		}
		noted := map[target.Target]bool{}
		for _, need := range dispatch.NeedsOf([]*dispatch.Webhook{webhook}) {
			if kind := need.Kind; kind.Guessed && !noted[kind] {
				noted[kind] = true
				fmt.Fprintf(notes, "note: guessed the plural %q for %s; if it is wrong the server has no right to read it, so give it in %s\n", kind.Resource, kind, remedy)
			}
		}
	}
	for _, kind := range dispatch.Conversions(p.Handlers) {
		if kind.Guessed {
			fmt.Fprintf(notes, "note: guessed the plural %q for the conversion of %s; if it is wrong, give it as Kind(plural)\n", kind.Resource, kind.Kind)
		}
		fmt.Fprintln(notes, "note:", in.ConversionAdvice(kind.Definition()))
	}
}

func (p Program) writeManifests(notes io.Writer, in manifest.Install, files []manifest.File, dir string) error {
	secret := certinject.SecretFile(dir, in.Name)
	if secret != "" && in.Certs == manifest.CertManager {
		return badInput(fmt.Errorf("%s would be applied over cert-manager's Secret; it holds private keys, so move or delete it yourself", secret))
	}
	earlier, _ := certinject.Open(dir, in.Name) // nil unless dir holds an install
	removed, err := manifest.Write(dir, files)
	if _, foreign := errors.AsType[manifest.ForeignFileError](err); foreign {
		return badInput(err)
	} else if err != nil {
		return err
	}
	for _, name := range removed {
		fmt.Fprintf(notes, "Removed %s, which this install does not need. If it was applied, delete its objects too.\n", name)
	}
	fmt.Fprintf(notes, "Wrote %d files to %s.\n", len(files), dispatch.Printable(dir))

	if in.Register == manifest.ByManifests && in.Certs != manifest.Static {
		fmt.Fprintln(notes, "They hold the webhook entries, so an apply that adds one can fail writes. With --register server it cannot.")
	}

	switch {
	case secret != "":
		// The new files have no caBundle, and may have moved the Service.
		return p.certs(notes, "", dir)
	case in.Certs == manifest.Static && earlier != nil && len(earlier.Trusted) > 0 && earlier.Service.Namespace == in.Namespace:
		// As in a fresh clone: the Secret is in the cluster, but not in git.
		fmt.Fprintln(notes, "Kept the caBundle, although its Secret is not in the folder.")
		folder, err := certinject.Open(dir, in.Name)
		if err != nil {
			return err
		}
		return folder.Trust(earlier.Trusted)
	case in.Certs == manifest.Static:
		fmt.Fprintf(notes, "Before applying them, run: %s certs --inject %s\n", p.Name, dispatch.Printable(dir))
	}
	return nil
}
