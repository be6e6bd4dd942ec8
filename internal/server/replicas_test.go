package server

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/config"
)

func TestAnAdvertisedHostKeepsThePortAndScheme(t *testing.T) {
	for host, want := range map[string]string{"10.1.2.3": "https://10.1.2.3:8780", "fd00::3": "https://[fd00::3]:8780"} {
		assert.Equal(t, want, advertisedURL(config.Server{Listen: "0.0.0.0:8780", AdvertiseHost: host, TLSCertFile: "tls.crt"}))
	}
}

func TestReplicasGoByTheCertificatesNameOnlyIfItLacksTheirAddress(t *testing.T) {
	server := httptest.NewTLSServer(nil) // Its certificate is for example.com and 127.0.0.1.
	defer server.Close()
	assert.Equal(t, "example.com", sharedName(server.Certificate(), "https://10.1.2.3:8780"))
	assert.Empty(t, sharedName(server.Certificate(), "https://127.0.0.1:8780"))
	assert.Empty(t, sharedName(&x509.Certificate{}, "https://10.1.2.3:8780"))
}

func TestForwardingGoesByTheNameInTheCertificateThatWasLoadedLast(t *testing.T) {
	leader := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Asked-For", r.TLS.ServerName)
	}))
	leader.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelWarn)
	leader.StartTLS()
	defer leader.Close()
	transport := &replicaTransport{advertisedURL: "https://10.1.2.3:8780"}
	forward := func(own *tls.Certificate) (string, error) {
		transport.trust(own)
		answer, err := (&http.Client{Transport: transport}).Get(leader.URL)
		if err != nil {
			return "", err
		}
		return answer.Header.Get("Asked-For"), answer.Body.Close()
	}
	name, err := forward(&leader.TLS.Certificates[0])
	assert.NoError(t, err)
	assert.Equal(t, "example.com", name)
	_, err = forward(&tls.Certificate{})
	assert.ErrorContains(t, err, "certificate signed by unknown authority")
}
