// Bench measures what a review costs Usher and its peers, on Linux and over loopback.
// It checks that they all do the same work, then takes turns between them, since a
// machine's speed drifts. With -soak it sends Usher a million mixed reviews instead.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"time"
)

func main() {
	rounds := flag.Int("rounds", 7, "how many turns each server gets")
	turn := flag.Duration("turn", 2*time.Second, "how long one server is loaded on one path; a quarter of it for the 50 rules")
	soak := flag.Int("soak", 0, "send this many mixed reviews to Usher, and watch its memory")
	fifty := flag.Bool("fifty", false, "measure only the policy of 50 rules")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*rounds, *turn, *soak, *fifty); err != nil {
		log.Fatal(err)
	}
}

func run(rounds int, turn time.Duration, soak int, fifty bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	s, err := newSite(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	if soak > 0 {
		return s.soak(ctx, os.Stdout, soak)
	}
	if !fifty {
		if err := s.compare(ctx, os.Stdout, rounds, turn); err != nil {
			return err
		}
	}
	return s.platform(ctx, os.Stdout, rounds, turn/4)
}
