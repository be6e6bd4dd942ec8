package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// selfSigned returns a certificate for loopback, and its key, in PEM.
func selfSigned(t *testing.T) (certificate, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
}

func TestTLSWithARenewedCertificate(t *testing.T) {
	oldCert, oldKey := selfSigned(t)
	newCert, newKey := selfSigned(t)
	certFile, keyFile := writeFile(t, "tls.crt", oldCert), writeFile(t, "tls.key", oldKey)
	server := twoHostServer(t)
	server.Config["server.tls_cert_file"], server.Config["server.tls_key_file"] = certFile, keyFile
	server.Launch(t)
	awaitLog(t, server, "url=https://")
	list := func(status int, trusted string) string {
		return berth(t, status, "claims", "list", "--url", "https://"+server.Addr, "--cacert", writeFile(t, "ca.pem", trusted)).stderr
	}
	list(0, oldCert)
	assert.Contains(t, list(1, newCert), "certificate")
	server.Client().Call(t, http.MethodGet, "/healthz", nil).Expect(t, 400)

	// Half a renewal must not take the service down.
	require.NoError(t, os.WriteFile(certFile, []byte(newCert), 0o600))
	server.Signal(t, syscall.SIGHUP)
	awaitLog(t, server, "the old configuration stays")
	list(0, oldCert)
	mismatched := command{env: []string{"BERTH_SERVER_TLS_CERT_FILE=" + certFile, "BERTH_SERVER_TLS_KEY_FILE=" + keyFile}}
	assert.Contains(t, mismatched.expect(t, 2, "serve", "--listen", "127.0.0.1:0").stderr, "does not match")

	require.NoError(t, os.WriteFile(keyFile, []byte(newKey), 0o600))
	server.Signal(t, syscall.SIGHUP)
	awaitLog(t, server, "configuration reloaded")
	list(0, newCert)
}
