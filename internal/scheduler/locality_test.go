package scheduler_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
)

func TestAntiAffineServersLandWithTheirNewVolumes(t *testing.T) {
	r := start(t, hosts(4000, 900_000, 4000)+"pools:\n"+pool("a@lvm#p", 100)+pool("b@lvm#p", 20)+pool("c@lvm#p", 100)+volumeCloud, setup{})
	decision, err := r.Schedule(t.Context(), hinted(newVolumes(ask(1000, "x", "y"), "", 40), hoststate.HintGroup, "apart"))
	require.NoError(t, err)
	for i, host := range []string{"a", "c"} {
		placement := decision.Placements[i]
		assert.Equal(t, host, placement.Host)
		assert.True(t, *placement.Local)
		assert.Equal(t, []scheduler.PoolChoice{{Pool: host + "@lvm#p", SizeGB: 40}}, placement.Pools)
	}
}

func TestVolumesMustFitTogetherOnSinglePools(t *testing.T) {
	r := start(t, hosts(4000)+"pools:\n"+pool("a@lvm#p", 70)+pool("a@lvm#q", 50), setup{})
	r.fail(newVolumes(ask(1), hoststate.StrictLocal, 40, 40, 40), scheduler.NoValidHost)
	r.fail(newVolumes(ask(1), hoststate.StrictLocal, 71), scheduler.NoValidHost)
	tooLarge := r.place(newVolumes(ask(1), hoststate.BestEffort, 71))
	assert.False(t, *tooLarge.Local)
	assert.Empty(t, tooLarge.Pools)
	assert.True(t, *r.place(newVolumes(ask(1), hoststate.StrictLocal, 30, 20, 40, 30)).Local)
	assert.Equal(t, []float64{70, 50}, []float64{r.heldGB("a@lvm#p"), r.heldGB("a@lvm#q")})
}

func TestTiersOfAnExistingVolume(t *testing.T) {
	cloud := hosts(1000, 2000, 3000, 4000) + "pools:\n" + pool("c@lvm#p", 100) + pool("d@lvm#p", 5) + `
volumes:
  - {id: big, host: "a@lvm#p", size_gb: 50}
  - {id: small, host: "b@lvm#p", size_gb: 10}
  - {id: shared, host: "ctl@ceph#ceph", size_gb: 10}
`
	type tier struct {
		memoryMB int64
		mode     hoststate.Locality
		volumes  []string
		host     string
		local    bool
	}
	subtests(t, map[string]tier{
		"the holder":             {500, "", []string{"small"}, "b", true},
		"the most gigabytes":     {500, "", []string{"small", "big"}, "a", false},
		"room to follow":         {2500, "", []string{"small"}, "c", false},
		"any host":               {3500, "", []string{"small"}, "d", false},
		"disabled":               {500, hoststate.LocalityDisabled, []string{"small"}, "d", false},
		"shared constrains none": {500, hoststate.StrictLocal, []string{"shared"}, "d", false},
		"shared beside local":    {500, hoststate.StrictLocal, []string{"shared", "big"}, "a", true},
	}, func(t *testing.T, c tier) {
		req := ask(c.memoryMB)
		req.Locality = c.mode
		for _, id := range c.volumes {
			req.Volumes = append(req.Volumes, hoststate.VolumeRequest{ID: id})
		}
		placement := start(t, cloud, setup{}).place(req)
		assert.Equal(t, c.host, placement.Host)
		assert.Equal(t, c.local, *placement.Local)
	})
}

func TestTheHintNeverStrandsAMove(t *testing.T) {
	r := start(t, hosts(1000, 4000)+volumeCloud, setup{config: func(c *config.Config) { c.Locality.Mode = "strict-local" }})
	move := func(ignore ...string) *scheduler.Request {
		return with(hinted(ask(1, "vm"), hoststate.HintVolume, "on-a"), func(q *scheduler.Request) {
			q.Move, q.DryRun, q.IgnoreHosts = true, true, ignore
		})
	}
	assert.Equal(t, "a", r.place(move()).Host)
	assert.Equal(t, "b", r.place(move("a")).Host)
}

func TestWhereTheModeComesFrom(t *testing.T) {
	cloud := hosts(4000) + `volume_types: [{name: near, extra_specs: {"berth:data_locality": strict-local}}]`
	r := start(t, cloud, setup{})
	req := newVolumes(ask(1), "", 1)
	r.place(req)
	req.Volumes[0].TypeName = "near"
	r.fail(req, scheduler.NoValidHost)
	req.Flavor.ExtraSpecs = map[string]string{"berth:data_locality": "best-effort"}
	r.place(req)
	r.fail(hinted(req, hoststate.HintLocality, "strict-local"), scheduler.NoValidHost)
	req.Locality = hoststate.LocalityDisabled
	r.place(req)
}

func TestOnlySharedStorageSchedulesAsIfOff(t *testing.T) {
	r := start(t, hosts(1000, 4000)+"pools:\n"+pool("ctl@ceph#ceph", 100), setup{})
	placement := r.place(newVolumes(ask(1), hoststate.StrictLocal, 40))
	assert.Equal(t, "b", placement.Host)
	assert.Empty(t, placement.Pools)
}

func TestUnmeasuredPoolsRankLastWhateverTheSign(t *testing.T) {
	cloud := hosts(1000, 1000, 1000) + "pools:\n  - {name: 'a@lvm#p', total_capacity_gb: infinite, free_capacity_gb: infinite}\n" +
		pool("b@lvm#p", 50) + pool("c@lvm#p", 100)
	for multiplier, alternates := range map[float64][]string{1: {"b", "a"}, -1: {"c", "a"}} {
		r := start(t, cloud, setup{config: func(c *config.Config) {
			c.FilterScheduler.WeightMultipliers["pool_space_weight_multiplier"] = multiplier
		}})
		assert.Equal(t, alternates, r.place(newVolumes(ask(1), "", 10)).Alternates)
	}
}

// A large cloud is judged a set at a time for pool space and for a volume's trait, and a lone host by itself.
func TestManyHostsPassAsEachWouldAlone(t *testing.T) {
	cloud, pools := "hosts:\n", "pools:\n"
	for i := range 60 {
		cloud += fmt.Sprintf("  - {name: h%d, vcpus: {total: 8}, memory_mb: {total: 8}, disk_gb: {total: 8}, traits: [%s]}\n",
			i, []string{"CUSTOM_OTHER", "CUSTOM_READY", "CUSTOM_READY"}[i%3])
		pools += pool(fmt.Sprintf("h%d@lvm#p", i), 2*i) + pool(fmt.Sprintf("h%d@lvm#q", i), 10*(i%4))
	}
	r := start(t, cloud+pools, setup{})
	req := newVolumes(ask(1), hoststate.StrictLocal, 30, 20)
	req.Verdicts, req.Volumes = true, append(req.Volumes, hoststate.VolumeRequest{
		ID: "v", Existing: &hoststate.Volume{ID: "v", Host: "h30@lvm#p"}, Trait: "CUSTOM_READY", Locality: hoststate.LocalityDisabled,
	})
	all, err := r.Probe(t.Context(), *req)
	require.NoError(t, err)
	outcomes := map[string]bool{}
	for _, verdict := range all.Hosts {
		req.Hosts, outcomes[verdict.RejectedBy] = []string{verdict.Name}, true
		_, err := r.Probe(t.Context(), *req)
		assert.Equal(t, verdict.Passed, err == nil, "%s: %v", verdict.Name, err)
	}
	assert.Equal(t, map[string]bool{"": true, "CapacityFilter": true, scheduler.StageAttach: true}, outcomes)
	assert.True(t, all.VerdictOn("h30").Passed, "the host that holds a volume needs no trait for it")
}
