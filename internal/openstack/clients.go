package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// Service names an OpenStack service by its type.
type Service string

// The services that Berth calls.
const (
	Nova      Service = "compute"
	Placement Service = "placement"
	Cinder    Service = "volume"
	Glance    Service = "image"
	Neutron   Service = "network"
	Keystone  Service = "identity"
)

// ErrNoService is wrapped when the catalog lacks a service, as it may lack Cinder.
var ErrNoService = errors.New("not in the service catalog")

// ErrNoProject explains why a service account that is scoped to the system or a domain is refused.
var ErrNoProject = errors.New("the service account's token is not scoped to a project, " +
	"which Nova and Placement require: give its credentials a project_name or project_id, and no system_scope")

// services pins each API. The microversions are those of the Train release.
var services = map[Service]struct {
	version, microversion string
	// types are the service's names in a catalog, the best first.
	types []string
}{
	Nova:      {"v2.1", "2.74", []string{"compute"}},
	Placement: {"", "1.36", []string{"placement"}},
	Cinder:    {"v3", "3.0", []string{"volumev3", "block-storage", "block-store", "volume"}},
	Glance:    {"v2", "", []string{"image"}},
	Neutron:   {"v2.0", "", []string{"network"}},
}

// Client returns a client that acts as the service account. Each call returns a
// new one, cheaply, so its Microversion may be changed.
func (s *Session) Client(ctx context.Context, service Service) (*gophercloud.ServiceClient, error) {
	endpoint, _, err := s.endpoint(ctx, service)
	if err != nil {
		return nil, err
	}
	client := s.client(service, endpoint, &serviceAuth{session: s, next: s.Transport(service)})
	client.RetryFunc = s.explainScope(client.RetryFunc)
	return client, nil
}

// ClientAs returns a client that acts with a caller's own token, in the project
// to which that token is scoped. It never sends the service account's token.
func (s *Session) ClientAs(
	ctx context.Context, service Service, token, projectID string,
) (*gophercloud.ServiceClient, error) {
	endpoint, own, err := s.endpoint(ctx, service)
	if err != nil {
		return nil, err
	}
	if base, found := strings.CutSuffix(endpoint, "/"+own+"/"); found {
		endpoint = gophercloud.NormalizeURL(base + "/" + url.PathEscape(projectID))
	}
	client := s.client(service, endpoint, s.Transport(service))
	client.SetToken(token)
	return client, nil
}

// NovaURL returns Nova's own address, up to and including its version, with no
// project and no final slash: https://nova.example.org:8774/v2.1.
func (s *Session) NovaURL(ctx context.Context) (*url.URL, error) {
	endpoint, own, err := s.endpoint(ctx, Nova)
	if err != nil {
		return nil, err
	}
	return url.Parse(strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), "/"+own))
}

// endpoint returns a service's address, and the project that it may end with.
func (s *Session) endpoint(ctx context.Context, service Service) (address, projectID string, err error) {
	if service == Keystone {
		return s.keystone, "", nil
	}
	if service == Nova && s.options.NovaURL != "" {
		return versioned(s.options.NovaURL, services[Nova].version), "", nil
	}
	current, err := s.login(ctx)
	if err != nil {
		return "", "", err
	}
	want := s.creds.Endpoints[service]
	if address = want.urlIn(current.projectID); address == "" {
		address, err = want.lookUp(service, current.catalog)
	}
	return versioned(address, services[service].version), current.projectID, err
}

func (e Endpoint) lookUp(service Service, catalog []tokens.CatalogEntry) (string, error) {
	types, interfaces := services[service].types, e.Interfaces
	if e.Type != "" && !slices.Contains(types, e.Type) {
		types = []string{e.Type}
	}
	if interfaces == nil {
		interfaces = []string{"public"}
	}
	for _, name := range types {
		for _, iface := range interfaces {
			for _, entry := range catalog {
				i := slices.IndexFunc(entry.Endpoints, func(at tokens.Endpoint) bool {
					return at.Interface == iface && (e.Region == "" || e.Region == at.Region || e.Region == at.RegionID)
				})
				if i >= 0 && entry.Type == name && (e.Name == "" || entry.Name == "" || e.Name == entry.Name) {
					return entry.Endpoints[i].URL, nil
				}
			}
		}
	}
	return "", fmt.Errorf("%s (%s interface, region %q) is %w",
		service, strings.Join(interfaces, " or "), e.Region, ErrNoService)
}

var versionSegment = regexp.MustCompile(`[^/]/v\d+(\.\d+)?/`)

// versioned adds the API version to an address that has none.
func versioned(address, version string) string {
	address = gophercloud.NormalizeURL(address)
	if version == "" || versionSegment.MatchString(address) {
		return address
	}
	return address + version + "/"
}

func (s *Session) client(service Service, endpoint string, transport http.RoundTripper) *gophercloud.ServiceClient {
	provider := &gophercloud.ProviderClient{
		HTTPClient: http.Client{
			Transport: transport,
			Timeout:   s.options.Timeout,
			// A token goes to the catalog's address and nowhere else.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryFunc: s.retry(service),
	}
	provider.UserAgent.Prepend("berth")
	return &gophercloud.ServiceClient{
		ProviderClient: provider,
		Endpoint:       endpoint,
		Type:           string(service),
		Microversion:   services[service].microversion,
	}
}
