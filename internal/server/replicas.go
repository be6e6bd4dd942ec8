package server

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"

	"github.com/berth/berth/internal/store/replica"
)

// forwarder reaches the other replicas. It trusts the system's authorities, and
// the chain in server.tls_cert_file, which replicas usually share.
func (s *service) forwarder() (replica.Forwarder, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = nil
	if file := s.config.Server.TLSCertFile; file != "" {
		chain, err := os.ReadFile(file)
		if err != nil {
			return replica.Forwarder{}, BadInput(err)
		}
		authorities, err := x509.SystemCertPool()
		if err != nil {
			authorities = x509.NewCertPool()
		}
		authorities.AppendCertsFromPEM(chain)
		transport.TLSClientConfig = &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}
	}
	return replica.Forwarder{Store: s.store, Transport: transport}, nil
}
