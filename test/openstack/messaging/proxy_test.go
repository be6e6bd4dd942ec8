//go:build openstack

package messaging

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
)

// proxy stands in front of the broker, on loopback.
type proxy struct {
	address string
	// While deaf, it discards what clients send. While mute, what the broker sends. While shut, it takes no client.
	deaf, mute, shut atomic.Bool
	discarded        lockedText

	mu          sync.Mutex
	connections []net.Conn
}

func (r *rig) proxy(secure *tls.Config) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r, err)
	p := &proxy{address: listener.Addr().String()}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	r.Cleanup(func() { _ = listener.Close(); p.cut() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connect(client, r.broker.Host)
		}
	}()
	return p
}

func (p *proxy) connect(client net.Conn, address string) {
	if p.shut.Load() {
		_ = client.Close()
		return
	}
	broker, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.connections = append(p.connections, client, broker)
	relay := func(to, from net.Conn, discards *atomic.Bool) {
		_, _ = io.Copy(valve{to, &p.discarded, discards}, from)
		_ = to.Close()
	}
	go relay(broker, client, &p.deaf)
	go relay(client, broker, &p.mute)
}

type valve struct {
	to, aside io.Writer
	diverts   *atomic.Bool
}

func (v valve) Write(data []byte) (int, error) {
	if v.diverts.Load() {
		return v.aside.Write(data)
	}
	return v.to.Write(data)
}

// cut ends the connections, and reports whether there were any.
func (p *proxy) cut() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	had := p.connections != nil
	for _, c := range p.connections {
		_ = c.Close()
	}
	p.connections = nil
	return had
}

// certificate signs itself. The file has it and its key.
func (r *rig) certificate(address string) (pair tls.Certificate, file string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(r, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(address)}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(r, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(r, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	file = filepath.Join(r.TempDir(), "certificate.pem")
	require.NoError(r, os.WriteFile(file, text, 0o600))
	pair, err = tls.X509KeyPair(text, text)
	require.NoError(r, err)
	return pair, file
}
