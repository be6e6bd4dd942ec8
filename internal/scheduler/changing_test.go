package scheduler_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
	"github.com/berth/berth/internal/scheduler"
)

// changingCloud has enough hosts to be judged a set at a time, and pools that a few volumes fill.
type changingCloud struct {
	*rig
	t     *rapid.T
	names []string
	// ignored has the same hosts as ignoredSet.
	ignored    map[string]bool
	ignoredSet scheduler.HostSet
}

func drawChangingCloud(t *rapid.T) *changingCloud {
	c := &changingCloud{t: t, ignored: map[string]bool{}}
	text, pools := "hosts:\n", "pools:\n"
	for i := range 36 {
		name := fmt.Sprintf("h%02d", i)
		text += fmt.Sprintf("  - {name: %s, vcpus: {total: 8}, memory_mb: {total: 8000}, disk_gb: {total: 8}}\n", name)
		pools += pool(name+"@lvm#p", 20+i%4*10)
		c.names = append(c.names, name)
	}
	c.rig = start(t, text+pools, setup{})
	return c
}

// host is one of a few, so that events meet.
func (c *changingCloud) host() string { return rapid.SampledFrom(c.names[:6]).Draw(c.t, "host") }

func (c *changingCloud) gigabytes() float64 { return float64(rapid.IntRange(1, 5).Draw(c.t, "GB") * 9) }

func (c *changingCloud) request() *scheduler.Request {
	return newVolumes(ask(1), hoststate.StrictLocal, c.gigabytes())
}

// change may be refused, which is no fault.
func (c *changingCloud) change(id string) {
	ctx, name := context.Background(), c.host()
	update := hoststate.HostUpdate{Host: c.inv.Cloud.Hosts[slices.Index(c.names, name)]}
	switch rapid.IntRange(0, 9).Draw(c.t, "event") {
	case 0, 1:
		req := c.request()
		req.InstanceIDs, req.Hosts = []string{id}, []string{name}
		_, _ = c.Schedule(ctx, req)
	case 2:
		if ids := c.claimed(); len(ids) > 0 {
			_ = c.Release(ctx, rapid.SampledFrom(ids).Draw(c.t, "claim"))
		}
	case 3: // Its claims are made and taken back.
		_, _ = c.Probe(ctx, *several(3, c.request()))
	case 4:
		_ = c.HoldVolume(ctx, hoststate.Volume{ID: id, SizeGB: c.gigabytes()}, name+"@lvm#p")
	case 5:
		size := hoststate.GB(c.gigabytes())
		update.Pools = []hoststate.Pool{{Name: name + "@lvm#p", Total: size, Free: size}}
		c.Update(hoststate.Change{Hosts: []hoststate.HostUpdate{update}})
	case 6:
		update.KeepPools = rapid.Bool().Draw(c.t, "keep pools")
		c.Update(hoststate.Change{Hosts: []hoststate.HostUpdate{update}})
	case 7:
		c.Update(hoststate.Change{Removed: []string{name}})
	case 8:
		zone := rapid.SampledFrom([]string{"east", "nova", "west, nova"}).Draw(c.t, "zone")
		c.publish(func(cloud *hoststate.Cloud) {
			cloud.Hosts = slices.DeleteFunc(cloud.Hosts, func(h hoststate.Host) bool { return h.Name == name })
			cloud.Aggregates = []hoststate.Aggregate{
				{Name: "a", Hosts: c.names[2:30], Metadata: map[string]string{"availability_zone": zone}},
			}
		})
	default:
		if c.ignored[name] = !c.ignored[name]; c.ignored[name] {
			c.ignoredSet.Add(name)
		} else {
			c.ignoredSet.Remove(name)
		}
	}
}

func (c *changingCloud) question() *scheduler.Request {
	req := c.request()
	req.AvailabilityZone = rapid.SampledFrom([]string{"", "", "nova", "east"}).Draw(c.t, "zone")
	req.IgnoreSets, req.Verdicts = []*scheduler.HostSet{&c.ignoredSet}, true
	return req
}

// oneByOne lists the hosts that should pass, and uses nothing that a snapshot remembers.
func (c *changingCloud) oneByOne(s *hoststate.Snapshot, req *scheduler.Request) (names []string) {
	inZone := func(h *hoststate.Host) bool {
		return slices.Contains(h.Metadata["availability_zone"], req.AvailabilityZone)
	}
	anyZone := req.AvailabilityZone == "" ||
		req.AvailabilityZone == s.DefaultZone() && !slices.ContainsFunc(slices.Collect(s.Hosts()), inZone)
	needs := []*packing.Need{packing.NewNeed(s, &req.Request, &req.Volumes[0], 0)}
	for h := range s.Hosts() {
		if h.Up && !c.ignored[h.Name] && (anyZone || inZone(h)) && packing.Fits(h, needs) {
			names = append(names, h.Name)
		}
	}
	return names
}

// check has two dry runs decide side by side.
func (c *changingCloud) check(in *scheduler.Scheduler) {
	requests := []*scheduler.Request{c.question(), c.question()}
	passed, errs := make([][]string, len(requests)), make([]error, len(requests))
	var readers sync.WaitGroup
	for i, req := range requests {
		readers.Go(func() {
			var plan *scheduler.Decision
			if plan, errs[i] = in.Probe(context.Background(), *req); errs[i] != nil {
				return
			}
			for _, verdict := range plan.Hosts {
				if verdict.Passed {
					passed[i] = append(passed[i], verdict.Name)
				}
			}
		})
	}
	readers.Wait()
	for i, req := range requests {
		var want []string
		require.NoError(c.t, in.View(func(s *hoststate.Snapshot) { want = c.oneByOne(s, req) }))
		require.ElementsMatch(c.t, want, passed[i], "%v", errs[i])
	}
}

func (c *changingCloud) checkTrial(trial *scheduler.Trial) {
	ctx, req := context.Background(), c.question()
	job, err := trial.Prepare(ctx, req)
	require.NoError(c.t, err)
	var passing hoststate.Set
	require.NoError(c.t, trial.Passing(ctx, job, &passing))
	var passed []string
	for index := range passing.All() {
		passed = append(passed, trial.Snapshot().At(index).Name)
	}
	require.ElementsMatch(c.t, c.oneByOne(trial.Snapshot(), req), passed)
}

func TestWhatASnapshotRemembersFollowsEveryChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawChangingCloud(t)
		for i := range 15 {
			c.check(c.Scheduler)
			c.change(fmt.Sprint("vm", i))
		}
		box, err := c.Sandbox()
		require.NoError(t, err)
		for range 3 {
			c.check(box.Scheduler)
			box.MoveVolume(c.gigabytes(), c.host()+"@lvm#p", c.host()+"@lvm#p")
		}
		trial, err := box.Trial()
		require.NoError(t, err)
		for range 10 {
			c.checkTrial(trial)
			switch rapid.IntRange(0, 3).Draw(t, "trial") {
			case 0:
				trial.HoldPool(c.host()+"@lvm#p", c.gigabytes(), 0)
			case 1:
				trial.HoldPool(c.host()+"@lvm#p", -c.gigabytes(), 0)
			case 2:
				trial.Fail(c.host())
			default:
				trial.Undo(rapid.IntRange(0, trial.Savepoint()).Draw(t, "savepoint"))
			}
		}
		c.check(c.Scheduler)
	})
}
