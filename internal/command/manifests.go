package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/usher/usher/internal/certinject"
	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/manifest"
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
  self          the server makes and renews them, with rights to its own objects only
  static        ` + p.Name + ` certs --inject DIR; the server has no API access
  cert-manager  cert-manager, which must be installed; the server has no API access`,
		define: func(flags *flag.FlagSet) runner {
			in := manifest.Install{Name: p.Name}
			policyPath := p.policyFlag(flags)
			flags.StringVar(&in.Image, "image", p.Name+":dev", "the container image's `REF`")
			flags.StringVar(&in.Namespace, "namespace", p.Namespace, "a namespace `NS` for this install alone; removing the install deletes it")
			flags.StringVar((*string)(&in.Certs), "certs", string(manifest.Self), "the `MODE`: self, static or cert-manager")
			out := flags.String("out", "", "write numbered files into `DIR`, replacing those of an earlier run (default: standard output)")
			return func(_ context.Context, streams Streams, _ []string) error {
				files, err := p.manifests(streams.Err, in, *policyPath)
				if err != nil {
					return err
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

func (p Program) manifests(notes io.Writer, in manifest.Install, policyPath string) ([]manifest.File, error) {
	l, err := p.load(policyPath)
	if err != nil {
		return nil, err
	}
	var policy []manifest.File
	size := 0
	for _, file := range l.files {
		policy = append(policy, manifest.File(file))
		size += len(file.Data)
	}
	files, err := manifest.Files(in, l.table.Webhooks(), policy)
	if err != nil {
		return nil, badInput(err)
	}

	l.printWarnings(notes)
	if size > largePolicy {
		fmt.Fprintln(notes, "warning: the policy may be too large for a client-side apply; use kubectl apply --server-side")
	}
	for _, webhook := range l.table.Webhooks() {
		remedy := "the policy's plurals"
		if webhook == p.Handlers {
			remedy = "the target, as Kind(plural)"
		}
		for _, guess := range webhook.Guesses() {
			fmt.Fprintf(notes, "note: guessed the plural %q for %s; if it is wrong nothing will fire, so give it in %s\n", guess.Resource, guess, remedy)
		}
	}
	return files, nil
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
