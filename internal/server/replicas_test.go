package server

import (
	"encoding/pem"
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
	chain := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})...)
	assert.Equal(t, "example.com", sharedName(chain, "https://10.1.2.3:8780"))
	assert.Empty(t, sharedName(chain, "https://127.0.0.1:8780"))
	assert.Empty(t, sharedName([]byte("no certificate"), "https://10.1.2.3:8780"))
}
