package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/tlsutil"
)

func TestARequestInFlightIsAnsweredBeforeTheServerStops(t *testing.T) {
	ca, err := tlsutil.NewCA("test", time.Now(), time.Hour)
	require.NoError(t, err)
	pair, err := tlsutil.Issue(ca, []string{"127.0.0.1"}, time.Now(), time.Hour)
	require.NoError(t, err)
	dir, roots := t.TempDir(), x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Cert)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), pair.Cert, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), pair.Key, 0o600))

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	address, stopping, stopped := make(chan string), make(chan struct{}), make(chan error)
	server := &http.Server{
		Addr: "127.0.0.1:0",
		BaseContext: func(listener net.Listener) context.Context {
			address <- listener.Addr().String()
			return t.Context()
		},
		Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			stop()
			<-stopping
		}),
	}
	server.RegisterOnShutdown(func() { close(stopping) })
	go func() { stopped <- serve(ctx, server, dir) }()

	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	response, err := client.Get("https://" + <-address)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
	assert.NoError(t, <-stopped)
}
