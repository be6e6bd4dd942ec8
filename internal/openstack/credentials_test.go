package openstack

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// setEnvironment leaves only the given OS_* variables set.
func setEnvironment(t *testing.T, variables map[string]string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range variables {
		t.Setenv(name, value)
	}
}

func loadFile(t *testing.T, cloud string) (Credentials, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "clouds.yaml")
	require.NoError(t, os.WriteFile(path, []byte("clouds:\n  "+cloud+"\n"), 0o600))
	setEnvironment(t, map[string]string{"OS_CLIENT_CONFIG_FILE": path, "OS_CLOUD": "prod"})
	return LoadCredentials("")
}

func TestCredentialsFromAnOpenrc(t *testing.T) {
	setEnvironment(t, nil)
	_, err := LoadCredentials("")
	require.ErrorContains(t, err, "no OpenStack credentials")

	setEnvironment(t, map[string]string{
		"OS_AUTH_URL": "https://keystone.example.org", "OS_USERNAME": "berth", "OS_PASSWORD": `a"b: #c`,
		"OS_USER_DOMAIN_NAME": "users", "OS_PROJECT_NAME": "service", "OS_PROJECT_DOMAIN_NAME": "projects",
		"OS_REGION_NAME": "east", "OS_INTERFACE": "internal",
	})
	creds, err := LoadCredentials("")
	require.NoError(t, err)
	assert.Equal(t, `a"b: #c`, creds.Auth.Password)
	assert.Equal(t, "users", creds.Auth.DomainName)
	assert.Equal(t, &gophercloud.AuthScope{ProjectName: "service", DomainName: "projects"}, creds.Auth.Scope)
	assert.Equal(t, "east", creds.Endpoints.Region)
	assert.Equal(t, gophercloud.AvailabilityInternal, creds.Endpoints.Availability)
	assert.False(t, creds.TLS.InsecureSkipVerify)
}

func TestAFileMayGiveBothIDsAndNames(t *testing.T) {
	for _, auth := range []string{
		"user_id: u, username: berth, password: x, user_domain_name: Default, project_id: p, project_name: service",
		"username: berth, password: x, user_domain_id: default, user_domain_name: Default, project_name: service, project_domain_id: default, project_domain_name: Default",
		"application_credential_id: a, application_credential_secret: x, project_id: p",
	} {
		_, err := loadFile(t, `prod: {auth: {auth_url: "https://keystone.example.org", `+auth+"}}")
		assert.NoError(t, err, auth)
	}
}

func TestABadFileIsNamedAndNotQuoted(t *testing.T) {
	for _, cloud := range []string{"other: {}", "prod: {}", "prod: {auth: hunter2}", "prod: {auth: {password: hunter2}}"} {
		_, err := loadFile(t, cloud)
		require.ErrorContains(t, err, `cloud "prod"`, cloud)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAddressesMustBeHTTP(t *testing.T) {
	_, err := New(Credentials{Auth: gophercloud.AuthOptions{IdentityEndpoint: "keystone:5000"}}, Options{})
	require.ErrorContains(t, err, "auth_url")
	_, err = New(Credentials{Auth: gophercloud.AuthOptions{IdentityEndpoint: "https://keystone.example.org"}}, Options{NovaURL: "nova"})
	assert.ErrorContains(t, err, "nova_url")
}
