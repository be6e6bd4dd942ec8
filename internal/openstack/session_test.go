package openstack

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/support/requestid"
)

func TestEndpointsComeFromTheCatalog(t *testing.T) {
	c, ctx := newFakeCloud(t, Options{}, nil), t.Context()
	for service, want := range map[Service]string{
		Nova: "/nova/v2.1/own/", Cinder: "/cinder/v3/own/", Glance: "/glance/v2/", Keystone: "/v3/",
	} {
		client, err := c.Client(ctx, service)
		require.NoError(t, err)
		assert.Equal(t, c.url+want, client.Endpoint)
	}
	_, err := c.Client(ctx, Neutron)
	require.ErrorIs(t, err, ErrNoService)
	nova, err := c.NovaURL(ctx)
	require.NoError(t, err)
	assert.Equal(t, c.url+"/nova/v2.1", nova.String())
	assert.EqualValues(t, 1, c.logins.Load())

	nova, err = newFakeCloud(t, Options{NovaURL: c.url + "/real"}, nil).NovaURL(ctx)
	require.NoError(t, err)
	assert.Equal(t, c.url+"/real/v2.1", nova.String())
}

func TestACallCarriesTheTokenMicroversionAndRequestID(t *testing.T) {
	c := newFakeCloud(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "token-1", r.Header.Get(authTokenHeader))
		assert.Equal(t, "compute 2.74", r.Header.Get("OpenStack-API-Version"))
		assert.Equal(t, "req-1", r.Header.Get(requestid.Header))
		answer(http.StatusOK, "{}")(w, r)
	})
	require.NoError(t, c.call(requestid.WithRequestID(t.Context(), "req-1"), http.MethodGet))
}

func TestClientAsNeverFallsBackOnTheServiceAccount(t *testing.T) {
	c := newFakeCloud(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "alice", r.Header.Get(authTokenHeader))
		assert.Equal(t, "/cinder/v3/a%2Fb/volumes", r.URL.EscapedPath())
		w.WriteHeader(http.StatusUnauthorized)
	})
	client, err := c.ClientAs(t.Context(), Cinder, "alice", "a/b")
	require.NoError(t, err)
	_, err = client.Get(t.Context(), client.ServiceURL("volumes"), nil, nil) //nolint:bodyclose // closed on an error
	assert.Equal(t, http.StatusUnauthorized, Status(err))
	assert.EqualValues(t, 1, c.calls.Load())
}

func TestCallsWithARefusedTokenShareOneLogin(t *testing.T) {
	c := newFakeCloud(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(authTokenHeader) == "token-1" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body)
		assert.JSONEq(t, `{"name": "web"}`, string(body))
		answer(http.StatusOK, "{}")(w, r)
	})
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { assert.NoError(t, c.call(t.Context(), http.MethodPost)) })
	}
	callers.Wait()
	assert.EqualValues(t, 2, c.logins.Load())
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	c := newFakeCloud(t, Options{}, nil)
	token := func() string {
		token, err := c.Token(t.Context())
		assert.NoError(t, err)
		return token
	}
	age := func(renewIn, expireIn time.Duration) {
		aged := *c.current.Load()
		aged.renewAt, aged.expiresAt = time.Now().Add(renewIn), time.Now().Add(expireIn)
		c.current.Store(&aged)
	}
	require.Equal(t, "token-1", token())
	age(-time.Minute, -time.Second)
	require.Equal(t, "token-2", token())

	age(-time.Minute, time.Hour)
	require.Equal(t, "token-2", token(), "nobody waits while the old token works")
	assert.Eventually(t, func() bool { return token() == "token-3" }, time.Minute, time.Millisecond)
}

func TestAFailedLoginIsNotTheCallsAnswer(t *testing.T) {
	c := newFakeCloud(t, Options{}, answer(http.StatusOK, "{}"))
	c.refuseLogins.Store(true)
	err := c.call(t.Context(), http.MethodGet)
	require.EqualError(t, err, "service account login: identity answered 401 to POST /v3/auth/tokens")
	assert.Zero(t, Status(err))

	c.refuseLogins.Store(false)
	time.Sleep(firstBackoff)
	assert.NoError(t, c.call(t.Context(), http.MethodGet))
}

func TestFaultsEndInBoundedAttemptsAndQuoteNothing(t *testing.T) {
	for name, test := range map[string]struct {
		method   string
		handler  http.HandlerFunc
		attempts int
		outcome  Outcome
		says     string
	}{
		"down":      {http.MethodGet, answer(503, "secret"), 3, OutcomeServerError, "compute answered 503 to GET /nova/v2.1/own/servers"},
		"busy":      {http.MethodGet, answer(429, "secret"), 3, OutcomeClientError, "429"},
		"a write":   {http.MethodPost, answer(503, "secret"), 1, OutcomeServerError, "503"},
		"not found": {http.MethodGet, answer(404, "secret"), 1, OutcomeClientError, "404"},
		"refused":   {http.MethodGet, answer(401, "secret"), 2, OutcomeClientError, "401"},
		"garbage":   {http.MethodGet, answer(200, "secret"), 1, OutcomeOK, "compute: GET"},
		"too large": {http.MethodGet, answer(200, strings.Repeat(" ", 5000)+"{}"), 1, OutcomeOK, "over 4096 bytes"},
		"dropped": {
			http.MethodPost, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			1, OutcomeNoAnswer, "compute: POST",
		},
		"redirect": {http.MethodGet, http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP, 1, OutcomeOK, "302"},
	} {
		t.Run(name, func(t *testing.T) {
			var outcomes []Outcome
			c := newFakeCloud(t, Options{MaxResponseBytes: 4096, OnCall: func(service Service, outcome Outcome, _ time.Duration) {
				if service == Nova {
					outcomes = append(outcomes, outcome)
				}
			}}, test.handler)
			err := c.call(t.Context(), test.method)
			require.ErrorContains(t, err, test.says)
			assert.NotContains(t, err.Error(), "secret")
			assert.EqualValues(t, test.attempts, c.calls.Load())
			require.Len(t, outcomes, test.attempts)
			assert.Equal(t, test.outcome, outcomes[0])
		})
	}
}

func TestASilentServiceTimesOutAndIsNotAskedAgain(t *testing.T) {
	c := newFakeCloud(t, Options{}, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	_, err := c.Token(t.Context())
	require.NoError(t, err)
	c.options.Timeout = 50 * time.Millisecond
	require.ErrorContains(t, c.call(t.Context(), http.MethodGet), "compute: GET")
	assert.LessOrEqual(t, c.calls.Load(), int32(1))
}
