package novadb

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// The tables that are read.
var (
	apiTables = []string{
		"cell_mappings", "host_mappings", "instance_mappings", "build_requests", "aggregates", "aggregate_hosts",
		"aggregate_metadata", "instance_groups", "instance_group_policy", "instance_group_member",
	}
	cellTables = []string{
		"compute_nodes", "services", "instances", "migrations", "block_device_mapping", "instance_system_metadata",
		"instance_actions", "instance_actions_events",
	}
)

// Finding is the state of one database.
type Finding struct {
	// Database is a name to show, such as "the database of cell cell1".
	Database string
	// Err says why it cannot be used. Otherwise Detail says what it holds.
	Err    error
	Detail string
	// Nodes counts a cell's compute nodes.
	Nodes int
}

// Check tries every table that is read, and the services of Main. It writes nothing.
func (c *Cells) Check(ctx context.Context) []Finding {
	var cells []*Cell
	api := c.api.check(ctx, apiTables...)
	if api.Err == nil {
		cells, api.Err = c.List(ctx)
		api.Detail = fmt.Sprintf("cells: %d", len(cells))
	}
	findings := append([]Finding{api}, make([]Finding, len(cells))...)
	var checks sync.WaitGroup
	for i, cell := range cells {
		checks.Go(func() { findings[i+1] = cell.check(ctx) })
	}
	checks.Wait()
	for _, name := range slices.Sorted(maps.Keys(c.options.ReadOnlyCells)) {
		named := func(c *Cell) bool { return c.Name == name || c.UUID == name }
		if api.Err == nil && !slices.ContainsFunc(cells, named) {
			findings = append(findings, Finding{Database: "the database of cell " + name,
				Err: fmt.Errorf("a read-only address is set for %q, which is no cell with hosts", name)})
		}
	}
	if c.options.Main != "" {
		findings = append(findings, c.main.check(ctx, "services"))
	}
	return findings
}

func (c *Cell) check(ctx context.Context) Finding {
	f := c.db.check(ctx, cellTables...)
	if f.Err == nil {
		f.Err = c.db.each(ctx, `SELECT COUNT(*) FROM compute_nodes WHERE deleted = 0`, nil, row(&f.Nodes), func() {})
		if f.Detail = fmt.Sprintf("compute nodes: %d", f.Nodes); c.Disabled {
			f.Detail += "; the cell is disabled"
		}
	}
	return f
}

func (d *database) check(ctx context.Context, tables ...string) Finding {
	for _, table := range tables {
		if err := d.each(ctx, "SELECT * FROM "+table+" LIMIT 0", nil, nil, nil); err != nil {
			return Finding{Database: d.name, Err: err}
		}
	}
	return Finding{Database: d.name, Detail: "readable"}
}
