package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/openstack/placement"
)

type calls = map[string]int

var oneCPU = map[string]int64{"VCPU": 1}

func TestWhatARefreshOfFiveThousandHostsCosts(t *testing.T) {
	const hosts, used = 5000, 300
	m := newDBRig(t, hosts)
	m.dbReader.options.RefreshInterval = time.Hour
	for n := range used {
		m.boot(n, 10_000+n, 1)
	}
	assert.Equal(t, calls{"resource_providers": 2, "allocation_candidates": 1, "inventories": hosts, "allocations": used},
		m.refresh(false), "the first load")
	m.dbReader.options.RefreshInterval = time.Second

	assert.Equal(t, calls{"allocations": maxRoundRobinReads}, m.refresh(false), "a quiet one")
	assert.Equal(t, maxRoundRobinReads, m.db.rowsRead)

	for n := range hosts {
		m.source.MarkChanged(fmt.Sprint("h", n))
	}
	assert.Equal(t, calls{"allocations": maxRoundRobinReads}, m.refresh(false), "all nodes report")

	for n := 1000; n < 1100; n++ {
		m.cloud.providers[id(n)].allocate(id(10_000+n), oneCPU)
		m.pending = append(m.pending, hoststate.Pending{InstanceID: id(10_000 + n), Hosts: []string{fmt.Sprint("h", n)}})
	}
	assert.Equal(t, calls{"allocations": 100 + maxRoundRobinReads}, m.refresh(false), "a hundred claims")
	assert.Equal(t, m.held(1099), m.Host("h1099").Instances)
	assert.Equal(t, 1, m.replaced)

	m.pending = nil
	assert.LessOrEqual(t, m.refresh(false)["allocations"], maxInconsistentReads+maxRoundRobinReads)
	clear(m.cloud.providers[id(1050)].allocations)
	urgent := m.refresh(true)
	assert.Empty(t, m.Host("h1050").Instances)
	assert.Equal(t, calls{"resource_providers": 2, "allocations": 100 + maxRoundRobinReads}, urgent)
}

func TestAnUrgentRefreshSeesWhatWasFreedOnAnyFullHost(t *testing.T) {
	m := newDBRig(t, 100)
	for n := range 100 {
		m.boot(n, 1000+n, 32)
	}
	m.refresh(false)
	for n := range 20 {
		clear(m.cloud.providers[id(n)].allocations)
	}
	assert.LessOrEqual(t, m.refresh(true)["allocations"], 20+maxRoundRobinReads)
	for n := range 100 {
		assert.ElementsMatch(t, m.held(n), m.Host(fmt.Sprint("h", n)).Instances)
	}
}

// Whatever leaves a mark in Nova shows in the next refresh, and the rest once providers are listed and swept.
func TestWhatIsReadFromTheDatabasesEqualsPlacement(t *testing.T) {
	const hosts = 3 * maxRoundRobinReads
	m, next := newDBRig(t, hosts), 100
	m.refresh(false)
	rapid.Check(t, func(r *rapid.T) {
		unmarked := false
		for range rapid.IntRange(0, 8).Draw(r, "changes") {
			n := rapid.IntRange(0, hosts-1).Draw(r, "host")
			p, held := m.cloud.providers[id(n)], m.held(n)
			switch change := rapid.IntRange(0, 8).Draw(r, "change"); {
			case change < 4 && len(held) > 0:
				switch delete(p.allocations, held[0]); change {
				case 0:
					m.db.nodes[id(n)].UsageChecksum++
				case 1:
					m.db.deleted[id(n)] = append(m.db.deleted[id(n)], held[0])
				case 2:
					m.source.MarkChanged(fmt.Sprint("h", n))
				default:
					unmarked = true
				}
			case change == 4:
				p.inventories["VCPU"] = inventory{8, 0, float64(rapid.IntRange(1, 4).Draw(r, "ratio")), 8, 1, 1}
				p.generation++
				unmarked = true
			default:
				next++
				m.boot(n, next, 1)
			}
		}
		if m.refresh(false); unmarked {
			m.dbReader.listing.took = 0
			for range hosts / maxRoundRobinReads {
				m.refresh(false)
			}
		}
		for n := range hosts {
			h, p := m.Host(fmt.Sprint("h", n)), m.cloud.providers[id(n)]
			require.ElementsMatch(r, m.held(n), h.Instances)
			require.Equal(r, p.used("VCPU"), h.Providers[0].Inventories["VCPU"].Used)
			require.Equal(r, p.inventories["VCPU"].capacity(), h.VCPUs.Capacity())
		}
	})
}

func TestProvidersAreTheTreeAndThenTheSharers(t *testing.T) {
	m := newDBRig(t, 2)
	m.cloud.addProvider(11, 1, inventories{"VGPU": {4, 0, 2, 99, 2, 2}}).allocate(id(100), map[string]int64{"VGPU": 2})
	sharer := m.cloud.addProvider(10, 10, inventories{"DISK_GB": {500, 0, 1, 500, 1, 1}})
	sharer.traits, sharer.aggregates, m.cloud.providers[id(1)].aggregates = []string{placement.TraitSharing}, []string{"a"}, []string{"a"}
	m.refresh(false)
	sharer.allocate(id(101), map[string]int64{"DISK_GB": 7})
	require.NoError(t, m.source.RefreshHosts(t.Context(), "h1"))

	got := m.Host("h1").Providers
	require.Len(t, got, 3)
	assert.Equal(t, id(1), got[0].ID)
	assert.Equal(t, hoststate.Provider{ID: id(11), ParentID: id(1), Traits: []string{}, Inventories: map[string]hoststate.Inventory{
		"VGPU": {Resource: hoststate.Resource{Total: 4, Used: 2, AllocationRatio: 2, MaxUnit: 99}, MinUnit: 2, StepSize: 2},
	}}, got[1])
	assert.True(t, got[2].Shared)
	assert.EqualValues(t, 7, got[2].Inventories["DISK_GB"].Used)
	assert.Len(t, m.Host("h0").Providers, 1)
	assert.Equal(t, got, run(t, m.cloud).refresh(t).Hosts[1].Providers, "through Nova's API")
}

func TestRefreshHostsOvertakesARefreshAndKeepsPools(t *testing.T) {
	m := newDBRig(t, 2)
	m.refresh(false)
	m.boot(0, 100, 1)
	var overtaken bool
	m.db.before = func(_ context.Context, query, _ string) error {
		if query == "nodes" && !overtaken {
			overtaken = true
			m.boot(0, 101, 1)
			m.cloud.providers[id(0)].traits = []string{"CUSTOM_NEW"}
			m.cloud.providers[id(0)].generation++
			require.NoError(t, m.source.RefreshHosts(t.Context(), "h0", "unknown"))
			assert.Len(t, m.Host("h0").Instances, 2)
		}
		return nil
	}
	m.refresh(false)
	require.True(t, overtaken)
	assert.Equal(t, m.held(0), m.Host("h0").Instances)
	assert.True(t, m.Host("h0").HasTrait("CUSTOM_NEW"))
	assert.Len(t, m.Host("h0").Pools, 1)
	assert.Equal(t, 1, m.replaced)

	m.boot(1, 102, 1)
	m.db.groups = &novadb.Table[[]novadb.Group]{Rows: []novadb.Group{{ID: "g", Members: []string{id(102)}}}}
	require.NoError(t, m.source.RefreshHosts(t.Context(), "h1"))
	assert.Len(t, m.last.Groups, 1, "a member is never published before its group")
}

func TestALostCellKeepsItsInstancesAndIsLoggedOnce(t *testing.T) {
	for _, failing := range []string{"poll", "nodes", "silence"} {
		t.Run(failing, func(t *testing.T) {
			m, back := newDBRig(t, 2), make(chan struct{})
			m.boot(1, 100, 1)
			m.refresh(false)
			m.dbReader.cells["odd"].took = -cellTimeout/2 + 10*time.Millisecond
			var lost atomic.Bool
			lost.Store(true)
			m.db.before = func(_ context.Context, query, cell string) error {
				if cell == "odd" && failing == "silence" {
					<-back
				} else if cell == "odd" && query == failing && lost.Load() {
					return errors.New("refused")
				}
				return nil
			}
			for n := range 3 {
				m.boot(0, 200+n, 1)
				m.refresh(false)
				assert.Equal(t, m.held(0), m.Host("h0").Instances)
				assert.Equal(t, []bool{true, false}, []bool{m.Host("h0").Up, m.Host("h1").Up})
				assert.Equal(t, m.held(1), m.Host("h1").Instances)
			}
			assert.Equal(t, 1, strings.Count(m.log.String(), "cannot read a cell"))
			lost.Store(false)
			close(back)
			m.dbReader.polls.Wait()
			m.dbReader.cells["odd"].answered = true
			m.refresh(false)
			assert.True(t, m.Host("h1").Up)
		})
	}
}

func TestAFailedRefreshFromTheDatabasesLosesNoChange(t *testing.T) {
	m := newDBRig(t, 1)
	m.refresh(false)
	m.cloud.providers[id(0)].allocate(id(100), oneCPU)
	m.source.MarkChanged("h0")
	m.cloud.on("/placement/", faults["down"])
	require.ErrorContains(t, m.dbReader.refresh(t.Context(), false), "placement answered 503")
	assert.Empty(t, m.Host("h0").Instances)
	m.cloud.on("/placement/", nil)
	m.refresh(false)
	assert.Equal(t, m.held(0), m.Host("h0").Instances)
}

func TestALongFirstLoadIsFreshOnArrival(t *testing.T) {
	m := newDBRig(t, 1)
	m.dbReader.options.RefreshInterval = 1
	var loaded time.Time
	m.db.before = func(_ context.Context, query, _ string) error {
		if query == "nodes" && loaded.IsZero() {
			m.cloud.providers[id(0)].allocate(id(100), oneCPU)
			loaded = time.Now()
		}
		return nil
	}
	m.refresh(false)
	assert.False(t, m.last.ObservedAt.Before(loaded))
	assert.Equal(t, m.held(0), m.Host("h0").Instances)
}

func TestCallersOfRefreshShareAReadThatBeginsAfterThem(t *testing.T) {
	cloud, sink := newFakeCloud(1), &stepper{}
	reading, proceed := make(chan struct{}), make(chan struct{})
	var reads atomic.Int32
	cloud.on("/compute/v2.1/os-aggregates", func(w http.ResponseWriter, r *http.Request) {
		if reads.Add(1) == 1 {
			close(reading)
			<-proceed
		}
		answer(http.StatusOK, fmt.Sprintf(`{"aggregates": [{"uuid": "%d", "name": "a"}]}`, reads.Load()))(w, r)
	})
	source := cloud.source(t, Options{RefreshInterval: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { assert.NoError(t, source.Run(ctx, sink)) })
	<-reading

	impatient, giveUp := context.WithCancel(ctx)
	giveUp()
	require.ErrorIs(t, source.Refresh(impatient), context.Canceled)
	shared := source.requested.Load()
	require.ErrorIs(t, source.Refresh(impatient), context.Canceled)
	require.Same(t, shared, source.requested.Load())
	close(proceed)
	<-shared.done
	assert.Equal(t, "2", sink.cloud.Aggregates[0].ID)
	require.NoError(t, source.Refresh(ctx))
	assert.Equal(t, "3", sink.cloud.Aggregates[0].ID)

	cloud.on("/placement/", faults["down"])
	assert.ErrorContains(t, source.Refresh(ctx), "503")
}
