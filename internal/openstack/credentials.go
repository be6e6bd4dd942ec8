package openstack

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/berth/berth/internal/support/texts"
)

// Credentials say who the service account is, where it logs in, and where it finds the services.
type Credentials struct {
	Auth gophercloud.AuthOptions
	// Endpoints may leave a service out, which is then the catalog's first public one.
	Endpoints map[Service]Endpoint
	TLS       *tls.Config
}

// LoadCredentials reads the named cloud from clouds.yaml. For "" it reads the cloud that OS_CLOUD names,
// or else the OS_* variables. It follows the openstack client, with which test/configfiles compares it.
// Gophercloud's reader lacks lists of regions, settings for one service, and auth's keys outside auth.
func LoadCredentials(cloud string) (Credentials, error) {
	if cloud = cmp.Or(cloud, os.Getenv("OS_CLOUD")); cloud == "" {
		if os.Getenv("OS_AUTH_URL") == "" {
			return Credentials{}, errors.New("no OpenStack credentials: " +
				"name a cloud from clouds.yaml, or set OS_AUTH_URL and the other OS_* variables")
		}
		creds, err := fromEntry(variables(), nil)
		if err != nil {
			return Credentials{}, fmt.Errorf("OS_* variables: %w", err)
		}
		return creds, nil
	}
	return loadCloud(cloud, slices.Concat(loginKeys, connectionKeys))
}

// OpenOther is [Open] for a second account, which the variables that name the first do not override.
func OpenOther(cloud string, options Options) (*Session, error) {
	creds, err := loadCloud(cloud, connectionKeys)
	if err != nil {
		return nil, err
	}
	return New(creds, options)
}

func loadCloud(cloud string, overridable []string) (Credentials, error) {
	var files cloudFiles
	var creds Credentials
	entry, err := files.entry(cloud)
	if err == nil {
		creds, err = fromEntry(entry, overridable)
	}
	if err != nil {
		return Credentials{}, fmt.Errorf("cloud %q%s: %w", cloud, &files, err)
	}
	return creds, nil
}

// variables returns the OS_* variables as a cloud's entry.
func variables() section {
	entry := section{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if key, ok := strings.CutPrefix(name, "OS_"); ok && value != "" {
			entry[strings.ToLower(key)] = value
		}
	}
	return entry
}

// For these keys, a variable overrides a named cloud's entry.
var (
	connectionKeys = []string{"interface", "cacert", "cert", "key"}
	loginKeys      = []string{
		"auth_type", "auth_url", "username", "user_id", "password", "token", "system_scope", "trust_id",
		"project_id", "project_name", "tenant_id", "tenant_name", "domain_id", "domain_name",
		"user_domain_id", "user_domain_name", "project_domain_id", "project_domain_name",
		"application_credential_id", "application_credential_name", "application_credential_secret",
		"default_domain_id", "default_domain_name",
	}
)

func fromEntry(entry section, overridable []string) (Credentials, error) {
	entry, err := inRegion(entry, os.Getenv("OS_REGION_NAME"))
	if err != nil {
		return Credentials{}, err
	}
	overrides := variables()
	maps.DeleteFunc(overrides, func(key string, _ any) bool { return !slices.Contains(overridable, key) })
	// A key of the auth section may also be written outside it, and then takes precedence.
	settings := section{}
	for _, layer := range []section{entry.child("auth"), entry, overrides} {
		for _, key := range slices.Sorted(maps.Keys(layer)) {
			if name := cmp.Or(olderKeys[key], key); layer[key] != "" && (name == key || layer[name] == nil) {
				settings[name] = layer[key]
			}
		}
	}
	auth, authErr := authOptions(settings)
	entry = entry.with(overrides)
	endpoints, endpointsErr := endpointsOf(entry)
	config, tlsErr := tlsConfig(entry)
	return Credentials{Auth: auth, Endpoints: endpoints, TLS: config}, cmp.Or(authErr, endpointsErr, tlsErr)
}

var olderKeys = map[string]string{
	"tenant_id": "project_id", "tenant_name": "project_name", "user_name": "username", "auth_token": "token",
	"auth_plugin": "auth_type",
}

// inRegion sets region_name to the wanted region, or for "" to the first one listed, and applies its values.
func inRegion(entry section, wanted string) (section, error) {
	regions := entry.list("regions")
	if text, single := entry["region_name"].(string); regions == nil && single {
		for _, name := range texts.List(text) {
			regions = append(regions, name)
		}
	} else if regions == nil {
		regions = entry.list("region_name")
	}
	var names []string
	for _, region := range regions {
		name, _ := region.(string)
		if name = cmp.Or(name, asSection(region).text("name")); name == "" {
			return nil, errors.New("each of the regions must be a name, or a map with name and values")
		}
		if wanted == "" || wanted == name {
			return entry.with(asSection(region).child("values").underscored()).with(section{"region_name": name}), nil
		}
		names = append(names, name)
	}
	if names != nil {
		return nil, fmt.Errorf("OS_REGION_NAME is %q, which is not among its regions %q", wanted, names)
	}
	return entry.with(section{"region_name": wanted}), nil
}

// authOptions keeps only the keys that the kind of login uses, as gophercloud refuses any further one.
func authOptions(s section) (auth gophercloud.AuthOptions, err error) {
	auth.IdentityEndpoint = strings.ReplaceAll(s.text("auth_url"), "{region_name}", s.text("region_name"))
	if auth.IdentityEndpoint == "" {
		return auth, errors.New("auth.auth_url is missing")
	}
	if auth.Scope, err = scopeOf(s); err != nil {
		return auth, err
	}
	user := func() {
		if auth.UserID = s.text("user_id"); auth.UserID == "" {
			auth.Username = s.text("username")
			auth.DomainID, auth.DomainName = domainOf(s, "user_")
		}
	}
	switch authType(s) {
	case "password":
		if user(); s.text("password") == "" {
			return auth, errors.New("there is no password; give auth.password, here or in secure.yaml, or OS_PASSWORD")
		}
		auth.Password = s.text("password")
	case "token":
		if auth.TokenID = s.text("token"); auth.TokenID == "" {
			return auth, errors.New("auth.token is missing")
		}
	case "applicationcredential":
		auth.Scope, auth.ApplicationCredentialSecret = nil, s.text("application_credential_secret")
		if auth.ApplicationCredentialID = s.text("application_credential_id"); auth.ApplicationCredentialID == "" {
			user()
			auth.ApplicationCredentialName = s.text("application_credential_name")
		}
	default:
		return auth, fmt.Errorf("auth_type %.40q is not supported; use password, token or v3applicationcredential",
			s.text("auth_type"))
	}
	_, err = auth.ToTokenV3CreateMap(nil)
	return auth, err
}

func authType(s section) string {
	switch stated := s.text("auth_type"); {
	case stated != "":
		return strings.TrimPrefix(stated, "v3")
	case s["password"] == nil && s["token"] != nil:
		return "token"
	case s["password"] == nil && s["application_credential_secret"] != nil:
		return "applicationcredential"
	}
	return "password"
}

func hasProject(s section) bool { return s["project_id"] != nil || s["project_name"] != nil }

// domainOf returns the id or else the name of the user's or the project's domain.
// With a project, domain_id and domain_name stand for both; without one, they are the scope.
func domainOf(s section, whose string) (id, name string) {
	id, name = s.text(whose+"domain_id"), s.text(whose+"domain_name")
	if hasProject(s) {
		id, name = cmp.Or(id, s.text("domain_id")), cmp.Or(name, s.text("domain_name"))
	}
	if id == "" && name == "" {
		id, name = s.text("default_domain_id"), s.text("default_domain_name")
	}
	if id == "" && name != "" {
		return "", name
	}
	return cmp.Or(id, os.Getenv("OS_DEFAULT_DOMAIN"), s.text("default_domain"), "default"), ""
}

func scopeOf(s section) (*gophercloud.AuthScope, error) {
	var scopes []*gophercloud.AuthScope
	switch {
	case s["project_id"] != nil:
		scopes = append(scopes, &gophercloud.AuthScope{ProjectID: s.text("project_id")})
	case s["project_name"] != nil:
		id, name := domainOf(s, "project_")
		scopes = append(scopes,
			&gophercloud.AuthScope{ProjectName: s.text("project_name"), DomainID: id, DomainName: name})
	case s["domain_id"] != nil:
		scopes = append(scopes, &gophercloud.AuthScope{DomainID: s.text("domain_id")})
	case s["domain_name"] != nil:
		scopes = append(scopes, &gophercloud.AuthScope{DomainName: s.text("domain_name")})
	}
	if s["trust_id"] != nil {
		scopes = append(scopes, &gophercloud.AuthScope{TrustID: s.text("trust_id")})
	}
	if s["system_scope"] != nil {
		if s["system_scope"] != "all" {
			return nil, errors.New(`system_scope must be "all"`)
		}
		scopes = append(scopes, &gophercloud.AuthScope{System: true})
	}
	if len(scopes) > 1 {
		return nil, errors.New("it has more than one scope; give a project, a domain, trust_id or system_scope")
	}
	return cmp.Or(scopes...), nil
}
