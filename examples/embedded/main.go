// Command embedded mounts a Mux in a net/http server that has routes of its own.
// It does without cli.Main, so its manifests are hand-written, in deploy/:
//
//	usher certs --inject deploy --out certs
//	embedded -cert-dir certs
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/patch"
)

// app refuses Services of type NodePort, and tells on a page how many it has refused.
type app struct{ refused atomic.Int64 }

func main() {
	listen := flag.String("listen", "127.0.0.1:8443", "the address to serve HTTPS on")
	certDir := flag.String("cert-dir", "certs", "the folder that holds tls.crt and tls.key")
	flag.Parse()

	// The API server keeps an idle connection for 90 s and does not retry a
	// review, so the server must not be the first to close one.
	server := &http.Server{Addr: *listen, Handler: new(app).routes(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	// The kubelet stops a container with SIGTERM.
	stopping, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if err := serve(stopping, server, *certDir); err != nil {
		log.Fatal(err)
	}
}

// serve returns once ctx has ended and the reviews in flight are answered.
func serve(ctx context.Context, server *http.Server, certDir string) error {
	failed := make(chan error, 1)
	go func() {
		failed <- server.ListenAndServeTLS(filepath.Join(certDir, "tls.crt"), filepath.Join(certDir, "tls.key"))
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.Background())
	}
}

func (a *app) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/admission/", http.StripPrefix("/admission", a.admissionMux()))
	routes.HandleFunc("GET /refused", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, a.refused.Load()) })
	return routes
}

func (a *app) admissionMux() *admission.Mux {
	mux := admission.NewMux()
	admission.Validate(mux, "no-node-port", a.refuseNodePort, "Service")
	return mux
}

// refuseNodePort needs no Go type for a Service: a Document decodes what is read.
func (a *app) refuseNodePort(_ context.Context, r *admission.Request[patch.Document]) error {
	isNodePort := func(service *patch.Document) bool { return service.Get("spec", "type").Text() == "NodePort" }
	if isNodePort(r.Object) && !isNodePort(r.OldObject) {
		r.Deny("spec.type", "is NodePort; use ClusterIP and an Ingress")
		if !r.DryRun {
			a.refused.Add(1)
		}
	}
	return nil
}
