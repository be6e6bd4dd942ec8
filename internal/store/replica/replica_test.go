package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/store"
)

// peer is a replica that believes what it is told about the owner.
type peer struct {
	*httptest.Server
	owner    atomic.Value
	requests atomic.Int32
}

func (p *peer) Owner(context.Context, string) (string, error) { return p.owner.Load().(string), nil }

func newPeer(t *testing.T, name string) *peer {
	p := &peer{}
	p.owner.Store("")
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		w.Header().Set("Served-By", name)
		switch forwarded, err := (Forwarder{Store: p}).Forward(w, r, "role"); {
		case errors.Is(err, ErrUnreachable):
			w.WriteHeader(http.StatusServiceUnavailable)
		case !forwarded:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, r.Host, r.URL, " ", r.Header.Get("X-Auth-Token"), " ", string(body))
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *peer) post(t *testing.T) (status int, servedBy []string, body string) {
	request, err := http.NewRequest(http.MethodPost, p.URL+"/a%2Fb?c=d", strings.NewReader("body"))
	require.NoError(t, err)
	request.Header.Set("X-Auth-Token", "token")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, response.Header["Served-By"], string(data)
}

func TestTheOwnerSeesTheRequestAsItWasSent(t *testing.T) {
	a, b := newPeer(t, "a"), newPeer(t, "b")
	a.owner.Store(b.URL)
	status, servedBy, body := a.post(t)
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, []string{"b"}, servedBy)
	assert.Equal(t, strings.TrimPrefix(a.URL, "http://")+"/a%2Fb?c=d token body", body)
}

func TestReplicasThatDisagreeMakeNoLoop(t *testing.T) {
	a, b := newPeer(t, "a"), newPeer(t, "b")
	a.owner.Store(b.URL)
	b.owner.Store(a.URL)
	status, _, _ := a.post(t)
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.EqualValues(t, 2, a.requests.Load()+b.requests.Load())
}

func TestKeepRejoinsTheElectionAfterLosingLeadership(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		elections := 0
		err := Keep(ctx, store.NewMemory(), "role", slog.New(slog.DiscardHandler), func(context.Context, store.Tables) error {
			if elections++; elections == 3 {
				cancel()
			}
			return store.ErrNotLeader
		})
		cancel()
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 3, elections)
	})
}
