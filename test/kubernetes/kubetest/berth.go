//go:build kubernetes

package kubetest

import (
	"bytes"
	"net/http"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// Berth is a server with the configuration and the service account of etc/kubernetes.
type Berth struct {
	*berthtest.Server
	// API calls it as an operator.
	API berthtest.Client
	// Authority signs its certificate, and those that it admits.
	Authority *Identity
}

// NewBerth prepares a server, and does not start it.
func (c *Cluster) NewBerth(t testing.TB) *Berth {
	t.Helper()
	shipped := filepath.Join(berthtest.Root(t), "etc", "kubernetes", "berth-config.yaml")
	b := &Berth{
		Server:    berthtest.NewServer(t, "--config", shipped, "--kubeconfig", c.Kubeconfig(t, "berth")),
		Authority: NewIdentity(t, "authority", nil),
	}
	own := NewIdentity(t, "berth", b.Authority)
	b.Config = berthtest.Config{
		"server.token": "test", "server.tls_cert_file": own.CertFile, "server.tls_key_file": own.KeyFile,
		"extender.client_ca_file": b.Authority.CertFile,
	}
	b.API = berthtest.Client{Base: "https://" + b.Addr, Transport: b.Authority.Transport(nil)}.With("X-Auth-Token", "test")
	return b
}

// Start launches the server and waits until it has read the cluster.
func (b *Berth) Start(t testing.TB) {
	t.Helper()
	b.Launch(t)
	berthtest.Eventually(t, "berth is ready", func() error {
		require.True(t, b.Running(), "berth exited at start-up")
		return b.API.Try(http.MethodGet, "/readyz", nil, nil)
	})
}

// Extend starts Berth, and a kube-scheduler named WithBerth that calls it. Both
// know all that the cluster holds by now before they place a pod.
func (c *Cluster) Extend(t testing.TB) *Berth {
	t.Helper()
	b := c.NewBerth(t)
	b.Start(t)
	c.StartScheduler(t, b, nil)
	return b
}

// StartScheduler runs kube-scheduler until the test ends, with the configuration and
// the service account of etc/kubernetes. changes, which may be nil, go to its extender entry.
func (c *Cluster) StartScheduler(t testing.TB, b *Berth, changes Map) {
	t.Helper()
	own := NewIdentity(t, WithBerth, b.Authority)
	config := Manifests(t, "scheduler-config.yaml")[0].Set("clientConnection.kubeconfig", c.Kubeconfig(t, WithBerth))
	extender := Object(config["extenders"].([]any)[0].(Map)).Set("urlPrefix", b.API.Base+"/extender").
		Set("tlsConfig", Map{"caFile": b.Authority.CertFile, "certFile": own.CertFile, "keyFile": own.KeyFile})
	for key, value := range changes {
		extender.Set(key, value)
	}
	var log bytes.Buffer
	cmd := exec.Command("kube-scheduler", "--config", writeJSON(t, config), "--secure-port=0")
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = []string{}, &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended by itself, which the log shows.
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("end of kube-scheduler's log:\n%s", log.Bytes()[max(0, log.Len()-3000):])
		}
	})
}
