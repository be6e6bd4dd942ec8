package locality

import (
	"context"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/openstack"
)

// OpenStack is the [Source] of a live cloud: Nova's servers and Cinder's volumes.
type OpenStack struct {
	Cloud interface {
		Servers(ctx context.Context, host string) ([]openstack.Server, error)
		Volumes(ctx context.Context) ([]hoststate.Volume, error)
	}
}

// Workloads lists the volumes second, so one that is missing has been deleted.
func (o OpenStack) Workloads(ctx context.Context) ([]Workload, error) {
	servers, err := o.Cloud.Servers(ctx, "")
	if err != nil {
		return nil, err
	}
	volumes, err := o.Cloud.Volumes(ctx)
	if err != nil {
		return nil, err
	}
	byID := make(map[string]*hoststate.Volume, len(volumes))
	for i := range volumes {
		byID[volumes[i].ID] = &volumes[i]
	}
	workloads := make([]Workload, len(servers))
	for i, server := range servers {
		workloads[i] = Workload{ID: server.ID, Name: server.Name, ProjectID: server.ProjectID, Host: server.Host}
		for _, id := range server.DataVolumes() {
			if server.MayUse(byID[id]) {
				workloads[i].use(byID[id])
			}
		}
	}
	return workloads, nil
}
