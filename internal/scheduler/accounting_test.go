package scheduler_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

const (
	modelPoolGB = 100
	modelHostMB = 4000
)

// modelBoot is one boot as the cloud knows it.
type modelBoot struct {
	scheduler.Placement
	memoryMB        int64
	created, booted bool
}

// modelCloud has what really exists, and pool reports that lag behind it.
type modelCloud struct {
	*rig
	setup   setup
	boots   map[string]*modelBoot
	reports map[string]hoststate.Pool
	made    int
}

func (m *modelCloud) pick(t *rapid.T, fits func(*modelBoot) bool) *modelBoot {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(m.boots)), func(id string) bool { return !fits(m.boots[id]) })
	if len(ids) == 0 {
		t.Skip("no boot is at that step")
	}
	return m.boots[rapid.SampledFrom(ids).Draw(t, "boot")]
}

func (m *modelCloud) poolGB(name string, counts func(*modelBoot) bool) (sum float64) {
	for _, b := range m.boots {
		for _, choice := range b.Pools {
			if choice.Pool == name && counts(b) {
				sum += choice.SizeGB
			}
		}
	}
	return sum
}

func (m *modelCloud) claim(t *rapid.T) {
	m.made++
	sizes := rapid.SliceOfN(rapid.SampledFrom([]float64{10, 30, 60}), 1, 3).Draw(t, "sizes")
	req := newVolumes(ask(rapid.Int64Range(1, 1500).Draw(t, "memory"), fmt.Sprint("vm", m.made)), hoststate.StrictLocal, sizes...)
	if decision, err := m.Schedule(context.Background(), req); err == nil {
		m.boots[req.InstanceIDs[0]] = &modelBoot{Placement: decision.Placements[0], memoryMB: req.Flavor.MemoryMB}
	} else {
		require.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(err))
	}
}

func (m *modelCloud) release(t *rapid.T) {
	b := m.pick(t, func(b *modelBoot) bool { return !b.created })
	require.NoError(t, m.Release(context.Background(), b.InstanceID))
	delete(m.boots, b.InstanceID)
}

func (m *modelCloud) createVolumes(t *rapid.T) {
	b := m.pick(t, func(b *modelBoot) bool { return !b.created })
	var amendment scheduler.Amendment
	for _, choice := range b.Pools {
		amendment.Volumes = append(amendment.Volumes, scheduler.CreatedVolume{Volume: choice.Volume, At: m.clock.advance(time.Millisecond)})
	}
	require.NoError(t, m.Amend(context.Background(), b.InstanceID, amendment))
	b.created = true
}

func (m *modelCloud) boot(t *rapid.T) {
	m.pick(t, func(b *modelBoot) bool { return b.created && !b.booted }).booted = true
}

func (m *modelCloud) reportPool(t *rapid.T) {
	report := rapid.SampledFrom(m.inv.Cloud.Pools).Draw(t, "pool")
	report.ProvisionedGB = m.poolGB(report.Name, func(b *modelBoot) bool { return b.created })
	report.Free, report.ReportedAt = hoststate.GB(modelPoolGB-report.ProvisionedGB), m.clock.advance(time.Millisecond)
	m.reports[report.Name] = report
}

func (m *modelCloud) refresh(*rapid.T) {
	m.publish(func(cloud *hoststate.Cloud) {
		for i := range cloud.Pools {
			if report, has := m.reports[cloud.Pools[i].Name]; has {
				cloud.Pools[i] = report
			}
		}
		for id, b := range m.boots {
			if b.booted {
				running(int(b.Host[0]-'a'), id, b.memoryMB)(cloud)
			}
		}
	})
}

func (m *modelCloud) restart(t *rapid.T) {
	m.stop()
	m.rig = startOn(t, m.inv, m.setup)
	m.refresh(t)
}

func (m *modelCloud) check(t *rapid.T) {
	usedMB := map[string]int64{}
	for _, b := range m.boots {
		usedMB[b.Host] += b.memoryMB
	}
	require.NoError(t, m.View(func(s *hoststate.Snapshot) {
		for _, pool := range s.Pools() {
			promised := m.poolGB(pool.Name, func(*modelBoot) bool { return true })
			require.LessOrEqual(t, promised, float64(modelPoolGB))
			require.Equal(t, promised, pool.ProvisionedGB+pool.HeldGB, pool.Name)
		}
		for h := range s.Hosts() {
			require.LessOrEqual(t, usedMB[h.Name], int64(modelHostMB))
			require.Equal(t, usedMB[h.Name], h.MemoryMB.Used, h.Name)
		}
	}))
}

func TestNothingIsOverbookedOrCountedTwice(t *testing.T) {
	cloud := hosts(modelHostMB, modelHostMB) + "pools:\n" + pool("a@lvm#p", modelPoolGB) + pool("a@lvm#q", modelPoolGB) +
		pool("b@lvm#p", modelPoolGB)
	rapid.Check(t, func(t *rapid.T) {
		m := &modelCloud{boots: map[string]*modelBoot{}, reports: map[string]hoststate.Pool{}}
		m.setup = setup{live: true, store: store.NewMemory(), clock: &clock{},
			options: func(o *scheduler.Options) { o.ClaimTTL = time.Hour }}
		m.rig = start(t, cloud, m.setup)
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "claim": m.claim, "claim again": m.claim, "release": m.release, "create volumes": m.createVolumes,
			"boot": m.boot, "report pool": m.reportPool, "refresh": m.refresh, "restart": m.restart,
		})
	})
}
