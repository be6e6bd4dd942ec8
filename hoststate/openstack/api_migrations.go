package openstack

import (
	"cmp"
	"context"
	"strconv"

	"github.com/berth/berth/internal/openstack"
)

// Nova lists migrations newest first. A refresh reads one for each new consumer
// and this many more, up to Nova's default size of a page.
const (
	migrationsMargin = 100
	migrationsPage   = 1000
)

type migration struct {
	// ID is empty in records from before Queens, which hold no allocation.
	ID       string `json:"uuid"`
	Instance string `json:"instance_uuid"`
}

func (m migration) Check() error { return openstack.Need(m.Instance) }

// migrations tells which consumers are migrations. While a server moves, Nova
// holds its room on the source host under the migration's id, but the server is
// still there as far as its group is concerned.
type migrations struct {
	api *openstack.Session
	// instances has every consumer last seen: a migration's server, or else "".
	instances map[string]string
}

func (m *migrations) instanceOf(consumer string) string {
	return cmp.Or(m.instances[consumer], consumer)
}

func (m *migrations) refresh(ctx context.Context, consumers []string) error {
	instances := make(map[string]string, len(consumers))
	unseen := 0
	for _, consumer := range consumers {
		instance, seen := m.instances[consumer]
		instances[consumer] = instance
		if !seen {
			unseen++
		}
	}
	var queries []openstack.Call
	if unseen > 0 {
		queries = append(queries,
			m.api.Nova("os-migrations").With("limit", strconv.Itoa(min(unseen+migrationsMargin, migrationsPage))))
		if m.instances == nil {
			// A resize may have been awaiting its confirmation for any time.
			queries = append(queries, m.api.Nova("os-migrations").With("status", "finished"))
		}
	}
	for _, query := range queries {
		found, err := openstack.Get[openstack.Items[migration]](ctx, query, "migrations")
		if err != nil {
			return err
		}
		for _, move := range found {
			if _, consumes := instances[move.ID]; consumes {
				instances[move.ID] = move.Instance
			}
		}
	}
	m.instances = instances
	return nil
}
