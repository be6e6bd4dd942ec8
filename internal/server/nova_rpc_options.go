package server

import (
	"cmp"
	"os"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack/messaging"
	"github.com/berth/berth/internal/openstack/novadb"
)

// MessagingOptions describe nova-scheduler's queues. Server is Berth's name among Nova's services.
func MessagingOptions(cfg *config.Config) messaging.Options {
	machine, _ := os.Hostname() // Without one, messaging asks for the setting.
	return messaging.Options{
		URL: cfg.TransportURL, Exchange: cfg.ControlExchange, Topic: "scheduler", Server: cmp.Or(cfg.Host, machine),
		Shadow: cfg.NovaRPC.Mode == config.RPCShadow, Concurrency: cfg.NovaRPC.Concurrency,
		Settings: messaging.Settings(cfg.Rabbit),
	}
}

// CellOptions describe Nova's databases.
func CellOptions(cfg *config.Config) novadb.Options {
	return novadb.Options{
		API: cfg.APIDatabase.Connection, Main: cfg.Database.Connection,
		ReadOnlyAPI: cfg.NovaRPC.APIDatabase, ReadOnlyCells: cfg.NovaRPC.CellDatabases,
		ServiceDownTime: cfg.ServiceDownTime,
	}
}
