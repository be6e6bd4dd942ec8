package novadb

import (
	"context"
	"database/sql"
	"time"

	"github.com/google/uuid"
)

// Service is the state of a nova-compute service.
type Service struct{ Enabled, Up bool }

const (
	computeService = `s.binary = 'nova-compute' AND s.deleted = 0`
	serviceColumns = `COALESCE(s.disabled, 0), COALESCE(s.forced_down, 0), COALESCE(s.last_seen_up, s.created_at)`
)

type serviceRow struct {
	disabled, forcedDown bool
	seen                 sql.NullTime
}

func (c *Cells) service(s serviceRow) Service {
	return Service{Enabled: !s.disabled, Up: !s.forcedDown && time.Since(s.seen.Time).Abs() <= c.options.ServiceDownTime}
}

// InService reports whether a host's compute service is enabled and up now. The cell is given by its UUID.
func (c *Cells) InService(ctx context.Context, cell, host string) (in bool, err error) {
	db, err := c.database(ctx, cell)
	if err != nil {
		return false, err
	}
	var s serviceRow
	err = db.each(ctx, "SELECT "+serviceColumns+" FROM services s WHERE s.host = ? AND "+computeService, row(host),
		row(&s.disabled, &s.forcedDown, &s.seen), func() { in = c.service(s) == Service{Enabled: true, Up: true} })
	return in, err
}

// ReportUp is one heartbeat of the nova-scheduler service of a host.
func (c *Cells) ReportUp(ctx context.Context, host string) error {
	at := now()
	changed, err := c.main.exec(ctx, "UPDATE services SET report_count = report_count + 1, last_seen_up = ?, "+
		"updated_at = ? WHERE host = ? AND `binary` = 'nova-scheduler' AND deleted = 0", at, at, host)
	if err != nil || changed > 0 {
		return err
	}
	// A Nova service refuses to start if all others of its kind are newer, so this one claims version 0.
	_, err = c.main.exec(ctx, "INSERT INTO services (created_at, updated_at, last_seen_up, uuid, host, `binary`, "+
		"topic, report_count, disabled, forced_down, deleted, version) "+
		"VALUES (?, ?, ?, ?, ?, 'nova-scheduler', 'scheduler', 1, 0, 0, 0, 0)", at, at, at, uuid.NewString(), host)
	return err
}
