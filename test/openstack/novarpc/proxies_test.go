//go:build openstack

package novarpc

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/openstack/cloudtest"
)

// gate holds up whoever passes while it is shut, and counts them.
type gate struct {
	mu      sync.RWMutex
	waiting atomic.Int32
}

func (g *gate) shut(t *testing.T) (open func()) {
	g.mu.Lock()
	open = sync.OnceFunc(g.mu.Unlock)
	t.Cleanup(open)
	return open
}

func (g *gate) pass() {
	g.waiting.Add(1)
	defer g.waiting.Add(-1)
	g.mu.RLock()
	defer g.mu.RUnlock()
}

// placementProxy stands between Berth and Placement, on loopback.
type placementProxy struct {
	// requests holds all of them, and answers only the answers to writes.
	requests, answers gate
	// writes counts those that have come, and written those that Placement has answered.
	writes, written atomic.Int32
}

// throughProxy is called before Berth starts. Like a server that was paused,
// the proxy carries out a request even if the client has left meanwhile.
func (r *rig) throughProxy(t *testing.T, berth *cloudtest.Berth) *placementProxy {
	target, err := url.Parse(r.Admin.Placement.Base)
	require.NoError(t, err)
	p, forward := &placementProxy{}, httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.ModifyResponse = func(answer *http.Response) error {
		if answer.Request.Method != http.MethodGet {
			p.written.Add(1)
			p.answers.pass()
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if request.Method != http.MethodGet {
			p.writes.Add(1)
		}
		p.requests.pass()
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		request.Body = io.NopCloser(bytes.NewReader(body))
		forward.ServeHTTP(w, request.WithContext(ctx))
	}))
	t.Cleanup(server.Close)
	service := cloudtest.SignIn(t, cloudtest.ServiceCloud())
	berth.Env = []string{"OS_CLIENT_CONFIG_FILE=" + service.CloudsYAMLWith(t, "placement_endpoint_override", server.URL)}
	return p
}

// relay passes TCP connections on, from loopback.
type relay struct {
	address string

	mu      sync.Mutex
	down    bool
	clients []net.Conn
}

func newRelay(t *testing.T, target string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &relay{address: listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close(); r.cut(true) })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			r.connect(client, target)
		}
	}()
	return r
}

func (r *relay) connect(client net.Conn, target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.down {
		if server, err := net.Dial("tcp", target); err == nil {
			r.clients = append(r.clients, client)
			go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
			go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
			return
		}
	}
	_ = client.Close()
}

// cut ends all connections, and says whether new ones are to be turned away.
func (r *relay) cut(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, client := range r.clients {
		_ = client.Close()
	}
	r.down, r.clients = down, nil
}
