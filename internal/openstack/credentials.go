package openstack

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/v1"
	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"

	"github.com/berth/berth/internal/support/texts"
)

// Credentials say who the service account is and where it logs in.
type Credentials struct {
	Auth gophercloud.AuthOptions
	// Endpoints gives the region and interface to take from the catalog.
	Endpoints gophercloud.EndpointOpts
	TLS       *tls.Config
}

// quotedValue matches the piece of a file that a YAML error repeats.
var quotedValue = regexp.MustCompile("(?s) `.*?`")

// LoadCredentials reads the named cloud from clouds.yaml. For "" it reads the
// cloud that OS_CLOUD names, or else the OS_* variables.
func LoadCredentials(cloud string) (Credentials, error) {
	if cloud == "" {
		cloud = os.Getenv("OS_CLOUD")
	}
	if cloud != "" {
		return parseCloud(fmt.Sprintf("cloud %q", cloud), clouds.WithCloudName(cloud))
	}
	if os.Getenv("OS_AUTH_URL") == "" {
		return Credentials{}, errors.New(
			"no OpenStack credentials: name a cloud from clouds.yaml, or set OS_AUTH_URL and the other OS_* variables")
	}
	document, err := environmentCloud()
	if err != nil {
		return Credentials{}, err
	}
	return parseCloud("OS_* variables", clouds.WithCloudName("env"), clouds.WithCloudsYAML(bytes.NewReader(document)))
}

// environmentCloud restates the OS_* variables as a clouds.yaml, because
// gophercloud's own reader of them knows neither the domains of an openrc file nor TLS.
func environmentCloud() ([]byte, error) {
	auth := map[string]string{"project_id": os.Getenv("OS_TENANT_ID"), "project_name": os.Getenv("OS_TENANT_NAME")}
	for _, key := range []string{
		"auth_url", "username", "user_id", "password", "project_id", "project_name", "system_scope", "trust_id",
		"user_domain_id", "user_domain_name", "project_domain_id", "project_domain_name", "domain_id", "domain_name",
		"application_credential_id", "application_credential_name", "application_credential_secret",
	} {
		if value := os.Getenv("OS_" + strings.ToUpper(key)); value != "" {
			auth[key] = value
		}
	}
	insecure, _ := texts.Bool(os.Getenv("OS_INSECURE"))
	cloud := map[string]any{"auth": auth, "verify": !insecure, "interface": os.Getenv("OS_ENDPOINT_TYPE")}
	return json.Marshal(map[string]any{"clouds": map[string]any{"env": cloud}})
}

func parseCloud(origin string, options ...clouds.ParseOption) (creds Credentials, err error) {
	defer func() {
		// gophercloud dereferences the auth section without looking.
		if recover() != nil {
			err = fmt.Errorf("%s: no auth section", origin)
		}
	}()
	creds.Auth, creds.Endpoints, creds.TLS, err = clouds.Parse(options...)
	if err != nil {
		return Credentials{}, fmt.Errorf("%s: %s", origin, quotedValue.ReplaceAllString(err.Error(), ""))
	}
	dropRedundant(&creds.Auth)
	scope, err := creds.Auth.ToTokenV3ScopeMap()
	if err == nil {
		_, err = creds.Auth.ToTokenV3CreateMap(scope)
	}
	if err != nil {
		return Credentials{}, fmt.Errorf("%s: %w", origin, err)
	}
	return creds, nil
}

// dropRedundant keeps the id where a file gives both id and name, which
// OpenStack's own clients accept and gophercloud refuses.
func dropRedundant(auth *gophercloud.AuthOptions) {
	if auth.UserID != "" {
		auth.Username, auth.DomainID, auth.DomainName = "", "", ""
	}
	if auth.DomainID != "" {
		auth.DomainName = ""
	}
	if auth.Scope != nil && auth.Scope.DomainID != "" {
		auth.Scope.DomainName = ""
	}
	if auth.ApplicationCredentialSecret != "" {
		// An application credential has its own scope.
		auth.Scope, auth.TenantID, auth.TenantName = &gophercloud.AuthScope{}, "", ""
	}
}
