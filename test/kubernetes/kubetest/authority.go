package kubetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Identity is a certificate for loopback and its key, in files.
type Identity struct {
	CertFile, KeyFile string
	pair              tls.Certificate
}

// NewIdentity returns one that issuer signed, or with nil an authority.
func NewIdentity(t testing.TB, name string, issuer *Identity) *Identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true, IsCA: issuer == nil,
	}
	parent, signer := template, any(key)
	if issuer != nil {
		parent, signer = issuer.pair.Leaf, issuer.pair.PrivateKey
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)

	write := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	id := &Identity{CertFile: write("CERTIFICATE", signed), KeyFile: write("PRIVATE KEY", encoded)}
	id.pair, err = tls.LoadX509KeyPair(id.CertFile, id.KeyFile)
	require.NoError(t, err)
	return id
}

// Transport trusts this authority, and presents client unless that is nil.
func (id *Identity) Transport(client *Identity) http.RoundTripper {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(id.pair.Leaf)
	if client != nil {
		config.Certificates = []tls.Certificate{client.pair}
	}
	return &http.Transport{TLSClientConfig: config}
}
