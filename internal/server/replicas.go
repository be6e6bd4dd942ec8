package server

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/url"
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
		transport.TLSClientConfig = &tls.Config{
			RootCAs: authorities, MinVersion: tls.VersionTLS12, ServerName: sharedName(chain, advertisedURL(s.config.Server)),
		}
	}
	return replica.Forwarder{Store: s.store, Transport: transport}, nil
}

// sharedName returns the name by which replicas know each other if their certificate cannot
// hold their addresses, as with pods: its first DNS name. It is "" if it holds this one's.
func sharedName(chain []byte, advertised string) string {
	block, rest := pem.Decode(chain)
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	own, err := url.Parse(advertised)
	if block == nil || err != nil {
		return ""
	}
	leaf, err := x509.ParseCertificate(block.Bytes)
	if err != nil || len(leaf.DNSNames) == 0 || leaf.VerifyHostname(own.Hostname()) == nil {
		return ""
	}
	return leaf.DNSNames[0]
}
