package driver

import (
	"cmp"
	"context"
	"fmt"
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
	Frozen    bool   `json:"frozen"`
}

func (s *service) model(id, host string) rollout.Service {
	enabled := s.Status == "enabled" && !s.Frozen
	return rollout.Service{ID: id, Host: host, Enabled: enabled, Reason: s.Reason, Heartbeat: s.UpdatedAt}
}

// berthsReason parts the reason that Berth gave a cinder-volume from the name of its compute host.
func (s *service) berthsReason() (reason, host string, is bool) {
	reason, host, _ = strings.Cut(s.Reason, reasonHost)
	return reason, host, s.Status != "enabled" && (reason == rollout.ReasonRollout || reason == rollout.ReasonDrained)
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
	// A service's pools are listed under its cluster, if it has one.
	query := d.Session.Cinder("os-services").With("binary", "cinder-volume").At(openstack.CinderServiceClusters)
	found, err := openstack.Get[[]service](ctx, query, "services")
	if err != nil {
		return nil, openstack.IgnoreNoService(err)
	}
	err = d.View(func(s *hoststate.Snapshot) {
		for i := range found {
			backend := found[i].model(found[i].Host, "")
			if reason, host, is := found[i].berthsReason(); is {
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
	if s.Storage && s.Enabled {
		return d.enableBackend(ctx, s.ID)
	} else if s.Storage {
		return d.disableBackend(ctx, s.ID, s.Reason+reasonHost+s.Host)
	}
	want := services.UpdateOpts{Status: services.ServiceEnabled}
	if !s.Enabled {
		want = services.UpdateOpts{Status: services.ServiceDisabled, DisabledReason: s.Reason}
	}
	return refusal(d.Session.Nova().Use(ctx, func(nova *gophercloud.ServiceClient) error {
		return services.Update(ctx, nova, url.PathEscape(s.ID), want).Err
	}))
}

func (d OpenStack) changeBackend(ctx context.Context, verb string, body object) error {
	return refusal(d.Session.Cinder("os-services", verb).Do(ctx, http.MethodPut, body, nil))
}

func (d OpenStack) disableBackend(ctx context.Context, id, reason string) error {
	return d.changeBackend(ctx, "disable-log-reason",
		object{"host": id, "binary": "cinder-volume", "disabled_reason": reason})
}

// A cinder-volume has these reasons on its way back into service.
const (
	// reasonOver replaces Berth's own. Cinder keeps the reason of a service that it enables,
	// and a later disabling that gives none must not pass for Berth's.
	reasonOver = "last disabled by Berth"
	// reasonFrozen is Cinder's.
	reasonFrozen = "frozen"
)

// toEnable returns a cinder-volume that Berth has disabled or has begun to enable, or nil.
func (d OpenStack) toEnable(ctx context.Context, id string) (*service, error) {
	query := d.Session.Cinder("os-services").With("binary", "cinder-volume").With("host", id)
	found, err := openstack.Get[[]service](ctx, query, "services")
	for _, s := range found {
		_, _, berths := s.berthsReason()
		if s.Host == id && s.Status != "enabled" && (berths || s.Reason == reasonOver || s.Reason == reasonFrozen) {
			return &s, nil
		}
	}
	return nil, err
}

// enableBackend does not believe Cinder's answer: 29.0.0 answers "enable" with 200 and changes
// nothing. There only a thaw enables a service, and only one that is frozen can be thawed.
func (d OpenStack) enableBackend(ctx context.Context, id string) error {
	s, err := d.toEnable(ctx, id)
	if s == nil {
		return err
	}
	if !s.Frozen {
		if err := d.disableBackend(ctx, id, reasonOver); err != nil {
			return err
		}
		if err := d.changeBackend(ctx, "enable", object{"host": id, "binary": "cinder-volume"}); err != nil {
			return err
		}
		if s, err := d.toEnable(ctx, id); s == nil {
			return err
		}
		if err := d.changeBackend(ctx, "freeze", object{"host": id}); err != nil {
			return err
		}
	}
	if err := d.changeBackend(ctx, "thaw", object{"host": id}); err != nil {
		return err
	}
	if s, err := d.toEnable(ctx, id); s == nil {
		return err
	}
	return fmt.Errorf("the volume service %s is still disabled after a thaw", id)
}
