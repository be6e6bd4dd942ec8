package openstack

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/berth/berth/internal/support/certs"
	"github.com/berth/berth/internal/support/texts"
)

// Endpoint says where a service is: at URL, or else where the catalog has it. An empty field matches any.
type Endpoint struct {
	// URL may hold %(project_id)s.
	URL string
	// Type replaces the service's usual types in the catalog.
	Type, Name, Region string
	// Interfaces are tried in order. The default is public.
	Interfaces []string
}

// keyPrefixes start a service's own keys, as in placement_endpoint_override, the strongest first.
var keyPrefixes = map[Service][]string{
	Nova: {"compute_"}, Placement: {"placement_"}, Glance: {"image_"}, Neutron: {"network_"},
	Cinder: {"block_storage_", "volumev3_", "volumev2_", "volume_", "block_store_"},
}

func endpointsOf(entry section) (map[Service]Endpoint, error) {
	endpoints := map[Service]Endpoint{}
	for service, prefixes := range keyPrefixes {
		// own returns the first of the service's keys that is set, or "".
		own := func(names ...string) string {
			for _, name := range names {
				for _, prefix := range prefixes {
					if entry[prefix+name] != nil {
						return prefix + name
					}
				}
			}
			return ""
		}
		override := own("endpoint_override", "endpoint")
		e := Endpoint{
			URL:  strings.ReplaceAll(entry.text(override), "{region_name}", entry.text("region_name")),
			Type: entry.text(own("service_type")), Name: entry.text(own("service_name")),
			Region: entry.text(cmp.Or(own("region_name"), "region_name")),
		}
		if e.URL != "" && !texts.IsHTTPURL(e.urlIn("project")) {
			return nil, fmt.Errorf("%s must be an http or https URL", override)
		}
		key := own("endpoint_type", "interface")
		if key == "" && entry["endpoint_type"] != nil {
			key = "endpoint_type"
		}
		for _, value := range entry.list(cmp.Or(key, "interface")) {
			name := strings.TrimSuffix(fmt.Sprint(value), "URL")
			if !slices.Contains([]string{"public", "internal", "admin", ""}, name) {
				return nil, fmt.Errorf("%s must be public, internal or admin", cmp.Or(key, "interface"))
			}
			e.Interfaces = append(e.Interfaces, cmp.Or(name, "public"))
		}
		endpoints[service] = e
	}
	return endpoints, nil
}

func (e Endpoint) urlIn(projectID string) string {
	return strings.ReplaceAll(e.URL, "%(project_id)s", projectID)
}

func tlsConfig(entry section) (*tls.Config, error) {
	insecure, err := texts.Bool(cmp.Or(entry.text("insecure"), "false"))
	if err != nil {
		return nil, fmt.Errorf("insecure %w", err)
	}
	authorities := entry.text("cacert")
	verify, err := texts.Bool(cmp.Or(entry.text("verify"), "true"))
	if err != nil { // It names the authorities, as it may for Python's requests.
		verify, authorities = true, cmp.Or(authorities, entry.text("verify"))
	}
	config := &tls.Config{InsecureSkipVerify: insecure || !verify} //nolint:gosec // The operator asks for it.
	if authorities != "" && !config.InsecureSkipVerify {
		if config.RootCAs, err = certs.ReadPool(fromHome(authorities)); err != nil {
			return nil, fmt.Errorf("cacert: %w", err)
		}
	}
	if cert := entry.text("cert"); cert != "" {
		pair, err := tls.LoadX509KeyPair(fromHome(cert), fromHome(cmp.Or(entry.text("key"), cert)))
		if err != nil {
			return nil, fmt.Errorf("cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return os.Getenv("HOME") + "/" + rest
	}
	return path
}
