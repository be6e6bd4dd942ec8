package driver

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/services"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/rollout"
)

// service is one of Nova's or Cinder's.
type service struct {
	ID        string `json:"id"`
	Host      string `json:"host"`
	Cluster   string `json:"cluster"`
	Status    string `json:"status"`
	Reason    string `json:"disabled_reason"`
	UpdatedAt string `json:"updated_at"`
}

func (s *service) model(id, host string) rollout.Service {
	return rollout.Service{ID: id, Host: host, Enabled: s.Status == "enabled", Reason: s.Reason, Heartbeat: s.UpdatedAt}
}

// Services has nova-compute, and each cinder-volume whose pools are local to the host.
func (d OpenStack) Services(ctx context.Context, host string) ([]rollout.Service, error) {
	query := d.Session.Nova("os-services").With("binary", "nova-compute").With("host", host)
	found, err := openstack.Get[[]service](ctx, query, "services")
	at := slices.IndexFunc(found, func(s service) bool { return s.Host == host && s.ID != "" })
	if at < 0 {
		return nil, err
	}
	backends, err := d.backends(ctx)
	return append([]rollout.Service{found[at].model(found[at].ID, host)}, on(backends, host)...), err
}

func on(backends []rollout.Service, host string) []rollout.Service {
	return slices.DeleteFunc(slices.Clone(backends), func(s rollout.Service) bool { return s.Host != host })
}

// reasonHost joins Berth's reason for disabling a cinder-volume to the name of its compute host. Cinder
// lists no pool of a disabled service, and the pool may have been all that showed where the service is.
const reasonHost = " on "

// backends lists the cinder-volume services that are local to some compute host.
func (d OpenStack) backends(ctx context.Context) (local []rollout.Service, _ error) {
	// From 3.7 a service names its cluster, under which its pools are listed.
	query := d.Session.Cinder("os-services").With("binary", "cinder-volume").At("3.7")
	found, err := openstack.Get[[]service](ctx, query, "services")
	if err != nil {
		return nil, unlessNoService(err)
	}
	err = d.View(func(s *hoststate.Snapshot) {
		for i := range found {
			backend := found[i].model(found[i].Host, "")
			reason, host, _ := strings.Cut(backend.Reason, reasonHost)
			if !backend.Enabled && (reason == rollout.ReasonRollout || reason == rollout.ReasonDrained) {
				backend.Reason, backend.Host = reason, host
			} else if h := s.Locate(cmp.Or(found[i].Cluster, backend.ID), "").Host; h != nil {
				backend.Host = h.Name
			}
			if backend.Storage = true; backend.Host != "" {
				local = append(local, backend)
			}
		}
	})
	return local, err
}

// SetService enables or disables a nova-compute or a cinder-volume.
func (d OpenStack) SetService(ctx context.Context, s rollout.Service) error {
	if s.Storage {
		verb, body := "enable", object{"host": s.ID, "binary": "cinder-volume"}
		if !s.Enabled {
			verb, body["disabled_reason"] = "disable-log-reason", s.Reason+reasonHost+s.Host
		}
		return refusal(d.Session.Cinder("os-services", verb).Do(ctx, http.MethodPut, body, nil))
	}
	want := services.UpdateOpts{Status: services.ServiceEnabled}
	if !s.Enabled {
		want = services.UpdateOpts{Status: services.ServiceDisabled, DisabledReason: s.Reason}
	}
	return refusal(d.Session.Nova().Use(ctx, func(nova *gophercloud.ServiceClient) error {
		return services.Update(ctx, nova, url.PathEscape(s.ID), want).Err
	}))
}
