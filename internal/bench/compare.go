package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strconv"
	"time"
)

const (
	floor   = "floor"
	policy  = "Usher, policy"
	crowded = "Usher, policy and 1,000 more rules"
	secured = "Usher, podSecurity"
	typed   = "Usher, typed handler"
	peer    = "controller-runtime"
	opa     = "OPA"
)

type series struct{ server, work string }

func (s *site) compare(ctx context.Context, out io.Writer, rounds int, turn time.Duration) error {
	body, err := os.ReadFile(root + "/testdata/reviews/pod-create.json")
	if err != nil {
		return err
	}
	if err := s.startAll(ctx); err != nil {
		return err
	}
	peers := s.servers
	for _, srv := range peers[1:] { // the floor does no work
		if err := s.checkWork(srv, body); err != nil {
			return fmt.Errorf("%s: %w", srv.name, err)
		}
	}
	restricted, err := s.startPodSecurity(ctx, body)
	if err != nil {
		return err
	}
	log.Print("every server gives the same Pod and the same verdicts")

	samples := map[series][]sample{}
	takeTurn := func(srv *server, work string, request []byte) error {
		one, err := s.measure(ctx, srv, request, true, turn)
		samples[series{srv.name, work}] = append(samples[series{srv.name, work}], one)
		return err
	}
	for round := range rounds {
		log.Printf("round %d of %d", round+1, rounds)
		for _, phase := range []string{"mutate", "validate"} {
			for _, srv := range peers {
				if err := takeTurn(srv, phase, srv.request(phase, body)); err != nil {
					return err
				}
			}
		}
		for _, srv := range []*server{s.named(policy), s.named(secured)} {
			if err := takeTurn(srv, hardened, srv.request("validate", restricted)); err != nil {
				return err
			}
		}
	}
	if err := printFigures(out, peers, samples); err != nil {
		return err
	}
	printRatios(out, samples)
	printPodSecurity(out, samples)
	return nil
}

func (s *site) startAll(ctx context.Context) error {
	for _, name := range []string{"floor", "peer", "typed"} {
		if err := s.build(ctx, ".", name, "./"+name); err != nil {
			return err
		}
	}
	rules, err := os.ReadFile("policy.yaml")
	if err != nil {
		return err
	}
	for i := range 1000 {
		rules = fmt.Appendf(rules, "  - {name: r%d, match: {kinds: [example.com/v1/Kind%[1]d]}, %s}\n", i,
			[]string{"default: [{path: spec.size, value: 3}]", "require: [{path: spec.size, max: 9}]"}[i%2])
	}
	if err := os.WriteFile(s.path("crowded.yaml"), rules, 0o600); err != nil {
		return err
	}
	certificate, key := s.path("tls.crt"), s.path("tls.key")
	for _, one := range []struct {
		name, prefix string
		args         []string
	}{
		{floor, "", []string{s.path("floor"), "{address}", certificate, key}},
		{policy, "", s.serveArgs("usher", "--policy", "policy.yaml")},
		{crowded, "", s.serveArgs("usher", "--policy", s.path("crowded.yaml"))},
		{typed, "", s.serveArgs("typed")},
		{peer, "", []string{s.path("peer"), "{address}", certificate, key}},
		{opa, "/v0/data/work", []string{
			"opa", "run", "--server", "--skip-version-check", "--log-level", "error", "--addr", "https://{address}",
			"--tls-cert-file", certificate, "--tls-private-key-file", key, "work.rego",
		}},
	} {
		srv, err := s.start(ctx, one.name, one.args...)
		if err != nil {
			return err
		}
		srv.prefix = one.prefix
	}
	return nil
}

// spread returns the lowest, median and highest of n figures.
func spread(n int, figure func(i int) float64) (lowest, median, highest float64) {
	all := make([]float64, n)
	for i := range all {
		all[i] = figure(i)
	}
	slices.Sort(all)
	return all[0], all[n/2], all[n-1]
}

func printFigures(out io.Writer, servers []*server, samples map[series][]sample) error {
	fmt.Fprintln(out, "| Server | Mutate, µs CPU | Validate, µs CPU | Mutate p99, ms | Validate p99, ms | Peak MiB | Binary MiB | Modules |")
	fmt.Fprintln(out, "|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, srv := range servers {
		var cpu, p99 [2]float64
		for i, phase := range []string{"mutate", "validate"} {
			turns := samples[series{srv.name, phase}]
			_, cpu[i], _ = spread(len(turns), func(i int) float64 { return turns[i].cpu })
			_, p99[i], _ = spread(len(turns), func(i int) float64 { return turns[i].p99 / 1000 })
		}
		peak, err := srv.memory("VmHWM")
		if err != nil {
			return err
		}
		binary, err := os.Stat(srv.cmd.Path)
		if err != nil {
			return err
		}
		modules := "unknown" // some packagers strip the record
		if build, err := buildinfo.ReadFile(srv.cmd.Path); err == nil {
			modules = strconv.Itoa(len(build.Deps))
		}
		fmt.Fprintf(out, "| %s | %.0f | %.0f | %.1f | %.1f | %.1f | %.1f | %s |\n",
			srv.name, cpu[0], cpu[1], p99[0], p99[1], peak, float64(binary.Size())/(1<<20), modules)
	}
	return nil
}

func printRatios(out io.Writer, samples map[series][]sample) {
	fmt.Fprintln(out, "\n| CPU of | Over that of | Mutate | Validate |\n|---|---|--:|--:|")
	for _, pair := range [][2]string{{peer, policy}, {opa, policy}, {peer, typed}, {policy, floor}, {crowded, policy}} {
		fmt.Fprintf(out, "| %s | %s |", pair[0], pair[1])
		for _, phase := range []string{"mutate", "validate"} {
			over, under := samples[series{pair[0], phase}], samples[series{pair[1], phase}]
			lowest, median, highest := spread(len(over), func(i int) float64 { return over[i].cpu / under[i].cpu })
			fmt.Fprintf(out, " %.2f (%.2f to %.2f) |", median, lowest, highest)
		}
		fmt.Fprintln(out)
	}
}
