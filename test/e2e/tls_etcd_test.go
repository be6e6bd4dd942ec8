//go:build etcd

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

func TestEtcdForwardingTrustsARenewedCertificate(t *testing.T) {
	oldCert, oldKey := selfSigned(t)
	newCert, newKey := selfSigned(t)
	certFile, keyFile := writeFile(t, "tls.crt", oldCert), writeFile(t, "tls.key", oldKey)
	trusted := x509.NewCertPool()
	require.True(t, trusted.AppendCertsFromPEM([]byte(oldCert+newCert)))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}
	clientOf := func(server *berthtest.Server) berthtest.Client {
		return berthtest.Client{Base: "https://" + server.Addr, Transport: transport}
	}

	cluster := etcdtest.Start(t, 1)
	start := func(awaited string) *berthtest.Server {
		server := cluster.Replica(t, "--inventory", writeFile(t, "cloud.yaml", twoHosts))
		server.Config = berthtest.Config{"server.tls_cert_file": certFile, "server.tls_key_file": keyFile}
		server.Launch(t)
		berthtest.Eventually(t, awaited+" answers", func() error { return clientOf(server).Try(http.MethodGet, awaited, nil, nil) })
		return server
	}
	// The follower forwards nothing yet, so it has no connection that was verified with the old certificate.
	leader, follower := start("/v1/rollouts"), start("/readyz")
	reload := func(server *berthtest.Server) {
		server.Signal(t, syscall.SIGHUP)
		awaitLog(t, server, "configuration reloaded")
	}

	require.NoError(t, os.WriteFile(certFile, []byte(newCert), 0o600))
	require.NoError(t, os.WriteFile(keyFile, []byte(newKey), 0o600))
	reload(leader)
	clientOf(follower).Call(t, http.MethodGet, "/v1/rollouts", nil).Expect(t, http.StatusServiceUnavailable)
	awaitLog(t, follower, "certificate signed by unknown authority")
	reload(follower)
	clientOf(follower).Call(t, http.MethodGet, "/v1/rollouts", nil).Expect(t, http.StatusOK)
}
