//go:build openstack

package attach_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/openstack/cloudtest"
)

// novaGate is a proxy for Nova that holds up DELETEs while it is locked.
type novaGate struct {
	sync.RWMutex
	url string
}

func newNovaGate(t *testing.T, env *cloudtest.Env) *novaGate {
	t.Helper()
	nova, err := url.Parse(env.Admin.Nova.Base)
	require.NoError(t, err)
	gate := &novaGate{}
	server := httptest.NewServer(&httputil.ReverseProxy{Transport: env.Admin.Nova.Transport, Rewrite: func(call *httputil.ProxyRequest) {
		if call.In.Method == http.MethodDelete {
			gate.RLock()
			defer gate.RUnlock()
		}
		call.SetURL(&url.URL{Scheme: nova.Scheme, Host: nova.Host})
	}})
	t.Cleanup(server.Close)
	gate.url = server.URL + nova.Path
	return gate
}
