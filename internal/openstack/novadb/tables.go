package novadb

import (
	"context"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// Table is the contents of some tables of the API database. The methods that return one take the
// last, or nil. If a checksum shows no change, they return that same pointer and read no rows.
type Table[T any] struct {
	Rows     T
	checksum string
}

// readTable takes the checksum first, so that it is never newer than the rows. Each part is "table: columns".
func readTable[T any](ctx context.Context, d *database, last *Table[T], read func() (T, error), parts ...string) (
	*Table[T], error,
) {
	var sums []string
	for _, part := range parts {
		table, columns, _ := strings.Cut(part, ":")
		sums = append(sums, "(SELECT COALESCE(SUM(CRC32(CONCAT_WS('|',"+columns+"))), 0) FROM "+table+")")
	}
	next := &Table[T]{}
	err := d.each(ctx, "SELECT CONCAT_WS('|',"+strings.Join(sums, ",")+")", nil, row(&next.checksum), func() {})
	if err != nil || last != nil && last.checksum == next.checksum {
		return last, err
	}
	if next.Rows, err = read(); err != nil {
		return last, err
	}
	return next, nil
}

// HostMappings reads the UUID of each host's cell.
func (c *Cells) HostMappings(ctx context.Context, last *Table[map[string]string]) (*Table[map[string]string], error) {
	return readTable(ctx, c.api, last, func() (map[string]string, error) {
		cells := map[string]string{}
		var host, cell string
		return cells, c.api.each(ctx, `SELECT h.host, c.uuid FROM host_mappings h
			JOIN cell_mappings c ON c.id = h.cell_id`, nil, row(&host, &cell), func() { cells[host] = cell })
	}, "host_mappings: cell_id, host")
}

// Aggregate is a host aggregate.
type Aggregate struct {
	ID, Name string
	Hosts    []string
	Metadata map[string]string
}

// Aggregates reads all host aggregates.
func (c *Cells) Aggregates(ctx context.Context, last *Table[[]Aggregate]) (*Table[[]Aggregate], error) {
	return readTable(ctx, c.api, last, func() (all []Aggregate, err error) {
		var id, kind int
		var first, second string
		err = c.api.each(ctx, `SELECT id, 0, COALESCE(uuid, ''), COALESCE(name, '') FROM aggregates
			UNION ALL SELECT aggregate_id, 1, host, '' FROM aggregate_hosts WHERE host IS NOT NULL
			UNION ALL SELECT m.aggregate_id, 2, m.key, m.value FROM aggregate_metadata m ORDER BY 1, 2, 3`,
			nil, row(&id, &kind, &first, &second), func() {
				switch at := len(all) - 1; {
				case kind == 0:
					all = append(all, Aggregate{ID: first, Name: second, Metadata: map[string]string{}})
				case at < 0:
				case kind == 1:
					all[at].Hosts = append(all[at].Hosts, first)
				default:
					all[at].Metadata[first] = second
				}
			})
		return all, err
	}, "aggregates: id, uuid, name", "aggregate_hosts: aggregate_id, host",
		"aggregate_metadata: aggregate_id, `key`, value")
}

// Group is a server group. Its members include deleted servers until they are archived.
type Group struct {
	ID, ProjectID, Policy string
	Members               []string
	MaxServersPerHost     int
}

// Groups reads all server groups.
func (c *Cells) Groups(ctx context.Context, last *Table[[]Group]) (*Table[[]Group], error) {
	return readTable(ctx, c.api, last, func() ([]Group, error) { return c.groups(ctx, "") },
		"instance_groups: id, uuid", "instance_group_policy: id, policy, rules", "instance_group_member: id, group_id")
}

// Group reads one server group, and returns nil if there is none.
func (c *Cells) Group(ctx context.Context, id string) (*Group, error) {
	found, err := c.groups(ctx, "WHERE g.uuid = ?", id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

func (c *Cells) groups(ctx context.Context, where string, args ...any) (all []Group, err error) {
	var g Group
	var rules, member string
	err = c.api.each(ctx, `SELECT g.uuid, COALESCE(g.project_id, ''), COALESCE(p.policy, ''), COALESCE(p.rules, ''),
		COALESCE(m.instance_uuid, '') FROM instance_groups g LEFT JOIN instance_group_policy p ON p.group_id = g.id
		LEFT JOIN instance_group_member m ON m.group_id = g.id `+where+` ORDER BY g.id, m.id`,
		args, row(&g.ID, &g.ProjectID, &g.Policy, &rules, &member), func() {
			if len(all) == 0 || all[len(all)-1].ID != g.ID {
				g.MaxServersPerHost = maxServersPerHost(rules)
				all = append(all, g)
			}
			if last := &all[len(all)-1]; member != "" {
				last.Members = append(last.Members, member)
			}
		})
	return all, err
}

// maxServersPerHost is 0 if there is no such rule. Nova keeps it as a number or as a string.
func maxServersPerHost(rules string) int {
	var read map[string]any
	_ = json.Unmarshal([]byte(rules), &read)
	switch limit := read["max_server_per_host"].(type) {
	case float64:
		return int(limit)
	case string:
		number, _ := strconv.Atoi(limit)
		return number
	}
	return 0
}
