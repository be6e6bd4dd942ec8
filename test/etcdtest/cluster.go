// Package etcdtest runs real etcd clusters on loopback. It needs the program etcd
// (Debian: etcd-server), so tests that use it carry the build tag etcd.
//
//	cluster := etcdtest.Start(t, 1)
//	a, b := cluster.Store(t, "http://a"), cluster.Store(t, "http://b") // in process
//	server := cluster.Replica(t, "--inventory", file)                  // the binary
package etcdtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/berthtest"
)

// Cluster is an etcd cluster that ends with its test.
type Cluster struct {
	Members []*Member
}

// Member is one etcd process. Its address and data carry over between runs.
type Member struct {
	// Addr is the host and port for clients.
	Addr string
	// Args are read at each start.
	Args []string

	dir string
	cmd *exec.Cmd
}

// Start returns a cluster that has a leader. Further arguments go to every member.
func Start(t testing.TB, size int, args ...string) *Cluster {
	t.Helper()
	c := &Cluster{}
	var peers, named []string
	for i := range size {
		peers = append(peers, "http://"+berthtest.FreeAddr(t))
		named = append(named, fmt.Sprintf("m%d=%s", i, peers[i]))
	}
	for i, peer := range peers {
		m := &Member{Addr: berthtest.FreeAddr(t), dir: t.TempDir()}
		m.Args = append([]string{
			"--name", fmt.Sprint("m", i), "--data-dir", filepath.Join(m.dir, "data"),
			"--listen-client-urls", "http://" + m.Addr, "--advertise-client-urls", "http://" + m.Addr,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
			"--initial-cluster", strings.Join(named, ","), "--pre-vote",
		}, args...)
		c.Members = append(c.Members, m)
		t.Cleanup(func() { m.finish(t) })
		m.Start(t)
	}
	c.AwaitQuorum(t)
	return c
}

// Endpoints returns the members' URLs.
func (c *Cluster) Endpoints() (urls []string) {
	for _, m := range c.Members {
		urls = append(urls, "http://"+m.Addr)
	}
	return urls
}

// Client returns a plain client, which is closed when the test ends.
func (c *Cluster) Client(t testing.TB) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: c.Endpoints(), Logger: zap.NewNop()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// AwaitQuorum waits until the cluster answers a linearizable read.
func (c *Cluster) AwaitQuorum(t testing.TB) {
	t.Helper()
	berthtest.Eventually(t, "etcd has a leader", func() error {
		client := c.Client(t) // A new one does not wait out a back-off.
		defer client.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		_, err := client.Get(ctx, "any")
		return err
	})
}

// Store opens the store as a replica that advertises a URL, until the test ends.
func (c *Cluster) Store(t testing.TB, url string) store.Store {
	t.Helper()
	s, err := store.OpenEtcd(t.Context(), store.EtcdOptions{Endpoints: c.Endpoints(), URL: url})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// Replica prepares a berth that uses the cluster, and does not start it.
func (c *Cluster) Replica(t testing.TB, args ...string) *berthtest.Server {
	t.Helper()
	server := berthtest.NewServer(t, append([]string{"--etcd", strings.Join(c.Endpoints(), ",")}, args...)...)
	server.DataDir = ""
	return server
}

// RevokeLeases ends every leadership at once, as if its lease had expired.
func (c *Cluster) RevokeLeases(t testing.TB) {
	t.Helper()
	client := c.Client(t)
	leases, err := client.Leases(t.Context())
	require.NoError(t, err)
	for _, lease := range leases.Leases {
		_, _ = client.Revoke(t.Context(), lease.ID) // Its holder may have been quicker.
	}
}

// Start launches the process and returns at once.
func (m *Member) Start(t testing.TB) {
	t.Helper()
	log, err := os.OpenFile(filepath.Join(m.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer log.Close()
	cmd := exec.Command("etcd", m.Args...)
	cmd.Env = []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, berthtest.DieWithParent()
	require.NoError(t, cmd.Start(), "these tests need etcd: apt-get install etcd-server")
	m.cmd = cmd
}

// PID is that of the running process.
func (m *Member) PID() int { return m.cmd.Process.Pid }

// Signal sends SIGSTOP or SIGCONT, say.
func (m *Member) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	if err := m.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		require.NoError(t, err)
	}
}

// Kill ends the process as a crash would. Start brings it back.
func (m *Member) Kill(t testing.TB) {
	t.Helper()
	m.Signal(t, syscall.SIGKILL)
	_ = m.cmd.Wait() // It reports the signal.
}

func (m *Member) finish(t testing.TB) {
	if m.cmd == nil {
		return
	}
	m.Kill(t)
	if log, err := os.ReadFile(filepath.Join(m.dir, "log")); err == nil && t.Failed() {
		t.Logf("end of the log of etcd at %s:\n%s", m.Addr, log[max(0, len(log)-1000):])
	}
}
