package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// soak sends every sample review to both paths, in turn. Each reply must be the
// one that the same request got at first, and memory must end where it began.
func (s *site) soak(ctx context.Context, out io.Writer, count int) error {
	srv, err := s.start(ctx, policy, s.serveArgs("usher")...)
	if err != nil {
		return err
	}
	requests, replies, err := s.mixedReviews(srv)
	if err != nil {
		return err
	}
	const stages = 10
	each := max(count/stages/connections, 1)
	var resident []float64
	for stage := range stages {
		err := s.inParallel(srv, func(offset int, c *client) error {
			for n := 0; n < each && ctx.Err() == nil; n++ {
				i := (offset + n) % len(requests)
				reply, err := c.exchange(requests[i])
				if err != nil {
					return err
				}
				if !bytes.Equal(reply, replies[i]) {
					return fmt.Errorf("a reply changed to %.300s", reply)
				}
			}
			return ctx.Err()
		})
		now, memoryErr := srv.memory("VmRSS")
		if err := errors.Join(err, memoryErr); err != nil {
			return err
		}
		resident = append(resident, now)
		fmt.Fprintf(out, "%9d reviews, no error, %.1f MiB resident\n", (stage+1)*each*connections, now)
	}
	if early, late := slices.Max(resident[:3]), slices.Min(resident[stages-3:]); late > 1.1*early {
		return fmt.Errorf("memory grew from %.1f to %.1f MiB", early, late)
	}
	return nil
}

func (s *site) mixedReviews(srv *server) (requests, replies [][]byte, err error) {
	c, err := s.dial(srv)
	if err != nil {
		return nil, nil, err
	}
	defer c.conn.Close()
	names, err := filepath.Glob(root + "/testdata/reviews/*.json")
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		body, err := os.ReadFile(name)
		if err != nil {
			return nil, nil, err
		}
		for _, phase := range []string{"mutate", "validate"} {
			request := srv.request(phase, body)
			reply, err := c.exchange(request)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", name, err)
			}
			requests, replies = append(requests, request), append(replies, reply)
		}
	}
	return requests, replies, nil
}
