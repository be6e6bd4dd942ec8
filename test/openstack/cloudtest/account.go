package cloudtest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/test/berthtest"
)

// Account is a user with a fresh token, and clients that go straight to the services.
// Nova's speaks microversion 2.1; see Microversion.
type Account struct {
	Cloud, CloudsYAML, Region string
	Token, UserID, ProjectID  string
	Password                  string // Known only for an account from NewUser.

	Keystone, Nova, Cinder, Glance, Neutron, Placement berthtest.Client

	catalog []tokens.CatalogEntry
}

// SignIn logs in to an entry of the clouds.yaml under test.
func SignIn(t testing.TB, cloud string) *Account {
	t.Helper()
	return signIn(t, CloudsYAML(), cloud)
}

// SignInAgain returns the same user with another token.
func (a *Account) SignInAgain(t testing.TB) *Account {
	t.Helper()
	return signIn(t, a.CloudsYAML, a.Cloud)
}

// TokenOf logs in to an entry of a clouds.yaml, whatever its scope.
func TokenOf(t testing.TB, path, cloud string) string {
	t.Helper()
	provider, _ := logIn(t, path, cloud)
	return provider.Token()
}

func logIn(t testing.TB, path, cloud string) (_ *gophercloud.ProviderClient, region string) {
	t.Helper()
	auth, where, tls, err := clouds.Parse(clouds.WithLocations(path), clouds.WithCloudName(cloud))
	require.NoError(t, err, "cloud %q in %s", cloud, path)
	ctx, cancel := context.WithTimeout(context.Background(), berthtest.Patience)
	defer cancel()
	provider, err := config.NewProviderClient(ctx, auth, config.WithTLSConfig(tls))
	require.NoError(t, err, "signing in as %q; is the cloud up?", cloud)
	return provider, where.Region
}

func signIn(t testing.TB, path, cloud string) *Account {
	t.Helper()
	provider, region := logIn(t, path, cloud)
	var token struct {
		User, Project named
		Catalog       []tokens.CatalogEntry
	}
	require.NoError(t, provider.GetAuthResult().(tokens.CreateResult).ExtractInto(&token))

	a := &Account{
		Cloud: cloud, CloudsYAML: path, Region: region,
		Token: provider.Token(), UserID: token.User.ID, ProjectID: token.Project.ID,
		catalog: token.Catalog,
	}
	client := berthtest.Client{Transport: provider.HTTPClient.Transport}.With("X-Auth-Token", a.Token)
	a.Keystone = client.At(provider.IdentityBase + "v3")
	a.Nova = client.At(a.endpoint(t, "compute"))
	a.Cinder = client.At(a.endpoint(t, "volumev3", "block-storage"))
	a.Glance = client.At(a.endpoint(t, "image"))
	a.Neutron = client.At(a.endpoint(t, "network"))
	a.Placement = client.At(a.endpoint(t, "placement"))
	return a
}

func (a *Account) endpoint(t testing.TB, serviceTypes ...string) string {
	t.Helper()
	for _, service := range a.catalog {
		for _, endpoint := range service.Endpoints {
			if slices.Contains(serviceTypes, service.Type) && endpoint.Interface == "public" && endpoint.Region == a.Region {
				return endpoint.URL
			}
		}
	}
	t.Fatalf("region %q has no public %s endpoint", a.Region, serviceTypes[0])
	return ""
}

// Microversion returns a Nova client that asks for this version, which may be "latest".
func Microversion(nova berthtest.Client, version string) berthtest.Client {
	return nova.With("OpenStack-API-Version", "compute "+version)
}

// NewUser creates a user with these roles in the project of another account. It comes with a
// clouds.yaml of its own. Tests that revoke tokens use one, so that nobody else's are touched.
func (e *Env) NewUser(t testing.TB, name string, beside *Account, roles ...string) *Account {
	t.Helper()
	keystone, password := e.Admin.Keystone, rand.Text()
	id := create(t, keystone, "/users", "user", Object{"name": e.Name(name), "password": password})
	t.Cleanup(func() { keystone.Must(t, http.MethodDelete, "/users/"+id, nil, nil) })
	for _, role := range roles {
		path := fmt.Sprintf("/projects/%s/users/%s/roles/%s", beside.ProjectID, id, findID(t, keystone, "/roles", "roles", role))
		keystone.Must(t, http.MethodPut, path, nil, nil)
	}
	path := beside.writeCloudsYAML(t, func(cloud Object) {
		cloud["auth_type"] = "password"
		cloud["auth"] = Object{"auth_url": keystone.Base, "user_id": id, "password": password, "project_id": beside.ProjectID}
	})
	account := signIn(t, path, beside.Cloud)
	account.Password = password
	return account
}

// writeCloudsYAML writes a file that has only this account's entry, as changed by edit.
func (a *Account) writeCloudsYAML(t testing.TB, edit func(cloud Object)) string {
	t.Helper()
	data, err := os.ReadFile(a.CloudsYAML)
	require.NoError(t, err)
	var file struct{ Clouds map[string]Object }
	require.NoError(t, yaml.Unmarshal(data, &file))
	edit(file.Clouds[a.Cloud])
	data, err = json.Marshal(Object{"clouds": Object{a.Cloud: file.Clouds[a.Cloud]}})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "clouds.yaml")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

// SystemScoped gives a user from NewUser these roles on the system, and returns
// the path of a clouds.yaml in which its entry asks for that scope.
func (e *Env) SystemScoped(t testing.TB, user *Account, roles ...string) string {
	t.Helper()
	keystone := e.Admin.Keystone
	for _, role := range roles {
		keystone.Must(t, http.MethodPut, "/system/users/"+user.UserID+"/roles/"+findID(t, keystone, "/roles", "roles", role), nil, nil)
	}
	return user.writeCloudsYAML(t, func(cloud Object) {
		cloud["auth"] = Object{"auth_url": keystone.Base, "user_id": user.UserID, "password": user.Password, "system_scope": "all"}
	})
}

// CloudsYAMLIn returns the path of a clouds.yaml that puts this account in another region.
func (a *Account) CloudsYAMLIn(t testing.TB, region string) string {
	t.Helper()
	return a.writeCloudsYAML(t, func(cloud Object) {
		delete(cloud, "regions")
		cloud["region_name"] = region
	})
}

// CloudsYAMLWith returns the path of a clouds.yaml in which this account's entry has one more key.
func (a *Account) CloudsYAMLWith(t testing.TB, key string, value any) string {
	t.Helper()
	return a.writeCloudsYAML(t, func(cloud Object) { cloud[key] = value })
}

// CLI runs the real `openstack` command and returns its output. It is safe for concurrent use.
type CLI func(args ...string) (string, error)

// CLI returns the command line of this account in a region.
func (a *Account) CLI(t testing.TB, region string) CLI {
	t.Helper()
	path := a.CloudsYAMLIn(t, region)
	return func(args ...string) (string, error) {
		ctx, cancel := context.WithTimeout(context.Background(), berthtest.Patience)
		defer cancel()
		var stderr strings.Builder
		cmd := exec.CommandContext(ctx, "openstack", args...)
		cmd.Env, cmd.Stderr = berthtest.Environ("OS_CLIENT_CONFIG_FILE="+path, "OS_CLOUD="+a.Cloud), &stderr
		out, err := cmd.Output()
		if err != nil {
			err = fmt.Errorf("openstack %s: %w: %s", strings.Join(args, " "), err, &stderr)
		}
		return strings.TrimSpace(string(out)), err
	}
}
