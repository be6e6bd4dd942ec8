//go:build openstack

package openstack_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestV1NeedsTheAdminOrServiceRole(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)
	dryRun := object{"flavor": object{"vcpus": 1, "memory_mb": 512}, "dry_run": true}

	for name, caller := range map[string]struct {
		v1     berthtest.Client
		status int
	}{
		"no token":  {berth.Client().At(berth.URL() + "/v1"), http.StatusUnauthorized},
		"bad token": {berth.V1(env.Admin).With("X-Auth-Token", "not-a-token"), http.StatusUnauthorized},
		"member":    {berth.V1(env.Member), http.StatusForbidden},
		"service":   {berth.V1(env.NewUser(t, "service", env.Stranger, "service")), http.StatusOK},
		"admin":     {berth.V1(env.Admin), http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			caller.v1.Call(t, http.MethodGet, "/claims", nil).Expect(t, caller.status)
			caller.v1.Call(t, http.MethodPost, "/schedule", dryRun).Expect(t, caller.status)
		})
	}
}

func TestAnotherProjectsVolumeOrGroupSeemsNotToExist(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)

	for hint, foreign := range map[string]string{
		"same_host_volume_id": env.NewVolume(t, env.Stranger, env.Hosts[0]),
		"group":               env.NewGroup(t, env.Stranger, "affinity"),
	} {
		env.Boot("owner").Hint(hint, foreign).Create(t, berth.Nova(env.Stranger)) // Now Berth has it cached.
		refusal := func(id string) string {
			answer := env.Boot("intruder").Hint(hint, id).Post(t, berth.Nova(env.Member))
			return strings.ReplaceAll(novaFault(t, answer, http.StatusBadRequest, "badRequest"), id, "ID")
		}
		assert.Equal(t, refusal(uuid.NewString()), refusal(foreign), hint)
	}
	assert.Empty(t, env.Servers(t, "intruder"))
}

func TestAMemberCannotChooseAHost(t *testing.T) {
	env := cloudtest.New(t)
	tap := newNovaTap(t, env)
	berth := env.StartBerth(t, berthtest.Config{"boot_api.nova_url": tap.url})
	nova := cloudtest.Microversion(berth.Nova(env.Member), "2.74")
	allowed, wanted := env.Hosts[0], env.Hosts[1].Name
	volume := env.NewVolume(t, env.Member, allowed)
	server := func(more string) string {
		return fmt.Sprintf(`{"name": %q, "flavorRef": %q, "imageRef": %q, "networks": "none"%s}`,
			env.Name("chooser"), env.Flavor, env.Image, strings.ReplaceAll(more, "WANTED", wanted))
	}
	hints := fmt.Sprintf(`, "os:scheduler_hints": {"same_host_volume_id": %q}`, volume)
	named := server(`, "host": "WANTED"`)

	t.Run("by naming it", func(t *testing.T) {
		for _, field := range []string{
			`, "host": "WANTED"`, `, "\u0068ost": "WANTED"`, `, "hypervisor_hostname": "WANTED"`,
			`, "availability_zone": ":WANTED"`, `, "availability_zone": "nova:WANTED"`, `, "availability_zone": "nova::WANTED"`,
			`, "Host": "WANTED"`, `, "AVAILABILITY_ZONE": ":WANTED"`,
		} {
			for _, rest := range []string{"", hints} {
				answer := nova.Call(t, http.MethodPost, "/servers", `{"server": `+server(field)+rest+`}`)
				assert.Contains(t, []int{http.StatusBadRequest, http.StatusForbidden}, answer.Status, "%s%s: %s", field, rest, answer)
			}
		}
		assert.Empty(t, env.Servers(t, ""))
	})

	t.Run("by passing through", func(t *testing.T) {
		before := len(tap.serviceTokens())
		for _, path := range []string{"/servers/", "//servers", "/%73ervers", "/servers.json", "/" + env.Member.ProjectID + "/servers"} {
			answer := nova.Call(t, http.MethodPost, path, `{"server": `+named+`}`)
			assert.NotEqual(t, 2, answer.Status/100, "%s: %s", path, answer)
		}
		nova.Must(t, http.MethodGet, "/servers", nil, nil)
		assert.Len(t, tap.serviceTokens(), before, "Berth vouched for a request that it did not pin")
		assert.Empty(t, env.Servers(t, ""))
	})

	// Berth and Nova might read these differently. Whichever reading wins, the hint must hold.
	t.Run("by repeating a key", func(t *testing.T) {
		for _, members := range []string{
			`"server": ` + named + `, "server": ` + server(""),
			`"server": ` + server("") + `, "server": ` + named,
			`"server": ` + named + `, "Server": ` + server(""),
			`"server": ` + server(`, "host": "WANTED", "host": null`),
			`"server": ` + server(`, "availability_zone": "nova", "availability_zone": ":WANTED"`),
			`"server": ` + server(`, "availability_zone": ":WANTED", "Availability_Zone": "nova"`),
			`"server": ` + server(""),
		} {
			answer := nova.Call(t, http.MethodPost, "/servers", "{"+members+hints+"}")
			assert.Less(t, answer.Status, http.StatusInternalServerError, "%s: %s", members, answer)
		}
		assert.Equal(t, []string{allowed.Name}, slices.Collect(maps.Keys(hostsOf(t, env.AwaitServers(t, "")))))
		assert.NotEmpty(t, tap.serviceTokens())
	})
}

// novaTap stands between Berth and the real Nova, and notes the service tokens that go by.
type novaTap struct {
	url    string
	mu     sync.Mutex
	tokens []string
}

func newNovaTap(t *testing.T, env *cloudtest.Env) *novaTap {
	t.Helper()
	nova, err := url.Parse(env.Admin.Nova.Base)
	require.NoError(t, err)
	tap := &novaTap{}
	server := httptest.NewServer(&httputil.ReverseProxy{
		Transport: env.Admin.Nova.Transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = nova.Scheme, nova.Host
			tap.mu.Lock()
			defer tap.mu.Unlock()
			tap.tokens = append(tap.tokens, r.In.Header.Values("X-Service-Token")...)
		},
	})
	t.Cleanup(server.Close)
	tap.url = server.URL + nova.Path
	return tap
}

func (tap *novaTap) serviceTokens() []string {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	return slices.Clone(tap.tokens)
}
