package server

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth/berth/api/novarpc"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack/messaging"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/openstack/segments"
	"github.com/berth/berth/internal/selection"
	"github.com/berth/berth/internal/support/wait"
)

// checkNovaRPC refuses a mode that lacks what it needs.
func checkNovaRPC(cfg *config.Config) error {
	var needs string
	switch {
	case cfg.NovaRPC.Mode == config.RPCOff:
		return nil
	case !IsOpenStack(cfg):
		needs = "a live OpenStack: give --os-cloud"
	case cfg.TransportURL == "":
		needs = "transport_url: give Nova's nova.conf with --config"
	case cfg.APIDatabase.Connection+cfg.NovaRPC.APIDatabase == "":
		needs = "api_database.connection or nova_rpc.api_database"
	default:
		return nil
	}
	return badSetting(cfg, "nova_rpc.mode", "%s needs %s", cfg.NovaRPC.Mode, needs)
}

// addNovaRPC puts Berth on Nova's scheduler topic.
func addNovaRPC(s *service) error {
	cfg := s.config
	if cfg.NovaRPC.Mode == config.RPCOff {
		return nil
	}
	options := MessagingOptions(cfg)
	options.Logger = s.log
	broker, err := messaging.NewServer(options)
	if err != nil {
		return BadInput(fmt.Errorf("transport_url: %w", err))
	}
	selector := selection.New(selection.Options{
		Scheduler: s.scheduler, Placement: placement.New(s.cloud), Nova: s.cells, Source: s.openstack, Store: s.store,
		Segments: func(ctx context.Context, networks []novaobject.Network) ([][]string, error) {
			return segments.Aggregates(ctx, s.cloud, networks)
		},
		Timeout: cfg.Server.RequestTimeout, Log: s.log,
	})
	door := novarpc.Door{Selector: selector, Hosts: selector, Log: s.log, Timeout: cfg.RPCResponseTimeout}
	if cfg.NovaRPC.Mode == config.RPCShadow {
		door.Selector = selection.Shadow{Selector: selector, Compared: s.compared}
	} else {
		s.addPeriodicTasks(selector, broker, options.Server)
	}
	s.doors = append(s.doors, worker{"Nova's scheduler topic", func(ctx context.Context) error {
		// Until then a call is better left to another replica.
		if s.scheduler.WaitReady(ctx) != nil {
			return ctx.Err()
		}
		return broker.Run(ctx, door.Handle)
	}})
	s.metrics.Broker(broker.Connected)
	return nil
}

// addPeriodicTasks adds what nova-scheduler does beside answering calls.
func (s *service) addPeriodicTasks(selector *selection.Selector, broker *messaging.Server, host string) {
	s.every(s.config.Source.RefreshInterval, "take back unused allocations", selector.Sweep)
	s.every(s.config.ReportInterval, "report nova-scheduler as up", func(ctx context.Context) error {
		for !broker.Connected() || s.scheduler.Ready() != nil {
			if !wait.Sleep(ctx, 100*time.Millisecond) {
				return nil
			}
		}
		return s.cells.ReportUp(ctx, host)
	})
	if seconds := s.config.Scheduler.DiscoverHostsInCellsInterval; seconds >= 0 {
		interval := cmp.Or(time.Duration(seconds)*time.Second, time.Minute) // In Nova too, 0 means 60.
		s.every(interval, "discover hosts", func(ctx context.Context) error {
			added, err := s.cells.DiscoverHosts(ctx)
			if len(added) > 0 {
				s.log.Info("mapped new hosts to their cells", "hosts", added)
			}
			return err
		})
	}
}
