package nova

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
)

const (
	project  = "a1fa"
	aBoot    = `{"server": {"name": "web", "flavorRef": "1"}}`
	berthURL = "http://berth.example.org"
)

type keystone struct{}

func (keystone) Validate(_ context.Context, token string) (*openstack.Identity, error) {
	if token != "good" {
		return nil, openstack.ErrInvalidToken
	}
	return &openstack.Identity{ProjectID: project}, nil
}

// front is a Live before a Nova that is served under a path.
type front struct {
	*Live
	nova   *httptest.Server
	booted []*boot.Call
	passed chan *http.Request
	newest openstack.Microversion
}

func newFront(t *testing.T) *front {
	f := &front{passed: make(chan *http.Request, 1)}
	f.nova = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.passed <- r
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Location", "http://"+r.Host+"/compute/v2.1/")
		fmt.Fprintf(w, `{"links": [{"href": "https://%s/compute/v2.1/?a=1\u0026b"}], `+
			`"metadata": {"href": "http://%[1]s/compute/x"}}`, r.Host)
	}))
	t.Cleanup(f.nova.Close)
	f.Live = &Live{
		Booter: f, Versions: f, Auth: api.Auth{Keystone: keystone{}},
		Transport: f.nova.Client().Transport, Log: slog.New(slog.DiscardHandler),
		NovaURL: func(context.Context) (*url.URL, error) { return url.Parse(f.nova.URL + "/compute/v2.1") },
	}
	return f
}

func (f *front) Boot(_ context.Context, call *boot.Call) (*boot.Answer, error) {
	f.booted = append(f.booted, call)
	link := f.nova.URL + "/compute/v2.1/servers/1"
	return &boot.Answer{
		Status: http.StatusAccepted, Header: http.Header{"Location": {link}, "Content-Length": {"1"}},
		Body: []byte(`{"server": {"links": [{"href": "` + link + `"}]}}`),
	}, nil
}

func (f *front) NewestMicroversion(context.Context) (openstack.Microversion, error) {
	return f.newest, nil
}

// call takes more headers as pairs of name and value.
func call(handler http.Handler, method, path, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, berthURL+path, strings.NewReader(body))
	r.Header.Set("X-Auth-Token", "good")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	return w
}

func TestPassThroughAddsNoTokenAndTurnsOnlyLinks(t *testing.T) {
	f := newFront(t)
	answer := call(f, http.MethodPost, "/v2.1/servers/a%2Fb/action?x=1", "{}", "X-Auth-Token", "unchecked")

	seen := <-f.passed
	assert.Equal(t, "/compute/v2.1/servers/a%2Fb/action?x=1", seen.RequestURI)
	assert.Equal(t, "unchecked", seen.Header.Get("X-Auth-Token"))
	assert.NotContains(t, seen.Header, "X-Service-Token")
	assert.Equal(t, berthURL+"/v2.1/", answer.Header().Get("Location"))
	assert.Equal(t, `{"links": [{"href": "`+berthURL+`/v2.1/?a=1&b"}], `+
		`"metadata": {"href": "`+f.nova.URL+`/compute/x"}}`, answer.Body.String())
	assert.Equal(t, fmt.Sprint(answer.Body.Len()), answer.Header().Get("Content-Length"))

	f.PublicURL = "https://cloud.example.org/berth/v2.1/"
	assert.Equal(t, "https://cloud.example.org/berth/v2.1/", call(f, http.MethodGet, "/", "").Header().Get("Location"))
}

func TestALinkToAnotherAddressStays(t *testing.T) {
	links := linkRewriter{nova: &url.URL{Host: "nova:443", Path: "/compute"}, berth: berthURL}
	assert.Equal(t, berthURL+"/v2.1", links.link("https://nova/compute/v2.1"))
	for _, other := range []string{"https://nova:4430/compute", "https://nova/computer", "wss://nova/compute/"} {
		assert.Equal(t, other, links.link(other))
	}
}

func TestEverySpellingOfACreateIsScheduled(t *testing.T) {
	f := newFront(t)
	paths := []string{"/v2.1/servers", "/v2.1/servers/", "/v2.1//servers", "/v2.1/%73ervers", "/v2.1/servers.json",
		"/v2/servers", "/v2.1/" + project + "/servers"}
	for _, path := range paths {
		answer := call(f, http.MethodPost, path, aBoot, "X-Roles", "admin")
		require.Equal(t, http.StatusAccepted, answer.Code, path)
		assert.Equal(t, http.Header{"Location": {berthURL + "/v2.1/servers/1"}}, answer.Header())
		assert.Contains(t, answer.Body.String(), berthURL+"/v2.1/servers/1")
	}
	require.Len(t, f.booted, len(paths))
	last := f.booted[len(paths)-1]
	last.Request = nil
	assert.Equal(t, &boot.Call{Token: "good", ProjectID: project, ProjectInPath: true,
		Header: http.Header{"X-Forwarded-For": {"192.0.2.1"}}}, last)
}

func TestRefusalsHaveNovasShape(t *testing.T) {
	f := newFront(t)
	f.nova.Close()
	for name, answer := range map[string]*httptest.ResponseRecorder{
		`{"unauthorized":{"code":401`: call(f, http.MethodPost, "/v2.1/servers", aBoot, "X-Auth-Token", "bad"),
		`{"badRequest":{"code":400`:   call(f, http.MethodPost, "/v2.1/beef/servers", aBoot),

		`{"overLimit":{"code":413`:          call(f, http.MethodPost, "/v2.1/servers", strings.Repeat(" ", boot.MaxBodyBytes)+aBoot),
		`{"serviceUnavailable":{"code":503`: call(f, http.MethodGet, "/v2.1/flavors", ""),
	} {
		assert.Contains(t, answer.Body.String(), name)
		assert.Contains(t, name, fmt.Sprint(answer.Code))
	}
	assert.Empty(t, f.booted)
}

func TestALoopIsDetected(t *testing.T) {
	f := newFront(t)
	self := httptest.NewServer(f.Live)
	defer self.Close()
	f.NovaURL = func(context.Context) (*url.URL, error) { return url.Parse(self.URL + "/v2.1") }

	answer := call(f, http.MethodGet, "/v2.1/flavors", "")
	assert.Equal(t, http.StatusLoopDetected, answer.Code)
	assert.Contains(t, answer.Body.String(), "boot_api.nova_url")
}

func TestAnInterceptorGetsOnlyItsCalls(t *testing.T) {
	f := newFront(t)
	f.Interceptors = []Interceptor{func(_ *http.Request, route Route, _ http.Handler) http.Handler {
		if !route.Is("servers", "*", "os-volume_attachments") {
			return nil
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, route.Path[1]) })
	}}
	assert.Equal(t, "42", call(f, http.MethodPost, "/v2.1/"+project+"/servers/42/os-volume_attachments", "").Body.String())
	assert.Empty(t, f.passed)
	call(f, http.MethodGet, "/v2.1/servers/42", "")
	assert.Len(t, f.passed, 1)
}

func TestTheOldAliasOfServersIsScheduledWhileNovaHasIt(t *testing.T) {
	for _, c := range []struct {
		root, version string
		newest        openstack.Microversion
		scheduled     bool
	}{
		{"/v2.1", "2.102", 104, true}, {"/v2.1", "2.103", 104, false},
		{"/v2.1", "latest", 93, true}, {"/v2.1", "latest", 104, false}, {"/v2", "2.103", 104, true},
	} {
		f := newFront(t)
		f.newest = c.newest
		call(f, http.MethodPost, c.root+"/os-volumes_boot",
			`{"server": {"name": "web", "flavorRef": "1", "networks": "none"}}`,
			"OpenStack-API-Version", "compute "+c.version)
		assert.Equal(t, []bool{c.scheduled, !c.scheduled}, []bool{len(f.booted) == 1, len(f.passed) == 1}, "%+v", c)
	}
}
