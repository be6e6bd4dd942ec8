package driver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/support/texts"
)

// groupsMicroversion is the first in which a volume names its group.
const groupsMicroversion = "3.13"

const errHidden = rollout.Refusal("Cinder does not show Berth's account where volumes are; it needs the admin role")

// volume has what bears on a migration.
type volume struct {
	ID               string  `json:"id"`
	Name             string  `json:"name"`
	ProjectID        string  `json:"os-vol-tenant-attr:tenant_id"`
	SizeGB           float64 `json:"size"`
	Type             string  `json:"volume_type"`
	Zone             string  `json:"availability_zone"`
	Pool             string  `json:"os-vol-host-attr:host"`
	Status           string  `json:"status"`
	Migration        string  `json:"migration_status"`
	Replication      string  `json:"replication_status"`
	Group            string  `json:"group_id"`
	ConsistencyGroup string  `json:"consistencygroup_id"`
	Multiattach      bool    `json:"multiattach"`
	Encrypted        bool    `json:"encrypted"`
	Attachments      []struct {
		Server string `json:"server_id"`
		Host   string `json:"host_name"`
	} `json:"attachments"`
}

func (v volume) Check() error   { return openstack.Need(v.ID) }
func (v volume) Marker() string { return v.ID }

func (v *volume) migrating() bool {
	return !slices.Contains([]string{"", "success", "error", "none", "deleted", "deleting"}, v.Migration)
}

// model applies the conditions of Cinder's migrate_volume.
func (v *volume) model(hasSnapshot bool) rollout.Volume {
	m := rollout.Volume{Name: v.Name, Volume: hoststate.Volume{
		ID: v.ID, ProjectID: v.ProjectID, SizeGB: v.SizeGB, Type: v.Type, Zone: v.Zone, Host: v.Pool,
		Multiattach: v.Multiattach,
	}}
	m.Migrating, m.MigrationFailed = v.migrating(), v.Migration == "error"
	for _, a := range v.Attachments {
		if m.AttachedTo = append(m.AttachedTo, cmp.Or(a.Server, a.Host, "an unnamed machine")); a.Server == "" {
			m.Stuck = "it is attached to a machine that Nova does not manage"
		}
	}
	m.AttachedTo = texts.Set(m.AttachedTo)
	switch group := cmp.Or(v.Group, v.ConsistencyGroup); {
	case hasSnapshot:
		m.Stuck = "it has a snapshot"
	case group != "":
		m.Stuck = "it is in the volume group " + group
	case !slices.Contains([]string{"", "disabled", "not-capable"}, v.Replication):
		m.Stuck = "it is replicated (" + v.Replication + ")"
	case v.migrating():
		m.Busy = "Cinder is migrating it"
	case v.Status == "available" || v.Status == "in-use":
	case strings.HasPrefix(v.Status, "error") ||
		slices.Contains([]string{"reserved", "awaiting-transfer", "maintenance"}, v.Status):
		m.Stuck = "its status is " + v.Status
	default:
		m.Busy = "it is " + v.Status
	}
	return m
}

type snapshot struct {
	ID       string `json:"id"`
	VolumeID string `json:"volume_id"`
}

func (s snapshot) Check() error   { return openstack.Need(s.ID) }
func (s snapshot) Marker() string { return s.ID }

// Volume costs two calls, however many volumes its host has.
func (d OpenStack) Volume(ctx context.Context, id string) (rollout.Volume, error) {
	v, err := d.volume(ctx, id)
	if err != nil {
		return rollout.Volume{}, err
	}
	query := d.Session.Cinder("snapshots").With("all_tenants", "True").With("volume_id", id).With("limit", "1")
	snapshots, err := openstack.Get[[]snapshot](ctx, query, "snapshots")
	m := v.model(len(snapshots) > 0)
	if m.Project = d.projectName(ctx, v.ProjectID); v.Encrypted {
		m.Stuck = cmp.Or(m.Stuck, "it is encrypted, and Nova swaps no LUKS volume")
	}
	return m, err
}

// Volumes lists those of all projects on the host's own backends.
func (d OpenStack) Volumes(ctx context.Context, host string) (volumes []rollout.Volume, _ error) {
	backends, err := d.backends(ctx)
	if err != nil {
		return nil, err
	}
	for _, backend := range on(backends, host) {
		found, err := d.volumesOf(ctx, backend.ID, []rollout.Service{backend})
		if err != nil {
			return nil, err
		}
		volumes = append(volumes, found...)
	}
	return volumes, nil
}

// volumesOf lists the volumes of some backends. It asks Cinder for those of one, or for "" all.
func (d OpenStack) volumesOf(
	ctx context.Context, only string, backends []rollout.Service,
) (volumes []rollout.Volume, _ error) {
	query := func(path ...string) openstack.Call {
		all := d.Session.Cinder(path...).With("all_tenants", "True").At(groupsMicroversion)
		if only != "" {
			return all.With("host", only)
		}
		return all
	}
	found, err := openstack.List[volume](ctx, query("volumes", "detail"), "volumes")
	if len(found) == 0 {
		return nil, openstack.IgnoreNoService(err)
	}
	if err != nil {
		return nil, err
	}
	snapshots, err := openstack.List[snapshot](ctx, query("snapshots"), "snapshots")
	hasSnapshot, hostOf := map[string]bool{}, map[string]string{}
	for _, s := range snapshots {
		hasSnapshot[s.VolumeID] = true
	}
	for _, backend := range backends {
		hostOf[backend.ID] = backend.Host
	}
	for i := range found {
		v := &found[i]
		if v.Pool == "" && (v.Status == "available" || v.Status == "in-use") {
			return nil, errHidden
		}
		backend, _, _ := strings.Cut(v.Pool, "#")
		// A migration's target is Cinder's own copy, which is gone when that ends.
		if hostOf[backend] != "" && !strings.HasPrefix(v.Migration, "target:") {
			m := v.model(hasSnapshot[v.ID])
			m.On, m.Project = hostOf[backend], d.projectName(ctx, v.ProjectID)
			volumes = append(volumes, m)
		}
	}
	slices.SortFunc(volumes, func(a, b rollout.Volume) int { return cmp.Compare(a.ID, b.ID) })
	return volumes, err
}
