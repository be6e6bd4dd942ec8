package extender

import (
	"crypto/x509"
	"net/http"
	"slices"

	"github.com/berth/berth/api"
)

// Clients admits callers by certificate, since kube-scheduler cannot send a token.
type Clients struct {
	Authorities *x509.CertPool
	// Names are the common names that are admitted; with none, any is.
	Names []string
}

// Check returns an [*api.Error] unless the request came with an admitted certificate.
// The listener must ask for one; TLS has then shown that the caller has its key.
func (c *Clients) Check(r *http.Request) error {
	if r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		return api.Errorf(http.StatusForbidden, "a client certificate is needed")
	}
	leaf, intermediates := r.TLS.PeerCertificates[0], x509.NewCertPool()
	for _, certificate := range r.TLS.PeerCertificates[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := leaf.Verify(x509.VerifyOptions{
		Roots: c.Authorities, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return api.Errorf(http.StatusForbidden, "the client certificate is not trusted: %v", err)
	}
	if len(c.Names) > 0 && !slices.Contains(c.Names, leaf.Subject.CommonName) {
		return api.Errorf(http.StatusForbidden, "the client certificate's name is not in extender.client_names")
	}
	return nil
}
