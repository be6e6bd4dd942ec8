package locality

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/support/wait"
)

const (
	// overlap is how far each look at changes reaches back into the last. It covers clocks that differ, slow
	// commits, and the moments in which only one of Nova and Cinder has recorded an attach or a detach.
	overlap = 5 * time.Second
	// concurrentReads bounds the servers that are read at once.
	concurrentReads = 8
)

// Cloud is Nova and Cinder, as [openstack.Source] reads them.
type Cloud interface {
	Server(ctx context.Context, id string) (*openstack.Server, error)
	Servers(ctx context.Context, host string) ([]openstack.Server, error)
	ServersChangedSince(ctx context.Context, since time.Time) ([]openstack.Server, error)
	Volumes(ctx context.Context) ([]hoststate.Volume, error)
	VolumesChangedSince(ctx context.Context, since time.Time) ([]hoststate.Volume, error)
}

// OpenStack is the [Source] of a live cloud: Nova's servers and Cinder's volumes.
type OpenStack struct{ Cloud Cloud }

// Workloads lists the volumes second, so one that is missing has been deleted.
func (o OpenStack) Workloads(ctx context.Context) ([]Workload, Feed, error) {
	l := &listing{
		cloud: o.Cloud, readAt: time.Now(),
		servers: map[string]*openstack.Server{}, volumes: map[string]*hoststate.Volume{},
	}
	servers, err := o.Cloud.Servers(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	volumes, err := o.Cloud.Volumes(ctx)
	if err != nil {
		return nil, nil, err
	}
	return l.put(servers, volumes), l, nil
}

// listing is the [Feed] of a live cloud. It has every volume, and the servers that use one.
type listing struct {
	cloud   Cloud
	readAt  time.Time
	servers map[string]*openstack.Server
	volumes map[string]*hoststate.Volume
}

// Changes learns of attaches from Cinder, and of moves from Nova. After an error nothing has changed.
func (l *listing) Changes(ctx context.Context) ([]Workload, error) {
	began, since := time.Now(), l.readAt.Add(-overlap)
	volumes, err := l.cloud.VolumesChangedSince(ctx, since)
	if err != nil {
		return nil, err
	}
	var changed []openstack.Server
	if len(l.servers)+len(volumes) > 0 { // Otherwise no server has a volume to be away from.
		if changed, err = l.cloud.ServersChangedSince(ctx, since); err != nil {
			return nil, err
		}
	}
	servers, outdated := l.usersOf(volumes)
	for _, server := range changed {
		servers[server.ID] = server
		delete(outdated, server.ID)
	}
	reread, err := l.read(ctx, slices.Collect(maps.Keys(outdated)))
	if err != nil {
		return nil, err
	}
	for _, server := range reread {
		servers[server.ID] = server
	}
	l.readAt = began
	return l.put(slices.Collect(maps.Values(servers)), volumes), nil
}

// usersOf returns the listed servers that use some volumes, and the ids of those whose attachments Cinder has otherwise.
func (l *listing) usersOf(volumes []hoststate.Volume) (users map[string]openstack.Server, outdated map[string]bool) {
	users, outdated = map[string]openstack.Server{}, map[string]bool{}
	if len(volumes) == 0 {
		return users, outdated
	}
	byID := map[string]*hoststate.Volume{}
	for i, v := range volumes {
		byID[v.ID] = &volumes[i]
		for _, id := range v.AttachedTo {
			if server := l.servers[id]; server == nil || !slices.Contains(server.VolumeIDs, v.ID) {
				outdated[id] = true
			}
		}
	}
	for id, server := range l.servers {
		for _, volumeID := range server.DataVolumes() {
			if v := byID[volumeID]; v != nil {
				if users[id] = *server; slices.Contains(server.VolumeIDs, v.ID) && !slices.Contains(v.AttachedTo, id) {
					outdated[id] = true
				}
			}
		}
	}
	return users, outdated
}

// read gives a server that Nova does not have no host.
func (l *listing) read(ctx context.Context, ids []string) ([]openstack.Server, error) {
	servers, each := make([]openstack.Server, len(ids)), make([]*openstack.Server, len(ids))
	for i, id := range ids {
		servers[i].ID, each[i] = id, &servers[i]
	}
	return servers, wait.Each(ctx, concurrentReads, each, func(ctx context.Context, server *openstack.Server) error {
		found, err := l.cloud.Server(ctx, server.ID)
		if err == nil {
			*server = *found
		} else if !errors.Is(err, hoststate.ErrNotFound) {
			return err
		}
		return nil
	})
}

// put stores servers and volumes, and returns those servers as workloads.
func (l *listing) put(servers []openstack.Server, volumes []hoststate.Volume) []Workload {
	for _, v := range volumes {
		v.ImageProperties, l.volumes[v.ID] = nil, &v
	}
	workloads := make([]Workload, len(servers))
	for i, server := range servers {
		w := &workloads[i]
		if w.ID = server.ID; server.Status == "DELETED" || len(server.DataVolumes()) == 0 {
			delete(l.servers, server.ID)
			continue
		}
		l.servers[server.ID] = &server
		w.Name, w.ProjectID, w.Host, w.Status = server.Name, server.ProjectID, server.Host, server.Status
		w.Hints, w.ExtraSpecs = server.Hints, server.Flavor.ExtraSpecs
		for _, id := range server.DataVolumes() {
			if server.MayUse(l.volumes[id]) {
				w.use(l.volumes[id])
			}
			if !slices.Contains(server.VolumeIDs, id) {
				w.OnlyHinted = append(w.OnlyHinted, id)
			}
		}
	}
	return workloads
}
