package scheduler_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/pools"
	"github.com/berth/berth/internal/store"
)

const poolA, poolB, poolC = "a@lvm#p", "b@lvm#p", "c@lvm#p"

// threePools has the most memory on a, so that a boot goes there first.
var threePools = hosts(9000, 8000, 7000) + "pools:\n" + pool(poolA, 100) + pool(poolB, 100) + pool(poolC, 100) +
	"server_groups:\n  - {id: apart, policy: anti-affinity, members: [old]}\n"

type fakeCinder struct{ absent bool }

func (c fakeCinder) AsksBerth() bool { return !c.absent }

func (fakeCinder) SnapshotOrigin(_ context.Context, id string) (*hoststate.Volume, error) {
	if id == "broken" {
		return nil, assert.AnError
	}
	return &hoststate.Volume{ProjectID: id, Host: poolC, SizeGB: 30}, nil
}

func withPlugin(t cleaner, s setup) *rig {
	more := s.options
	s.live, s.options = true, func(o *scheduler.Options) {
		if o.Cinder = (fakeCinder{}); more != nil {
			more(o)
		}
	}
	r := start(t, threePools, s)
	for i := range r.inv.Cloud.Hosts {
		r.inv.Cloud.Hosts[i].HostIP = fmt.Sprint("192.0.2.", i+1)
	}
	r.publish(nil)
	return r
}

// bootWith asks for one server with new volumes, under a request id of its own.
func bootWith(id string, sizes ...float64) *scheduler.Request {
	req := ask(2000, id)
	req.ProjectID, req.GlobalRequestID, req.CinderPlaces = "p", "req-"+id, true
	for _, size := range sizes {
		req.NewVolumes = append(req.NewVolumes, hoststate.VolumeRequest{SizeGB: size, ImageID: "image"})
	}
	return req
}

// create is Cinder's question, which ranks the pools from c to a.
func create(id string, size float64, changes ...func(*pools.Request)) *pools.Request {
	req := &pools.Request{
		VolumeID: id, ProjectID: "p", Operation: pools.Create, SizeGB: size, SourceID: "image", Offered: []string{poolC, poolB, poolA},
	}
	for _, change := range changes {
		change(req)
	}
	return req
}

func under(server string) func(*pools.Request) {
	return func(req *pools.Request) { req.GlobalRequestID = "req-" + server }
}

func only(operation pools.Operation, pool string) func(*pools.Request) {
	return func(req *pools.Request) { req.Operation, req.Backend, req.Offered = operation, pool, []string{pool} }
}

func (r *rig) poolFor(req *pools.Request) string {
	decision, err := r.PlaceVolume(context.Background(), req, scheduler.ServerAt{})
	require.NoError(r.t, err)
	return decision.Placements[0].Pools[0].Pool
}

func (r *rig) noPoolFor(req *pools.Request) string {
	_, err := r.PlaceVolume(context.Background(), req, scheduler.ServerAt{})
	require.Equal(r.t, scheduler.NoValidHost, scheduler.CodeOf(err))
	return err.Error()
}

func (r *rig) allHeld() []float64 {
	return []float64{r.heldGB(poolA), r.heldGB(poolB), r.heldGB(poolC)}
}

func TestAVolumeGetsCindersFirstPoolThatHasRoom(t *testing.T) {
	r := withPlugin(t, setup{})
	for i, want := range []string{poolC, poolB, poolA} {
		assert.Equal(t, want, r.poolFor(create(fmt.Sprint("v", i), 60+float64(i))))
	}
	assert.Equal(t, "no pool takes 50 GB for volume v3: c@lvm#p has room for 40 GB beside the 60 GB that are held for other volumes; "+
		"b@lvm#p has room for 39 GB beside the 61 GB that are held for other volumes; "+
		"a@lvm#p has room for 38 GB beside the 62 GB that are held for other volumes", r.noPoolFor(create("v3", 50)))
	assert.Equal(t, "no pool takes 5 GB for volume v3: b@lvm#p has room for 39 GB beside the 61 GB that are held for other volumes, "+
		"but Cinder's own filters did not offer it",
		r.noPoolFor(create("v3", 5, func(req *pools.Request) { req.Offered, req.Backend = nil, "b@lvm" })))
	assert.Equal(t, "new@lvm#p", r.poolFor(create("v3", 50, func(req *pools.Request) { req.Offered = []string{poolA, "new@lvm#p"} })))
}

func TestAVolumeInShadowModeHoldsNothing(t *testing.T) {
	r := withPlugin(t, setup{})
	assert.Equal(t, poolC, r.poolFor(create("v", 60, func(req *pools.Request) { req.Shadow = true })))
	assert.Equal(t, []float64{0, 0, 0}, r.allHeld())
	assert.Empty(t, r.claimed())
}

func TestEachOperationOnAVolumeCountsOnce(t *testing.T) {
	r := withPlugin(t, setup{})
	r.poolFor(create("v", 10))
	assert.Equal(t, poolB, r.poolFor(create("v", 10, func(req *pools.Request) { req.Tried = []string{poolC} })))
	assert.Equal(t, []float64{0, 10, 0}, r.allHeld(), "a second attempt replaces the first")
	r.poolFor(create("v", 5, only(pools.Extend, poolB)))
	assert.Equal(t, []float64{0, 15, 0}, r.allHeld())
	require.NoError(t, r.HoldVolume(t.Context(), hoststate.Volume{ID: "v", SizeGB: 15}, poolA))
	r.poolFor(create("v", 15, only(pools.Migrate, poolA)))
	assert.Equal(t, []float64{15, 15, 0}, r.allHeld(), "a rollout has held the same room")
	r.noPoolFor(create("v", 90, only(pools.Extend, poolA)))
	assert.Equal(t, []float64{15, 15, 0}, r.allHeld())
}

func TestAVolumeInUseIsRetypedOnItsHostIfItCanBe(t *testing.T) {
	r := withPlugin(t, setup{})
	retype := func(req *pools.Request) { req.Operation, req.AttachedFrom = pools.Retype, "a@slow#p" }
	assert.Equal(t, poolA, r.poolFor(create("v1", 60, retype)))
	assert.Equal(t, poolC, r.poolFor(create("v2", 60, retype)))
}

func TestABootsVolumesTakeOverItsRoom(t *testing.T) {
	shared, time := store.NewMemory(), &clock{}
	before := withPlugin(t, setup{store: shared, clock: time})
	assert.Equal(t, "a", before.place(bootWith("one", 50, 50)).Host)
	assert.Equal(t, "b", before.place(bootWith("two", 50)).Host)
	before.stop()

	r := withPlugin(t, setup{store: shared, clock: time})
	r.noPoolFor(create("other", 1, only(pools.Create, poolA)))
	assert.Equal(t, poolB, r.poolFor(create("v3", 50, under("two"))))
	for _, id := range []string{"v1", "v2", "v2"} {
		assert.Equal(t, poolA, r.poolFor(create(id, 50, under("one"))))
		assert.Equal(t, []float64{100, 50, 0}, r.allHeld())
	}
}

func TestOnlyItsOwnProjectsVolumeFindsABoot(t *testing.T) {
	r := withPlugin(t, setup{})
	r.place(bootWith("one", 10))
	for name, change := range map[string]func(*pools.Request){
		"project": func(req *pools.Request) { req.ProjectID = "stranger" },
		"size":    func(req *pools.Request) { req.SizeGB = 11 },
		"source":  func(req *pools.Request) { req.SourceID = "" },
		"request": under("two"),
	} {
		assert.Equal(t, poolC, r.poolFor(create(name, 10, under("one"), change)), name)
	}
	assert.Equal(t, poolA, r.poolFor(create("look-alike", 10, under("one"))))
	assert.Equal(t, poolA, r.poolFor(create("real", 10, under("one"))))
	assert.Equal(t, 20.0, r.heldGB(poolA))
}

func TestServersThatShareARequestIDAreToldApart(t *testing.T) {
	boot := func(t *testing.T, mode hoststate.Locality) *rig {
		r := withPlugin(t, setup{})
		r.place(with(bootWith("one", 10), func(req *scheduler.Request) {
			req.InstanceIDs, req.Locality = []string{"one", "two", "three"}, mode
		}))
		return r
	}
	t.Run("by address or name", func(t *testing.T) {
		r := boot(t, hoststate.StrictLocal)
		assert.Equal(t, poolB, r.poolFor(create("v2", 10, under("one"), func(req *pools.Request) { req.RemoteAddress = "192.0.2.2" })))
		assert.Equal(t, poolC, r.poolFor(create("v3", 10, under("one"), func(req *pools.Request) { req.Name = "three-blank-vol" })))
		assert.Equal(t, poolA, r.poolFor(create("v1", 10, under("one"))), "it is the last")
		assert.Equal(t, []float64{10, 10, 10}, r.allHeld())
	})
	t.Run("best-effort guesses", func(t *testing.T) {
		decision, err := boot(t, hoststate.BestEffort).PlaceVolume(t.Context(), create("v", 10, under("one")), scheduler.ServerAt{})
		require.NoError(t, err)
		assert.Contains(t, decision.Warnings[0], "may not be server one's")
	})
	t.Run("strict-local does not", func(t *testing.T) {
		r := boot(t, hoststate.StrictLocal)
		assert.Contains(t, r.noPoolFor(create("v", 10, under("one"))), "its server is not known")
		assert.Equal(t, []float64{10, 10, 10}, r.allHeld())
	})
}

func TestAVolumeFollowsAServerThatNovaPutElsewhere(t *testing.T) {
	r := withPlugin(t, setup{})
	r.place(bootWith("one", 10))
	id, err := r.ServerOf(create("v", 10, under("one")))
	require.NoError(t, err)
	_, err = r.PlaceVolume(t.Context(), create("v", 10, under("one")), scheduler.ServerAt{ID: id, Host: "b"})
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 10, 0}, r.allHeld())
}

func TestAPoolThatCinderLeavesOutEndsOnlyAStrictBoot(t *testing.T) {
	r := withPlugin(t, setup{})
	r.place(with(bootWith("one", 10), func(req *scheduler.Request) { req.Locality = hoststate.StrictLocal }))
	r.place(bootWith("two", 10))
	onlyC := func(req *pools.Request) { req.Offered = []string{poolC} }
	assert.Contains(t, r.noPoolFor(create("v1", 10, under("one"), onlyC)),
		"on the host of server one takes 10 GB for volume v1: a@lvm#p has")
	assert.Equal(t, poolC, r.poolFor(create("v2", 10, under("two"), onlyC)))
	assert.Equal(t, []float64{10, 0, 10}, r.allHeld())
}

func TestWithoutThePluginABootHoldsNoRoomForNovasVolumes(t *testing.T) {
	r := withPlugin(t, setup{options: func(o *scheduler.Options) { o.Cinder = fakeCinder{absent: true} }})
	assert.Empty(t, r.place(bootWith("one", 10)).Pools)
	r.fail(hinted(bootWith("two", 10), hoststate.HintLocality, "strict-local"), scheduler.BadRequest)
}

func TestASnapshotDrawsItsServer(t *testing.T) {
	r := withPlugin(t, setup{})
	from := func(server, snapshot string) *scheduler.Request {
		return with(bootWith(server), func(req *scheduler.Request) {
			req.NewVolumes = []hoststate.VolumeRequest{{SnapshotID: snapshot}}
		})
	}
	assert.Equal(t, "c", r.place(from("one", "p")).Host)
	assert.Equal(t, "a", r.place(from("two", "stranger")).Host)
	assert.Equal(t, []float64{0, 0, 30}, r.allHeld())
	r.fail(from("three", "broken"), scheduler.Unavailable)
}

func TestAGroupsVolumesKeepApart(t *testing.T) {
	r := withPlugin(t, setup{options: func(o *scheduler.Options) {
		o.DataHosts = func(id string) []string { return map[string][]string{"old": {"a"}}[id] }
	}})
	member := func(id string) *scheduler.Request { return hinted(bootWith(id, 10), hoststate.HintGroup, "apart") }
	assert.Equal(t, "b", r.place(member("one")).Host, "a has the volume of a member that runs elsewhere")
	notB := func(req *pools.Request) { req.Offered = []string{poolA, poolC} }
	assert.Equal(t, poolC, r.poolFor(create("v", 10, under("one"), notB)))
	assert.Equal(t, "a", r.place(member("two")).Host, "no host is free of the group's volumes")
}

func TestAVolumesRoomIsHeldUntilItsPoolCountsIt(t *testing.T) {
	r := withPlugin(t, setup{})
	report := func() {
		r.publish(func(cloud *hoststate.Cloud) { cloud.Pools[2].ReportedAt = r.clock.now() })
		r.claimed()
	}
	r.poolFor(create("v", 10))
	for range 3 {
		r.clock.advance(claimTTL * 2 / 3)
		report()
		listed := r.Unconfirmed()
		require.Len(t, listed, 1)
		require.True(t, listed[0].ExpiresSoon)
		require.NoError(t, r.Renew(t.Context(), listed[0]))
	}

	stale := r.Unconfirmed()[0]
	r.clock.advance(time.Second)
	r.poolFor(create("v", 5, only(pools.Extend, poolC)))
	require.NoError(t, r.Confirm(t.Context(), stale, time.Time{}))
	assert.Equal(t, 15.0, r.heldGB(poolC), "what was seen before the extension says nothing of it")

	require.NoError(t, r.Confirm(t.Context(), r.Unconfirmed()[0], r.clock.now(), poolC))
	assert.Empty(t, r.Unconfirmed())
	report()
	assert.Equal(t, 15.0, r.heldGB(poolC), "the report may have been measured before")
	r.clock.advance(5 * time.Second)
	report()
	assert.Zero(t, r.heldGB(poolC))
	assert.Empty(t, r.claimed())
}

func TestRoomThatIsNotUsedIsFreed(t *testing.T) {
	subtests(t, map[string]func(*rig){
		"the cloud says so": func(r *rig) {
			for _, u := range r.Unconfirmed() {
				require.NoError(t, r.Confirm(t.Context(), u, r.clock.now(), poolB))
			}
		},
		"nobody tells": func(r *rig) { r.clock.advance(claimTTL) },
	}, func(t *testing.T, end func(*rig)) {
		r := withPlugin(t, setup{})
		r.place(bootWith("one", 10))
		r.poolFor(create("v", 20))
		r.publish(running(0, "one", 2000))
		require.Equal(t, []float64{10, 0, 20}, r.allHeld())
		end(r)
		r.publish(running(0, "one", 2000))
		assert.Empty(t, r.claimed())
		assert.Equal(t, []float64{0, 0, 0}, r.allHeld())
	})
}

// Two replicas take boots and volumes at once. Each boot's volume must find its room, whatever came between.
func TestBootsAndVolumesNeverOverbookAPool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shared, time := store.NewMemory(), &clock{}
		replicas := []*rig{withPlugin(t, setup{store: shared, clock: time}), withPlugin(t, setup{store: shared, clock: time})}
		var mu sync.Mutex
		var running sync.WaitGroup
		var failures []error
		used := make([]float64, 3)
		for i, size := range rapid.SliceOfN(rapid.IntRange(1, 70), 1, 12).Draw(t, "sizes") {
			id, isBoot := fmt.Sprint("s", i), rapid.Bool().Draw(t, "boot")
			running.Go(func() {
				boot := with(bootWith(id, float64(size)), func(req *scheduler.Request) { req.Locality = hoststate.StrictLocal })
				if isBoot {
					if _, err := replicas[i%2].Schedule(context.Background(), boot); err != nil {
						return
					}
				}
				decision, err := replicas[(i+1)%2].PlaceVolume(context.Background(), create("v"+id, float64(size), under(id)),
					scheduler.ServerAt{})
				mu.Lock()
				defer mu.Unlock()
				if err == nil {
					used[slices.Index([]string{poolA, poolB, poolC}, decision.Placements[0].Pools[0].Pool)] += float64(size)
				} else if isBoot {
					failures = append(failures, err)
				}
			})
		}
		running.Wait()
		require.NoError(t, cmp.Or(failures...))
		require.LessOrEqual(t, slices.Max(used), 100.0)
		replicas[0].claimed()
		require.Equal(t, used, replicas[0].allHeld())
	})
}
