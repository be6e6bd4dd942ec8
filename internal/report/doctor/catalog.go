package doctor

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/texts"
	"github.com/berth/berth/internal/support/wait"
)

const concurrentProbes = 16

// checkCatalog reports whether Berth can reach Nova at all.
func (d Doctor) checkCatalog(ctx context.Context, r *Report) (usable bool) {
	const name = "catalog"
	var lacking []string
	for _, service := range []openstack.Service{openstack.Nova, openstack.Placement, openstack.Glance} {
		if _, err := d.Session.Client(ctx, service); errors.Is(err, openstack.ErrNoService) {
			lacking = append(lacking, err.Error())
		}
	}
	nova, err := d.Session.NovaURL(ctx)
	if err == nil && d.leadsToBerth(ctx, nova.String()) {
		r.note(name, Failed,
			"Berth's address for Nova leads back to Berth: set boot_api.nova_url to Nova's own endpoint")
		return false
	}
	if lacking != nil {
		r.note(name, Failed, "%s", strings.Join(lacking, "; "))
		return err == nil
	}
	catalog, err := openstack.Get[[]tokens.CatalogEntry](ctx, d.Session.Call(openstack.Keystone, "auth", "catalog"),
		"catalog")
	if err != nil {
		r.note(name, Failed, "%v", err)
		return true
	}
	switch fronted, incomplete := d.regionsOfBerth(ctx, catalog); {
	case incomplete != nil:
		r.note(name, Failed, "a client that boots through Berth needs the other services in the same region: %s",
			strings.Join(incomplete, "; "))
	case fronted != nil:
		r.note(name, OK, "Berth is the compute endpoint of %s", strings.Join(fronted, ", "))
	case d.NovaRPC != nil:
		r.note(name, OK, "no compute endpoint leads to Berth, and nova_rpc needs none")
	case d.NovaConf != nil && !usesShim(d.NovaConf):
		r.note(name, Warning, "no compute endpoint leads to Berth, and the configuration has no shim: "+
			"no boot reaches Berth, and Nova ignores same_host_volume_id")
	default:
		r.note(name, OK, "no compute endpoint leads to Berth, so boots reach it only through the shim")
	}
	return true
}

// regionsOfBerth lists the regions and interfaces whose compute endpoint is Berth, and what they lack.
func (d Doctor) regionsOfBerth(ctx context.Context, catalog []tokens.CatalogEntry) (fronted, incomplete []string) {
	placesOf, typesAt := map[string][]string{}, map[string][]string{}
	for _, service := range catalog {
		for _, at := range service.Endpoints {
			place := at.RegionID + " (" + at.Interface + ")"
			if typesAt[place] = append(typesAt[place], service.Type); service.Type == string(openstack.Nova) {
				placesOf[at.URL] = append(placesOf[at.URL], place)
			}
		}
	}
	var mu sync.Mutex
	urls := slices.Collect(maps.Keys(placesOf))
	_ = wait.Each(ctx, concurrentProbes, urls, func(ctx context.Context, url string) error {
		if d.leadsToBerth(ctx, url) {
			mu.Lock()
			defer mu.Unlock()
			fronted = append(fronted, placesOf[url]...)
		}
		return nil
	})
	fronted = texts.Set(fronted)
	for _, place := range fronted {
		for _, service := range catalog {
			needed := slices.Contains([]string{"image", "network", "volumev3", "block-storage"}, service.Type)
			if needed && len(service.Endpoints) > 0 && !slices.Contains(typesAt[place], service.Type) {
				incomplete = append(incomplete, place+" lacks "+service.Type)
			}
		}
	}
	return fronted, incomplete
}

// leadsToBerth sends no token. Only Berth answers 508 to a request that says it has passed through Berth.
func (d Doctor) leadsToBerth(ctx context.Context, address string) bool {
	status, _ := statusOf(ctx, d.Session.Transport(openstack.Nova), http.MethodGet, address, "Via", openstack.Via)
	return status == http.StatusLoopDetected
}
