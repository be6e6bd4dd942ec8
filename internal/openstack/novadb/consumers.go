package novadb

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Consumer is what a cell knows of a holder of an allocation: an instance, or a migration of one.
type Consumer struct {
	// Instance is the consumer's own id, unless it is a migration.
	Instance string
	// These are empty if the consumer is a migration.
	Deleted                        bool
	Host, Node, VMState, TaskState string
	// Migration is the consumer itself, or else the instance's latest. It is zero if there is none.
	Migration Migration
}

// Migration is a row of migrations.
type Migration struct {
	UUID, Type, Status                         string
	SourceHost, SourceNode, DestHost, DestNode string
	// Open says that it is in progress or awaits confirmation.
	Open bool
	// Claimed says that the destination's resource tracker has begun to claim for it.
	Claimed   bool
	UpdatedAt time.Time
}

const migrationColumns = `COALESCE(m.uuid, ''), COALESCE(m.migration_type, ''), COALESCE(m.status, ''),
	COALESCE(m.source_compute, ''), COALESCE(m.source_node, ''), COALESCE(m.dest_compute, ''), COALESCE(m.dest_node, ''),
	COALESCE(` + migrationOpen + `, 0), m.dest_host IS NOT NULL, COALESCE(m.updated_at, m.created_at, UTC_TIMESTAMP())`

func (m *Migration) columns() []any {
	return row(&m.UUID, &m.Type, &m.Status, &m.SourceHost, &m.SourceNode, &m.DestHost, &m.DestNode, &m.Open, &m.Claimed,
		&m.UpdatedAt)
}

// Consumers looks ids up among a cell's instances, deleted ones included, and its migrations.
func (c *Cells) Consumers(ctx context.Context, cell string, ids []string) (map[string]Consumer, error) {
	db, err := c.database(ctx, cell)
	if err != nil {
		return nil, err
	}
	found := make(map[string]Consumer, len(ids))
	var i Consumer
	// One statement, so that an instance and its migration are read at one moment. The last row of each wins.
	if err := eachIn(ctx, db, `SELECT i.uuid, i.deleted <> 0, COALESCE(i.host, ''), COALESCE(i.node, ''),
		COALESCE(i.vm_state, ''), COALESCE(i.task_state, ''), `+migrationColumns+` FROM instances i
		LEFT JOIN migrations m ON m.instance_uuid = i.uuid AND m.deleted = 0 WHERE i.uuid IN (?) ORDER BY m.id`, ids,
		append(row(&i.Instance, &i.Deleted, &i.Host, &i.Node, &i.VMState, &i.TaskState), i.Migration.columns()...),
		func() {
			if i.Migration.Status == "" {
				i.Migration = Migration{}
			}
			found[i.Instance] = i
		}); err != nil {
		return nil, err
	}
	rest := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return found[id].Instance != "" })
	var m Consumer
	return found, eachIn(ctx, db, `SELECT m.instance_uuid, `+migrationColumns+` FROM migrations m
		WHERE m.uuid IN (?) AND m.instance_uuid IS NOT NULL`, rest, append(row(&m.Instance), m.Migration.columns()...),
		func() { found[m.Migration.UUID] = m })
}

// ImageProperties reads, by instance, the copy of its image's properties.
func (c *Cells) ImageProperties(ctx context.Context, cell string, ids []string) (map[string]map[string]string, error) {
	db, err := c.database(ctx, cell)
	if err != nil {
		return nil, err
	}
	found := make(map[string]map[string]string, len(ids))
	var id, key, value string
	return found, eachIn(ctx, db, `SELECT s.instance_uuid, s.key, s.value FROM instance_system_metadata s
		WHERE s.instance_uuid IN (?) AND s.deleted = 0 AND LEFT(s.key, 6) = 'image_' AND s.value IS NOT NULL`,
		ids, row(&id, &key, &value), func() {
			if found[id] == nil {
				found[id] = map[string]string{}
			}
			found[id][strings.TrimPrefix(key, "image_")] = value
		})
}
