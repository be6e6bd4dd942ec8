package novadb

import (
	"context"
	"errors"
)

// DiscoverHosts maps the hosts of new compute nodes to their cells, and returns those that this call mapped.
// A cell that fails does not stop the others.
func (c *Cells) DiscoverHosts(ctx context.Context) (added []string, err error) {
	cells, err := c.List(ctx)
	for _, cell := range cells {
		hosts, failure := c.discover(ctx, cell)
		added, err = append(added, hosts...), errors.Join(err, failure)
	}
	return added, err
}

func (c *Cells) discover(ctx context.Context, cell *Cell) (added []string, err error) {
	var hosts []string
	var host string
	if err := cell.db.each(ctx, `SELECT DISTINCT host FROM compute_nodes WHERE deleted = 0 AND COALESCE(mapped, 0) < 1
		AND host IS NOT NULL ORDER BY host`, nil, row(&host), func() { hosts = append(hosts, host) }); err != nil {
		return nil, err
	}
	// As in Nova, a node stays unmarked if its host was mapped before, so most of these may need nothing.
	mapped := map[string]bool{}
	if err := eachIn(ctx, c.api, `SELECT host FROM host_mappings WHERE host IN (?)`, hosts, row(&host),
		func() { mapped[host] = true }); err != nil {
		return nil, err
	}
	for _, host := range hosts {
		if mapped[host] {
			continue
		}
		// The host is unique, so of several replicas only one adds it.
		changed, err := c.apiWrite.exec(ctx, `INSERT INTO host_mappings (created_at, cell_id, host) VALUES (?, ?, ?)`,
			now(), cell.id, host)
		if changed > 0 {
			added = append(added, host)
			_, err = cell.write.exec(ctx, `UPDATE compute_nodes SET mapped = 1, updated_at = ?
				WHERE host = ? AND deleted = 0`, now(), host)
		}
		if err != nil {
			return added, err
		}
	}
	return added, nil
}
