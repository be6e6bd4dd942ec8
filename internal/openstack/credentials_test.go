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
	assert.Equal(t, Endpoint{Region: "east", Interfaces: []string{"internal"}}, creds.Endpoints[Placement])
	assert.False(t, creds.TLS.InsecureSkipVerify)
}

func TestAFileMayGiveBothIDsAndNames(t *testing.T) {
	for _, auth := range []string{
		"user_id: u, username: berth, password: x, user_domain_name: Default, project_id: p, project_name: service",
		"username: berth, password: x, user_domain_id: default, user_domain_name: Default, " +
			"project_name: service, project_domain_id: default, project_domain_name: Default",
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

const account = `auth: {auth_url: "https://keystone.example.org", user_id: u, password: 0123, project_id: p}`

func TestHorizonsFileGivesItsFirstRegion(t *testing.T) {
	creds, err := loadFile(t, "prod: {"+account+", regions: [R1, R0], insecure: true, placement_endpoint_override: 'http://p'}")
	require.NoError(t, err)
	assert.Equal(t, Endpoint{Region: "R1"}, creds.Endpoints[Nova])
	assert.Equal(t, "http://p", creds.Endpoints[Placement].URL)
	assert.True(t, creds.TLS.InsecureSkipVerify)
	assert.Equal(t, "0123", creds.Auth.Password)
}

func TestVariablesOverrideOnlyTheFirstAccount(t *testing.T) {
	_, err := loadFile(t, "prod: {"+account+"}")
	require.NoError(t, err)
	t.Setenv("OS_USER_ID", "admin")
	first, err := Open("prod", Options{})
	require.NoError(t, err)
	other, err := OpenOther("prod", Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"admin", "u"}, []string{first.creds.Auth.UserID, other.creds.Auth.UserID})
}

func TestErrorsInCloudsYAMLNameTheCause(t *testing.T) {
	for entry, cause := range map[string]string{
		"{" + account + ", insecure: perhaps}":                 "insecure must be true or false",
		"{" + account + ", interface: private}":                "interface must be public, internal or admin",
		"{" + account + ", image_endpoint_override: 'g:9292'}": "image_endpoint_override must be an http or https URL",
		"{" + account + ", cacert: absent.pem}":                "cacert: open absent.pem",
		"{" + account + ", auth_type: v3oidcpassword}":         `auth_type "v3oidcpassword" is not supported`,
		"{auth: {auth_url: 'http://k', user_id: u}}":           "there is no password",
		"{profile: vendor}":                                    `no clouds-public.yaml has the profile "vendor"`,
		"{auth: {password: *hunter2}}": "clouds.yaml:2: not valid YAML: unknown anchor referenced " +
			"(a value that starts with *",
		"\n    auth:\n      password: !hunter2":           "clouds.yaml:4: a value that starts with ! or & must be in quotes",
		"{}\n#" + strings.Repeat("x", maxCloudsFileBytes): "larger than the limit of 4 MiB",
	} {
		_, err := loadFile(t, "prod: "+entry)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	t.Setenv("OS_CLIENT_CONFIG_FILE", "absent.yaml")
	_, err := LoadCredentials("")
	assert.ErrorContains(t, err, "absent.yaml: no such file")
}

// The wanted values are PyYAML's.
func TestMergesInCloudsYAML(t *testing.T) {
	const anchors = `a: &a {auth_url: "https://keystone.test/v3", username: a, project_id: p}
  b: &b {username: b, password: secret}
  both: &both [*a, *b]
  `
	for merges, username := range map[string]string{
		"<<: *a, <<: *b":                            "b",
		"<<: [*a, *b]":                              "a",
		"<<: *both":                                 "a",
		"<<: *b, <<: *both":                         "a",
		"<<: {<<: *b, <<: *a}":                      "a",
		"username: own, <<: *a, <<: *b":             "own",
		"<<: *both, null: x":                        "a",
		"<<: *both, <<: {username: c, username: d}": "d",
	} {
		creds, err := loadFile(t, anchors+"prod: {auth: {"+merges+"}}")
		if assert.NoError(t, err, merges) {
			assert.Equal(t, []string{username, "secret"}, []string{creds.Auth.Username, creds.Auth.Password}, merges)
		}
	}
	_, err := loadFile(t, "prod: {regions: &l [{<<: *l}]}")
	assert.ErrorContains(t, err, "not valid YAML")
}
