package openstack

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

type storagePool struct {
	Name         string       `json:"name"`
	Capabilities capabilities `json:"capabilities"`
}

func (p storagePool) Check() error { return openstack.Need(p.Name) }

type volumeService struct {
	Host    string `json:"host"`
	Cluster string `json:"cluster"`
	Zone    string `json:"zone"`
}

func (s volumeService) Check() error { return openstack.Need(s.Host) }

// Pools lists the storage pools in name order.
func (s *Source) Pools(ctx context.Context) ([]hoststate.Pool, error) { return readPools(ctx, s.api) }

// readPools returns no pools, and no error, for a cloud without Cinder.
func readPools(ctx context.Context, a *openstack.Session) ([]hoststate.Pool, error) {
	found, err := openstack.Get[openstack.Items[storagePool]](ctx,
		a.Cinder("scheduler-stats", "get_pools").With("detail", "True"), "pools")
	if err != nil {
		return nil, openstack.IgnoreNoService(err)
	}
	services, err := openstack.Get[openstack.Items[volumeService]](ctx,
		a.Cinder("os-services").With("binary", "cinder-volume").At(openstack.CinderServiceClusters), "services")
	if err != nil {
		return nil, err
	}
	zones := map[string]string{}
	for _, service := range services {
		zones[cmp.Or(service.Cluster, service.Host)] = service.Zone
	}
	pools := convert(found, func(p storagePool) hoststate.Pool {
		backend, _, _ := strings.Cut(p.Name, "#")
		return p.model(zones[backend])
	})
	slices.SortFunc(pools, func(a, b hoststate.Pool) int { return strings.Compare(a.Name, b.Name) })
	return pools, nil
}

func (p storagePool) model(zone string) hoststate.Pool {
	c := p.Capabilities
	pool := hoststate.Pool{
		Name:            p.Name,
		Total:           c.capacity("total_capacity_gb"),
		Free:            c.capacity("free_capacity_gb"),
		ProvisionedGB:   c.number("provisioned_capacity_gb", c.number("allocated_capacity_gb", 0)),
		ReservedPercent: c.number("reserved_percentage", 0),
		Thin:            openstack.Truthy(c["thin_provisioning_support"]),
		Zone:            zone,
		Protocol:        c.text("storage_protocol"),
		LocationInfo:    c.text("location_info"),
		Capabilities:    c,
	}
	switch ratio := "max_over_subscription_ratio"; {
	case c.text(ratio) == "auto":
		pool.OverSubscription = pool.AutoOverSubscription()
	case openstack.Truthy(c[ratio]):
		pool.OverSubscription = c.number(ratio, hoststate.DefaultOverSubscription)
	default:
		pool.OverSubscription = hoststate.DefaultOverSubscription
	}
	if c.text("backend_state") == "down" {
		pool.Closed = "its backend is down"
	}
	pool.ReportedAt, _ = time.Parse(gophercloud.RFC3339MilliNoZ, c.text("timestamp")) // In UTC; zero if there is none.
	return pool
}

// capabilities come from a driver, so any of them may be missing or of any type.
type capabilities map[string]any

// text takes the first of a list, as some drivers give for their protocol.
func (c capabilities) text(key string) string {
	value := c[key]
	if variants, _ := value.([]any); len(variants) > 0 {
		value = variants[0]
	}
	text, _ := value.(string)
	return text
}

func (c capabilities) number(key string, otherwise float64) float64 {
	if amount := c.capacity(key); amount.Kind == hoststate.CapacityKnown {
		return amount.GB
	}
	return otherwise
}

func (c capabilities) capacity(key string) hoststate.Capacity {
	switch value := c[key].(type) {
	case float64:
		return hoststate.GB(value)
	case string:
		switch amount, err := strconv.ParseFloat(strings.TrimSpace(value), 64); {
		case value == "infinite" || math.IsInf(amount, 1):
			return hoststate.Capacity{Kind: hoststate.CapacityInfinite}
		case value == "unknown":
			return hoststate.Capacity{Kind: hoststate.CapacityUnknown}
		case err == nil && !math.IsNaN(amount) && !math.IsInf(amount, -1):
			return hoststate.GB(amount)
		}
	}
	return hoststate.Capacity{}
}
