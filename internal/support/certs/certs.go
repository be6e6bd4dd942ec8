// Package certs reads certificate authorities, and verifies a TLS peer against them.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/berth/berth/internal/support/texts"
)

const maxFileBytes = 4 << 20

// ReadPool returns the certificates in a PEM file. A file with none is an error.
func ReadPool(path string) (*x509.CertPool, error) {
	data, err := texts.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}

// VerifyChain returns a [tls.Config.VerifyConnection] that checks who signed the server's certificate,
// but not the name in it. Nil roots are the system's.
func VerifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		if len(state.PeerCertificates) == 0 {
			return errors.New("the server showed no certificate")
		}
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
