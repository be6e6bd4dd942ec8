package driver

import (
	"cmp"
	"context"
	"time"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/support/cache"
)

// OpenStack is the [rollout.Cloud] of Nova and Cinder, as the service account.
type OpenStack struct {
	Session *openstack.Session
	Source  *openstacksource.Source
	// View is the scheduler's.
	View func(read func(*hoststate.Snapshot)) error
	// Forget drops a volume that has moved from the scheduler's cache.
	Forget func(volumeID string)
	// Poll is the pause between looks at something that moves.
	Poll time.Duration
	// Projects keeps the names of projects.
	Projects *cache.Cache[string]
}

var (
	_ rollout.ServerMover  = OpenStack{}
	_ rollout.VolumeReader = OpenStack{}
	_ rollout.Stopper      = OpenStack{}
	_ rollout.BulkReader   = OpenStack{}
)

// Redundancy is empty: Cinder does not tell where replicas are.
func (OpenStack) Redundancy(context.Context, []string) (rollout.Redundancy, error) {
	return rollout.Redundancy{}, nil
}

// ReadAll lists the servers, volumes and snapshots of all projects.
func (d OpenStack) ReadAll(ctx context.Context) (rollout.Reader, error) {
	servers, err := d.Servers(ctx, "")
	if err != nil {
		return nil, err
	}
	backends, err := d.backends(ctx)
	if err != nil {
		return nil, err
	}
	volumes, err := d.volumesOf(ctx, "", backends)
	onHost := map[string][]rollout.Volume{}
	for _, v := range volumes {
		onHost[v.On] = append(onHost[v.On], v)
	}
	return newListing(servers, func(host string) []rollout.Volume { return onHost[host] }), err
}

const projectNameTTL = 10 * time.Minute

// projectName is only for people to read, so where Keystone does not tell it, it is the id.
func (d OpenStack) projectName(ctx context.Context, id string) string {
	if id == "" {
		return ""
	}
	name, _ := d.Projects.Get(ctx, id, func(ctx context.Context) (string, time.Duration, error) {
		query := d.Session.Call(openstack.Keystone, "projects", id)
		project, _ := openstack.Get[struct{ Name string }](ctx, query, "project")
		return project.Name, projectNameTTL, nil
	})
	return cmp.Or(name, id)
}
