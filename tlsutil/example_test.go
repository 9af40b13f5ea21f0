package tlsutil_test

import (
	"crypto/tls"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/usher/usher/tlsutil"
)

func Example() {
	const day = 24 * time.Hour
	now, hosts := time.Now(), []string{"shop.example.com", "127.0.0.1"}

	ca, err := tlsutil.NewCA("shop CA", now, 3650*day)
	if err != nil {
		log.Fatal(err)
	}
	serving, err := tlsutil.Issue(ca, hosts, now, 90*day)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("trusted:", serving.Verify(ca.Cert, hosts, now) == nil)
	fmt.Println("due after 59 days:", serving.NeedsRenewal(now.Add(59*day)))
	fmt.Println("due after 61 days:", serving.NeedsRenewal(now.Add(61*day)))
	// Output:
	// trusted: true
	// due after 59 days: false
	// due after 61 days: true
}

func ExampleReloader() {
	reloader, err := tlsutil.NewReloader("certs/tls.crt", "certs/tls.key")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for range time.Tick(5 * time.Second) {
			if _, err := reloader.Reload(); err != nil {
				log.Print("keeping the last good certificate: ", err)
			}
		}
	}()
	server := &http.Server{Addr: "localhost:8443", TLSConfig: &tls.Config{GetCertificate: reloader.GetCertificate}}
	log.Fatal(server.ListenAndServeTLS("", ""))
}
