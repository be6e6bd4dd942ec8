package provisioning

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/pools"
)

type fakePlacement struct {
	providers []string
	err       error
}

func (p fakePlacement) Get(context.Context, string) (placement.Consumer, error) {
	consumer := placement.Consumer{ProjectID: "owner", Resources: map[string]map[string]int64{}}
	for _, provider := range p.providers {
		consumer.Resources[provider] = map[string]int64{hoststate.ClassVCPU: 1}
	}
	return consumer, p.err
}

// cloudWith has a host that is up between two that are down, each with a pool.
func cloudWith(freeGB float64) *hoststate.Cloud {
	cloud := &hoststate.Cloud{}
	for _, name := range []string{"a", "b", "c"} {
		cloud.Hosts = append(cloud.Hosts, hoststate.Host{Name: name, ProviderID: name, Up: name == "b"})
		cloud.Pools = append(cloud.Pools, hoststate.Pool{Name: name + "@lvm#p", Total: hoststate.GB(100), Free: hoststate.GB(freeGB)})
	}
	return cloud
}

func newPlacer(allocations fakePlacement, freeGB float64) Placer {
	s := scheduler.New(scheduler.Options{Chain: &scheduler.Chain{}, Ephemeral: true})
	s.Replace(cloudWith(freeGB))
	return Placer{Scheduler: s, Servers: Allocations{Placement: allocations, Scheduler: s}, Observe: func(scheduler.Outcome) {}}
}

func question() *scheduler.PoolRequest {
	return &scheduler.PoolRequest{
		VolumeID: "v", ProjectID: "owner", Operation: pools.Create, SizeGB: 10, Offered: []string{"a@lvm#p", "b@lvm#p", "c@lvm#p"},
	}
}

func TestTheHintNeedsAServerOfTheProject(t *testing.T) {
	onC := fakePlacement{providers: []string{"c", "shared-disk"}}
	for name, c := range map[string]struct {
		allocations fakePlacement
		project     string
		admin       bool
		host        string
		code        scheduler.Code
	}{
		"own":               {allocations: onC, project: "owner", host: "c"},
		"evacuated":         {allocations: fakePlacement{providers: []string{"a", "b", "c"}}, project: "owner", host: "b"},
		"another's":         {allocations: onC, project: "stranger", code: scheduler.NoValidHost},
		"by an admin":       {allocations: onC, project: "stranger", admin: true, host: "c"},
		"on no host":        {project: "owner", code: scheduler.NoValidHost},
		"Placement is down": {allocations: fakePlacement{err: assert.AnError}, project: "owner", code: scheduler.Unavailable},
	} {
		req := question()
		req.LocalTo, req.ProjectID, req.Admin = id, c.project, c.admin
		decision, err := newPlacer(c.allocations, 100).Place(t.Context(), req)
		require.Equal(t, c.code, scheduler.CodeOf(err), name)
		if err == nil {
			assert.Equal(t, c.host, decision.Placements[0].Host, name)
		}
	}
}

func TestARefusalIsRepeatedOnNewerFigures(t *testing.T) {
	p := newPlacer(fakePlacement{}, 5)
	p.Refresh = func(context.Context) error { return assert.AnError }
	_, err := p.Place(t.Context(), question())
	require.ErrorContains(t, err, "a@lvm#p has room for 5 GB")

	p.Refresh = func(context.Context) error { p.Scheduler.Replace(cloudWith(50)); return nil }
	_, err = p.Place(t.Context(), question())
	require.NoError(t, err)
}
