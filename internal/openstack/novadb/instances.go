package novadb

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
)

// migrationOpen is the condition that a migration m is in progress or awaits confirmation.
const migrationOpen = `m.deleted = 0 AND
	m.status NOT IN ('confirmed', 'reverted', 'error', 'failed', 'completed', 'cancelled', 'done')`

// Instance is what Nova's databases know of a server that its request spec does not.
type Instance struct {
	// Exists says that it has a row that is not deleted, in a cell other than cell0.
	Exists bool
	// Building says that it has a build request. For a moment it both is building and exists.
	Building bool
	// Busy says that it has a task state, or is being built: a compute node clears the
	// task state before it takes the instance in, which under load may be minutes later.
	Busy bool
	// Cell is a UUID. Host and Node are empty until a compute node has taken it in.
	Host, Node, Cell string
	// Migrating says that a migration of it is in progress or awaits confirmation.
	Migrating bool
	// VolumeIDs lists its volumes that exist, and NewVolumes says that Cinder is yet to create others.
	VolumeIDs  []string
	NewVolumes bool
	// ToCreate describes those others, while it has a build request.
	ToCreate []NewVolume
}

// NewVolume is a block device mapping for which Nova will have Cinder create a volume.
type NewVolume struct {
	SizeGB     float64 `json:"volume_size"`
	Type       string  `json:"volume_type"`
	ImageID    string  `json:"image_id"`
	SnapshotID string  `json:"snapshot_id"`
}

func (i *Instance) addVolume(id string) {
	if id == "" {
		i.NewVolumes = true
	} else if !slices.Contains(i.VolumeIDs, id) {
		i.VolumeIDs = append(i.VolumeIDs, id)
	}
}

// Instances looks servers up, and leaves out those that Nova does not know. It fails if the cell of one is down.
func (c *Cells) Instances(ctx context.Context, ids []string) (map[string]Instance, error) {
	mappings, err := c.InstanceMappings(ctx, ids)
	if err != nil {
		return nil, err
	}
	found, byCell := make(map[string]Instance, len(mappings)), map[string][]string{}
	for id, mapping := range mappings {
		if mapping.Building {
			if found[id], err = buildRequest(mapping.devices); err != nil {
				return nil, fmt.Errorf("the build request of %s: %w", id, err)
			}
		}
		if mapping.Cell != "" {
			byCell[mapping.Cell] = append(byCell[mapping.Cell], id)
		}
	}
	for cell, ids := range byCell {
		if err := c.addInstances(ctx, cell, ids, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Mapping is what the API database knows of an instance.
type Mapping struct {
	// Building says that it has a build request.
	Building bool
	// Cell is the UUID of its cell. It is empty if there is none yet, or it is cell0.
	Cell string
	// InCell0 says that it found no host, and was put in cell0.
	InCell0 bool

	devices []byte
}

// InstanceMappings looks instances up, and leaves out those that have neither a build request nor a cell.
func (c *Cells) InstanceMappings(ctx context.Context, ids []string) (map[string]Mapping, error) {
	mappings := make(map[string]Mapping, len(ids))
	var id string
	var cell sql.NullString
	var devices []byte
	// The conductor maps an instance before it deletes the build request, so one statement sees at least one of them.
	err := eachIn(ctx, c.api, `SELECT instance_uuid, NULL, block_device_mappings FROM build_requests
		WHERE instance_uuid IN (?) UNION ALL SELECT m.instance_uuid, c.uuid, NULL FROM instance_mappings m
		JOIN cell_mappings c ON c.id = m.cell_id WHERE m.instance_uuid IN (?)`, ids, row(&id, &cell, &devices), func() {
		mapping := mappings[id]
		switch {
		case !cell.Valid:
			mapping.Building, mapping.devices = true, devices
		case cell.String == cell0:
			mapping.InCell0 = true
		default:
			mapping.Cell = cell.String
		}
		mappings[id] = mapping
	})
	return mappings, err
}

func buildRequest(devices []byte) (Instance, error) {
	instance := Instance{Building: true}
	if len(devices) == 0 {
		return instance, nil
	}
	var list struct {
		Data struct {
			Objects []struct {
				Data struct {
					Destination string `json:"destination_type"`
					VolumeID    string `json:"volume_id"`
					NewVolume
				} `json:"nova_object.data"`
			} `json:"objects"`
		} `json:"nova_object.data"`
	}
	err := json.Unmarshal(devices, &list)
	for _, device := range list.Data.Objects {
		if device.Data.Destination != "volume" {
			continue
		}
		if instance.addVolume(device.Data.VolumeID); device.Data.VolumeID == "" {
			instance.ToCreate = append(instance.ToCreate, device.Data.NewVolume)
		}
	}
	return instance, err
}

func (c *Cells) addInstances(ctx context.Context, cell string, ids []string, to map[string]Instance) error {
	db, err := c.database(ctx, cell)
	if err != nil {
		return err
	}
	var id, host, node, volume string
	var busy, migrating, hasVolume bool
	return eachIn(ctx, db, `SELECT i.uuid, COALESCE(i.host, ''), COALESCE(i.node, ''),
		i.task_state IS NOT NULL OR i.vm_state <=> 'building',
		EXISTS (SELECT 1 FROM migrations m WHERE m.instance_uuid = i.uuid AND `+migrationOpen+`),
		b.id IS NOT NULL, COALESCE(b.volume_id, '') FROM instances i LEFT JOIN block_device_mapping b
		ON b.instance_uuid = i.uuid AND b.deleted = 0 AND b.destination_type = 'volume'
		WHERE i.uuid IN (?) AND i.deleted = 0 ORDER BY b.id`,
		ids, row(&id, &host, &node, &busy, &migrating, &hasVolume, &volume), func() {
			i := to[id]
			i.Exists, i.Cell, i.Host, i.Node, i.Busy, i.Migrating = true, cell, host, node, busy, migrating
			if hasVolume {
				i.addVolume(volume)
			}
			to[id] = i
		})
}
