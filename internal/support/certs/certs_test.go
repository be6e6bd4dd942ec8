package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAChainIsVerifiedAgainstTheFile(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	path := filepath.Join(t.TempDir(), "ca.pem")
	_, err := ReadPool(path)
	require.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.WriteFile(path, []byte("text"), 0o600))
	_, err = ReadPool(path)
	require.ErrorContains(t, err, "ca.pem holds no PEM certificate")

	block := &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	roots, err := ReadPool(path)
	require.NoError(t, err)

	shown := tls.ConnectionState{PeerCertificates: []*x509.Certificate{server.Certificate()}}
	assert.NoError(t, VerifyChain(roots)(shown))
	assert.ErrorAs(t, VerifyChain(x509.NewCertPool())(shown), new(x509.UnknownAuthorityError))
	assert.ErrorContains(t, VerifyChain(roots)(tls.ConnectionState{}), "no certificate")
}
