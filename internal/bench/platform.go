package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
)

// A platformCase is a row of platform/cases.json. BenchmarkFiftyRules in the main module reads the same file.
type platformCase struct {
	Name, Phase string
	// Review is a path from the file's folder.
	Review string
	// Annotations are the audit annotations of the reply, which name the rules that changed or refused the object.
	Annotations map[string]string

	request []byte
}

func (c platformCase) allowed() bool { return c.Annotations["denied-by"] == "" }

// platform compares a policy of 50 rules with the four checks on a Pod.
func (s *site) platform(ctx context.Context, out io.Writer, rounds int, turn time.Duration) error {
	four, err := s.start(ctx, "four checks", s.serveArgs("usher", "--policy", "policy.yaml")...)
	if err != nil {
		return err
	}
	fifty, err := s.start(ctx, "50 rules", s.serveArgs("usher", "--policy", "platform/policy.yaml")...)
	if err != nil {
		return err
	}
	pod, err := os.ReadFile(root + "/testdata/reviews/pod-create.json")
	if err != nil {
		return err
	}
	cases, err := s.platformCases(fifty)
	if err != nil {
		return err
	}
	log.Print("the 50 rules give the expected verdicts")

	// Each turn is compared with a turn of the four checks just before it.
	over, under := make([][]sample, len(cases)), make([][]sample, len(cases))
	for round := range rounds {
		log.Printf("50 rules, round %d of %d", round+1, rounds)
		for i, c := range cases {
			base, err := s.measure(ctx, four, four.request("validate", pod), true, turn)
			if err != nil {
				return err
			}
			one, err := s.measure(ctx, fifty, c.request, c.allowed(), turn)
			if err != nil {
				return err
			}
			over[i], under[i] = append(over[i], one), append(under[i], base)
		}
	}

	fmt.Fprintln(out, "\n| 50 rules | Phase | µs CPU | Four checks on a Pod, µs CPU | Ratio |\n|---|---|--:|--:|--:|")
	for i, c := range cases {
		_, cpu, _ := spread(rounds, func(n int) float64 { return over[i][n].cpu })
		_, base, _ := spread(rounds, func(n int) float64 { return under[i][n].cpu })
		lowest, median, highest := spread(rounds, func(n int) float64 { return over[i][n].cpu / under[i][n].cpu })
		fmt.Fprintf(out, "| %s | %s | %.0f | %.0f | %.2f (%.2f to %.2f) |\n", c.Name, c.Phase, cpu, base, median, lowest, highest)
	}
	peak, err := fifty.memory("VmHWM")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nWith 50 rules, the peak is %.1f MiB.\n", peak)
	return nil
}

// platformCases reads the cases, and makes sure that the server answers each as it says.
func (s *site) platformCases(srv *server) ([]platformCase, error) {
	data, err := os.ReadFile("platform/cases.json")
	if err != nil {
		return nil, err
	}
	var cases []platformCase
	if err := json.Unmarshal(data, &cases); err != nil {
		return nil, err
	}
	conn, err := s.dial(srv)
	if err != nil {
		return nil, err
	}
	defer conn.conn.Close()
	for i, c := range cases {
		body, err := os.ReadFile(filepath.Join("platform", c.Review))
		if err != nil {
			return nil, err
		}
		cases[i].request = srv.request(c.Phase, body)
		reply, err := conn.exchange(cases[i].request)
		if err != nil {
			return nil, err
		}
		got := &admissionv1.AdmissionResponse{}
		if err := json.Unmarshal(reply, &admissionv1.AdmissionReview{Response: got}); err != nil {
			return nil, err
		}
		if got.Allowed != c.allowed() || len(got.Warnings) > 0 || !maps.Equal(got.AuditAnnotations, c.Annotations) {
			return nil, fmt.Errorf("%s: want %v, but the reply is %s", c.Name, c.Annotations, reply)
		}
	}
	return cases, nil
}
