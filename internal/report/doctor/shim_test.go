package doctor

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/config"
)

// withSample lays settings over the shim's sample nova.conf.
func withSample(t *testing.T, settings string) config.ConfLookup {
	path := filepath.Join(t.TempDir(), "more.conf")
	require.NoError(t, os.WriteFile(path, []byte(settings), 0o600))
	conf, err := config.LookUpConf([]string{"../../../etc/nova-shim/nova.conf", path})
	require.NoError(t, err)
	return conf
}

func TestTheShimIsCheckedAsNovaWouldRunIt(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/nova/select" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		w.WriteHeader(map[string]int{"go$od": 400, "wrong": 401, "member": 403}[r.Header.Get("X-Auth-Token")])
	})
	berth := httptest.NewServer(routes)
	defer berth.Close()
	const good = "token = go$$od\n"
	for settings, want := range map[string]Check{
		good:                                {Status: OK},
		good + "shadow = True":              {Status: Warning, Detail: "shadow mode"},
		"token = wrong":                     {Status: Failed, Detail: "does not accept the token"},
		"token = member":                    {Status: Failed, Detail: "service role"},
		"":                                  {Status: Failed, Detail: "has an auth_type"},
		"[placement]\nauth_type = v3oidc":   {Status: Untested, Detail: "v3oidc"},
		good + "url = " + berth.URL + "/v1": {Status: Failed, Detail: "without /v1"},
		good + "url =":                      {Status: Failed, Detail: "set [berth] url"},
		good + "cafile = /nonexistent":      {Status: Failed, Detail: "TLS settings"},
		"auth_section = Own\n[own]\nauth_type = password":                 {Status: Failed, Detail: "[own]: auth_url"},
		"[filter_scheduler]\nenabled_filters = BerthFilter,ComputeFilter": {Status: Failed, Detail: "end enabled_filters"},
		"[filter_scheduler]\nweight_classes = RAMWeigher":                 {Status: Failed, Detail: "end weight_classes"},
	} {
		var r Report
		r.checkShim(t.Context(), withSample(t, "[berth]\nurl = "+berth.URL+"\n"+settings))
		assert.Equal(t, want.Status, r.Checks[0].Status, "%s: %+v", settings, r.Checks[0])
		assert.Contains(t, r.Checks[0].Detail, want.Detail)
	}
}

func TestKeystoneauthOptionsKeepIDsOverNames(t *testing.T) {
	conf := withSample(t, "[placement]\nuser_name = nova\nuser_domain_id = u\nuser_domain_name = U\n"+
		"tenant_name = service\ndefault_domain_name = D")
	assert.Equal(t, gophercloud.AuthOptions{
		Username: "nova", DomainID: "u", Scope: &gophercloud.AuthScope{ProjectName: "service", DomainName: "D"},
	}, authOptions(conf, "placement"))
}

func TestRolesThatReachTooFarAreNamed(t *testing.T) {
	for _, c := range []struct {
		access config.Access
		status Status
		detail string
	}{
		{config.Default().Access, Warning, "service role"},
		{config.Access{Read: []string{"Reader"}, Admin: []string{"admin"}}, Warning, "Reader@system"},
		{config.Access{Read: []string{"service", "reader@system"}, Admin: []string{"admin"}}, OK, "only admin"},
		{config.Access{Read: []string{"admin"}}, OK, "nobody may"},
	} {
		var r Report
		r.checkAccess(c.access)
		assert.Equal(t, c.status, r.Checks[0].Status)
		assert.Contains(t, r.Checks[0].Detail, c.detail)
	}
}

func TestAChainThatRefusesVolumeHintsFails(t *testing.T) {
	var r Report
	r.checkVolumeHints(false)
	assert.False(t, r.Healthy())
}
