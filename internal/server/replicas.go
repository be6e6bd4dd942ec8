package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/store/replica"
)

// lead runs work in the background whenever this replica is the leader for a role.
func (s *service) lead(name, role string, work func(context.Context, store.Tables) error) {
	s.background(name, func(ctx context.Context) error { return replica.Keep(ctx, s.store, role, s.log, work) })
}

// replicaTransport carries forwarded requests to the other replicas.
type replicaTransport struct {
	advertisedURL string
	current       atomic.Pointer[http.Transport]
}

func (t *replicaTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.current.Load().RoundTrip(r)
}

// trust has later requests trust the system's authorities and the chain of this replica's
// own certificate, which replicas usually share. That is nil if TLS is off.
func (t *replicaTransport) trust(own *tls.Certificate) {
	next := http.DefaultTransport.(*http.Transport).Clone()
	next.Proxy = nil
	if own != nil {
		authorities, err := x509.SystemCertPool()
		if err != nil {
			authorities = x509.NewCertPool()
		}
		next.TLSClientConfig = &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}
		for i, encoded := range own.Certificate {
			certificate, err := x509.ParseCertificate(encoded)
			if err != nil {
				continue // It can vouch for nothing.
			}
			if authorities.AddCert(certificate); i == 0 {
				next.TLSClientConfig.ServerName = sharedName(certificate, t.advertisedURL)
			}
		}
	}
	if old := t.current.Swap(next); old != nil {
		old.CloseIdleConnections()
	}
}

// sharedName returns the name by which replicas know each other if their certificate cannot
// hold their addresses, as with pods: its first DNS name. It is "" if it holds this one's.
func sharedName(leaf *x509.Certificate, advertised string) string {
	own, err := url.Parse(advertised)
	if err != nil || len(leaf.DNSNames) == 0 || leaf.VerifyHostname(own.Hostname()) == nil {
		return ""
	}
	return leaf.DNSNames[0]
}

// advertisedURL is where other replicas reach this one.
func advertisedURL(server config.Server) string {
	if server.AdvertiseURL != "" {
		return strings.TrimSuffix(server.AdvertiseURL, "/")
	}
	host, port, _ := net.SplitHostPort(server.Listen) // Checked when it was loaded.
	if server.AdvertiseHost != "" {
		host = server.AdvertiseHost
	} else if name, err := os.Hostname(); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		host = name
	}
	if server.TLSCertFile != "" {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}
