package novadb

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Service is the state of a nova-compute service.
type Service struct{ Enabled, Up bool }

const selectServices = "SELECT host, COALESCE(disabled, 0), COALESCE(forced_down, 0), " +
	"COALESCE(last_seen_up, created_at) FROM services WHERE deleted = 0 AND `binary` = 'nova-compute'"

// Services reads the compute services by host: those named, or else all.
func (c *Cell) Services(ctx context.Context, hosts ...string) (map[string]Service, error) {
	services := map[string]Service{}
	var host string
	var disabled, forcedDown bool
	var seen *time.Time
	columns, visit := row(&host, &disabled, &forcedDown, &seen), func() {
		up := !forcedDown && seen != nil && time.Since(*seen).Abs() <= c.downTime
		services[host] = Service{Enabled: !disabled, Up: up}
	}
	if len(hosts) == 0 {
		return services, c.db.each(ctx, selectServices, nil, columns, visit)
	}
	return services, eachIn(ctx, c.db, selectServices+" AND host IN (?)", hosts, columns, visit)
}

// InService reports whether a host's compute service is enabled and up now. The cell is given by its UUID.
func (c *Cells) InService(ctx context.Context, cell, host string) (bool, error) {
	in, err := c.cell(ctx, cell)
	if err != nil {
		return false, err
	}
	services, err := in.Services(ctx, host)
	return services[host].Enabled && services[host].Up, err
}

// ReportUp is one heartbeat of the nova-scheduler service of a host.
func (c *Cells) ReportUp(ctx context.Context, host string) error {
	at := now()
	changed, err := c.main.exec(ctx, "UPDATE services SET report_count = report_count + 1, last_seen_up = ?, "+
		"updated_at = ? WHERE host = ? AND `binary` = 'nova-scheduler' AND deleted = 0", at, at, host)
	if err != nil || changed > 0 {
		return err
	}
	// A service of Nova's refuses to start if all others of its kind are newer. None is older than version 0.
	_, err = c.main.exec(ctx, "INSERT INTO services (created_at, updated_at, last_seen_up, uuid, host, `binary`, topic, "+
		"report_count, disabled, forced_down, deleted, version) "+
		"VALUES (?, ?, ?, ?, ?, 'nova-scheduler', 'scheduler', 1, 0, 0, 0, 0)", at, at, at, uuid.NewString(), host)
	return err
}
