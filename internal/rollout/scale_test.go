package rollout_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/store"
)

// meteredStore adds up what is written to it.
type meteredStore struct {
	store.Tables
	bytes *atomic.Int64
}

func (s meteredStore) Commit(
	ctx context.Context, table string, base store.Revision, changes []store.Change,
) (store.Revision, error) {
	for _, change := range changes {
		s.bytes.Add(int64(len(change.Key) + len(change.Value)))
	}
	return s.Tables.Commit(ctx, table, base, changes)
}

// meteredContext counts the calls of Err. The scheduler makes one for each host that it must judge singly.
type meteredContext struct {
	context.Context
	calls int
}

func (c *meteredContext) Err() error { c.calls++; return c.Context.Err() }

// fleetInUse has, on each host, two claimed servers with a volume, one that the file lists, and a copy of a
// replicated volume. Each pair of hosts is a quorum group. It returns a request to maintain them all.
func fleetInUse(t *testing.T, size int, stored *atomic.Int64) (*rig, rollout.Spec) {
	var names []string
	for i := range size {
		names = append(names, fmt.Sprintf("h%05d", i))
	}
	var entries []string
	var servers, volumes, groups strings.Builder
	for i, host := range names {
		entries = append(entries, fmt.Sprintf("%s, instances: [%[1]s-listed]", host))
		fmt.Fprintf(&servers, "  - {id: %s-listed, vcpus: 1, memory_mb: 1024}\n", host)
		volumes.WriteString(volume(host+"-a", 1, host) + volume(host+"-b", 1, host))
		if i%2 == 1 {
			volumes.WriteString(volume(host+"-copied", 1, names[i-1], host))
			fmt.Fprintf(&groups, "  - {name: %s, hosts: [%[1]s, %s], metadata: {'berth:quorum': %[1]s}}\n", names[i-1], host)
		}
	}
	r := newRig(t, hosts(65536, entries...)+"servers:\n"+servers.String()+"volumes:\n"+volumes.String()+
		"aggregates:\n"+groups.String())
	r.tables, r.journal = meteredStore{r.tables, stored}, meteredStore{r.journal, stored}
	r.hook = hookFunc(func(ctx context.Context, _ hookCall) error { return pause(ctx, time.Second) })
	r.boot()
	for _, host := range names {
		r.place(host+"-a", host, nil, host+"-a")
		r.place(host+"-b", host, nil, host+"-b")
	}
	spec := maintain(2, names...)
	spec.SoleCopy, spec.Approved = rollout.AcceptOutage, true
	return r, spec
}

// costForEachHost plans and then runs a rollout of a whole fleet.
func costForEachHost(t *testing.T, size int) (cost map[string]float64) {
	synctest.Test(t, func(t *testing.T) {
		var stored atomic.Int64
		r, spec := fleetInUse(t, size, &stored)
		planning := &meteredContext{Context: t.Context()}
		plan, err := r.Plan(planning, spec)
		require.NoError(t, err)
		require.Empty(t, plan.Problems)

		var before, after runtime.MemStats
		stored.Store(0)
		runtime.ReadMemStats(&before)
		status, err := r.Start(t.Context(), spec)
		require.NoError(t, err)
		wait(time.Duration(size) * time.Second) // Asking for the status would cost more in the larger fleet.
		runtime.ReadMemStats(&after)

		status = r.status(status.ID)
		require.Equal(t, rollout.Succeeded, status.State)
		require.Len(t, status.Hosts[0].Moves, 5, "three servers leave, and two come back")
		cost = map[string]float64{
			"allocations":         float64(after.Mallocs-before.Mallocs) / float64(size),
			"bytes allocated":     float64(after.TotalAlloc-before.TotalAlloc) / float64(size),
			"bytes stored":        float64(stored.Load()) / float64(size),
			"hosts judged singly": float64(planning.calls) / float64(size),
		}
	})
	return cost
}

// allocationsInOneGroup runs a rollout of hosts that are all in one quorum group, so that a slot is always free.
// It counts for each poll while a member is down, and then for each host.
func allocationsInOneGroup(t *testing.T, size int) (eachPoll, eachHost float64) {
	during := func(seconds int) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		wait(time.Duration(seconds) * time.Second)
		runtime.ReadMemStats(&after)
		return float64(after.Mallocs - before.Mallocs)
	}
	synctest.Test(t, func(t *testing.T) {
		var names []string
		for i := range size {
			names = append(names, fmt.Sprintf("h%05d", i))
		}
		r := newRig(t, hosts(1024, append(slices.Clone(names), "z, up: false")...))
		r.hook = hookFunc(func(ctx context.Context, _ hookCall) error { return pause(ctx, time.Second) })
		spec := maintain(2, names...)
		spec.Quorum = map[string][]string{"ceph": append(slices.Clone(names), "z")}
		id := r.boot().begin(spec)
		eachPoll = during(20) / 20
		require.Equal(t, "z, of the quorum group ceph, is down; 0 of 2 slots in use", r.status(id).Hosts[size-1].Event)

		r.setHost("z", "")
		eachHost = during(2*size) / float64(size)
		require.Equal(t, rollout.Succeeded, r.status(id).State)
	})
	return eachPoll, eachHost
}

func TestHostsThatAQuorumHoldsBackCostNoAllocations(t *testing.T) {
	smallPoll, smallHost := allocationsInOneGroup(t, 30)
	largePoll, largeHost := allocationsInOneGroup(t, 300)
	assert.Less(t, largePoll, 1.5*smallPoll, "for each poll")
	assert.Less(t, largeHost, 1.1*smallHost, "for each host")
}

func TestTheCostForEachHostDoesNotGrowWithTheFleet(t *testing.T) {
	small, large := costForEachHost(t, 60), costForEachHost(t, 600)
	for name := range small {
		t.Logf("%s for each host: %.0f at 60 hosts, %.0f at 600", name, small[name], large[name])
		assert.Less(t, large[name], 1.1*small[name], name) // The claims' B-trees get one level deeper.
	}
}
