//go:build openstack

package source_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack"
)

func TestAFileLikeHorizonsReachesItsFirstRegionAndItsOverride(t *testing.T) {
	account := serviceAccount(t)
	login, _, _, err := clouds.Parse(clouds.WithLocations(account.CloudsYAML), clouds.WithCloudName(account.Cloud))
	require.NoError(t, err)
	placement, err := url.Parse(account.Placement.Base)
	require.NoError(t, err)
	var calls atomic.Int32
	// Its certificate is trusted by nobody.
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		calls.Add(1)
		r.SetURL(placement)
	}})
	defer proxy.Close()

	file, err := json.Marshal(object{"clouds": object{"horizon": object{
		"auth":    object{"auth_url": login.IdentityEndpoint, "user_id": account.UserID},
		"regions": []string{account.Region, "absent"}, "project_id": account.ProjectID,
		"placement_endpoint_override": proxy.URL, "insecure": true,
	}}})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "clouds.yaml")
	require.NoError(t, os.WriteFile(path, file, 0o600))
	t.Setenv("OS_CLIENT_CONFIG_FILE", path)
	t.Setenv("OS_PASSWORD", login.Password)
	session, err := openstack.Open("horizon", openstack.Options{})
	require.NoError(t, err)
	defer session.Close()

	for service, listing := range map[openstack.Service]string{openstack.Nova: "flavors", openstack.Placement: "resource_providers"} {
		client, err := session.Client(t.Context(), service)
		require.NoError(t, err)
		var answer object
		response, err := client.Request(t.Context(), http.MethodGet, client.ServiceURL(listing), &gophercloud.RequestOpts{JSONResponse: &answer})
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, answer, listing)
	}
	assert.EqualValues(t, 1, calls.Load())
}
