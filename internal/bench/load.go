package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

const connections = 8

// A client is one kept-alive HTTP/1.1 connection. It writes requests that were
// made beforehand, to leave the processors to the server.
type client struct {
	conn *tls.Conn
	in   *bufio.Reader
}

func (s *site) dial(srv *server) (*client, error) {
	conn, err := tls.Dial("tcp", srv.address, s.tls)
	if err != nil {
		return nil, err
	}
	return &client{conn, bufio.NewReader(conn)}, nil
}

func (srv *server) request(phase string, body []byte) []byte {
	return fmt.Appendf(nil, "POST %s/%s?timeout=10s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		srv.prefix, phase, len(body), body)
}

func (c *client) exchange(request []byte) ([]byte, error) {
	if err := c.conn.SetDeadline(time.Now().Add(30 * time.Second)); err != nil {
		return nil, err
	}
	if _, err := c.conn.Write(request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %.300s", response.Status, reply)
	}
	return reply, err
}

// inParallel gives each of the connections to a run of work.
func (s *site) inParallel(srv *server, work func(i int, c *client) error) error {
	errs := make([]error, connections)
	var wg sync.WaitGroup
	for i := range connections {
		wg.Go(func() {
			var c *client
			if c, errs[i] = s.dial(srv); errs[i] == nil {
				defer c.conn.Close()
				errs[i] = work(i, c)
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

// A sample is one turn's figures, in microseconds.
type sample struct{ cpu, p99 float64 }

func (s *site) measure(ctx context.Context, srv *server, request []byte, allowed bool, turn time.Duration) (sample, error) {
	before, err := srv.cpu()
	if err != nil {
		return sample{}, err
	}
	verdict := fmt.Appendf(nil, `"allowed":%t`, allowed)
	took, end := make([][]time.Duration, connections), time.Now().Add(turn)
	err = s.inParallel(srv, func(i int, c *client) error {
		for start := time.Now(); start.Before(end) && ctx.Err() == nil; start = time.Now() {
			reply, err := c.exchange(request)
			if err != nil {
				return err
			}
			if !bytes.Contains(reply, verdict) {
				return fmt.Errorf("want %s: %.300s", verdict, reply)
			}
			took[i] = append(took[i], time.Since(start))
		}
		return ctx.Err()
	})
	after, cpuErr := srv.cpu()
	if err := errors.Join(err, cpuErr); err != nil {
		return sample{}, fmt.Errorf("%s: %w", srv.name, err)
	}
	all := slices.Sorted(slices.Values(slices.Concat(took...)))
	return sample{float64((after - before).Microseconds()) / float64(len(all)), float64(all[len(all)*99/100].Microseconds())}, nil
}
