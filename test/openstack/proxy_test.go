//go:build openstack

package openstack_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestLinksLeadBackToBerth(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)
	nova := berth.Nova(env.Member)
	links := regexp.MustCompile(`"href": ?"([^"]*)"`)

	created := env.Boot("linked").Post(t, nova).Expect(t, http.StatusAccepted)
	location := created.Header.Get("Location")
	require.True(t, strings.HasPrefix(location, nova.Base+"/"), location)

	answers := []berthtest.Response{created, nova.At(location).Call(t, http.MethodGet, "", nil)}
	for _, path := range []string{"/", "/v2.1/", "/v2.1/flavors?limit=1"} {
		answers = append(answers, nova.At(berth.URL()).Call(t, http.MethodGet, path, nil))
	}
	for _, answer := range answers {
		found := links.FindAllStringSubmatch(string(answer.Body), -1)
		require.NotEmpty(t, found, "%s", answer)
		for _, link := range found {
			if !strings.Contains(link[1], "docs.openstack.org") {
				assert.True(t, strings.HasPrefix(link[1], berth.URL()+"/"), link[1])
			}
		}
	}
}

func TestBerthMayBeTheComputeEndpointOfItsOwnRegion(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.NewBerth(t, nil)
	account := cloudtest.SignIn(t, cloudtest.ServiceCloud())
	berth.Env = []string{"OS_CLIENT_CONFIG_FILE=" + account.CloudsYAMLIn(t, berth.Region(t))}
	berth.Start(t)

	host := env.Hosts[1]
	id := env.Boot("own").Beside(env.NewVolume(t, env.Member, host)).Create(t, berth.Nova(env.Member))
	assert.Equal(t, host.Name, env.AwaitActive(t, id).Host)
}

func TestANovaURLThatLeadsToBerthIsDetected(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.NewBerth(t, nil)
	// Under another name, so that comparing addresses is not enough.
	berth.Config["boot_api.nova_url"] = strings.Replace(berth.URL(), "127.0.0.1", "localhost", 1) + "/v2.1"
	berth.Launch(t)
	berthtest.Eventually(t, "berth listens", func() error {
		return berth.Client().Try(http.MethodGet, "/healthz", nil, nil)
	})

	answer := berth.Nova(env.Member).Call(t, http.MethodGet, "/flavors", nil).Expect(t, http.StatusLoopDetected)
	berth.Stop(t) // The log is then complete.
	assert.Contains(t, string(answer.Body)+berth.Log(t), "nova_url")
}
