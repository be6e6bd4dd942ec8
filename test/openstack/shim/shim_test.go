//go:build openstack

package shim

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// TestShim is one test because each restart of nova-scheduler takes seconds.
func TestShim(t *testing.T) {
	r := newRig(t)
	t.Run("fallback", func(t *testing.T) {
		r.useShim(t, "")
		t.Run("hinted boots", r.hintedBoots)
		t.Run("refusals", r.refusals)
		t.Run("multi-creates", r.multiCreates)
		t.Run("a multi-create that fails half way", r.partialMultiCreate)
		t.Run("with the boot API", r.withTheBootAPI)
		// Not earlier: until Berth sees its host disabled again, the boot API would choose that.
		t.Run("in the second cell", r.secondCell)
		t.Run("moves", r.moves)
		t.Run("evacuation", r.evacuation)
		t.Run("Berth stopped", r.stoppedWithFallback)
	})
	t.Run("refuse", r.stoppedWithRefuse)
	t.Run("shadow", r.shadow)
}

// A large cloud is one with more hosts than Nova asks Placement for.
func TestShimOnALargeCloud(t *testing.T) {
	r := newRig(t)
	r.useShim(t, "[scheduler]\nmax_placement_results = 1")
	for i, host := range r.Hosts {
		hinted := r.bare(t, r.Boot("limited").Beside(r.volumes[i]), r.Member.Nova)
		root := r.NewVolume(t, r.Member, host, object{"imageRef": r.Image})
		attached := r.bare(t, r.Boot("limited").With("imageRef", "").With("block_device_mapping_v2", []object{
			{"source_type": "volume", "destination_type": "volume", "uuid": root, "boot_index": 0},
		}), r.Member.Nova)
		assert.Equal(t, []string{host.Name, host.Name}, []string{r.AwaitActive(t, hinted).Host, r.AwaitActive(t, attached).Host})
	}
	plain := r.AwaitActive(t, r.bare(t, r.Boot("limited"), r.Member.Nova))
	assert.Empty(t, r.decisionsOn(t, plain.ID)[0].Placements[0].Alternates, "a server without volumes keeps Nova's limit")
}

func (r *rig) hintedBoots(t *testing.T) {
	want := make([]string, 30)
	openstack := r.Member.CLI(t, r.Member.Region)
	require.NoError(t, berthtest.Parallel(len(want), 3, func(i int) error {
		at := i * i % 7 % len(r.Hosts) // Uneven, unlike Nova's own spreading.
		want[i] = r.Hosts[at].Name
		_, err := openstack("server", "create", "--flavor", r.Flavor, "--image", r.Image, "--nic", "none",
			"--os-compute-api-version", "2.latest", "--hint", "same_host_volume_id="+r.volumes[at], r.Name(fmt.Sprintf("hinted-%02d", i)))
		return err
	}))
	if assert.Equal(t, want, hostsOf(t, r.AwaitServers(t, "hinted-"))) {
		t.Logf("%d of %[1]d boots landed on their volume's host", len(want))
	}
	r.berth.AwaitNoClaims(t)
}

func (r *rig) refusals(t *testing.T) {
	foreign := r.AwaitServer(t, r.bare(t, r.Boot("foreign").Beside(r.volumes[0]), r.Stranger.Nova))
	assert.Equal(t, "ERROR", foreign.Status)
	assert.Contains(t, foreign.Fault.Message, "does not exist")

	apart := r.AwaitServer(t, r.bare(t, r.Boot("apart").Hint("same_host_volume_id", r.volumes[:2]), r.Member.Nova))
	assert.Equal(t, "ERROR", apart.Status)
	assert.Contains(t, apart.Fault.Message, "VolumeAffinityFilter")
	assert.NotRegexp(t, r.Hosts[0].Name+"|"+r.Hosts[1].Name, apart.Fault.Message)
}

func (r *rig) multiCreates(t *testing.T) {
	n := len(r.Hosts)
	several := func(name string, count int) cloudtest.Boot { return r.Boot(name).With("min_count", count) }
	r.bare(t, several("together-", 3).Beside(r.volumes[1]), r.Member.Nova)
	r.bare(t, several("spread-", n).Hint("group", r.NewGroup(t, r.Member, "anti-affinity")), r.Member.Nova)
	r.bare(t, several("too-many-", n+1).Hint("group", r.NewGroup(t, r.Member, "anti-affinity")), r.Member.Nova)

	assert.Equal(t, slices.Repeat([]string{r.Hosts[1].Name}, 3), hostsOf(t, r.AwaitServers(t, "together-")))
	spread := r.AwaitServers(t, "spread-")
	assert.ElementsMatch(t, r.hostNames(), hostsOf(t, spread))
	for _, server := range spread {
		decided := r.decisionsOn(t, server.ID)
		require.Len(t, decided, 1)
		assert.Equal(t, server.Host, decided[0].Placements[0].Host)
	}
	for _, server := range r.AwaitServers(t, "too-many-") {
		assert.Equal(t, "ERROR", server.Status)
	}
	r.berth.AwaitNoClaims(t)
}

// partialMultiCreate asks for three servers on a host with room for two, so Berth refuses the third.
func (r *rig) partialMultiCreate(t *testing.T) {
	free := r.FreeMemoryMB(t, r.Hosts[0])
	boot := r.Boot("partial-").With("flavorRef", r.NewFlavor(t, "two-fit", free*2/5)).With("min_count", 3)
	r.bare(t, boot.Beside(r.volumes[0]), r.Member.Nova)

	servers := r.AwaitServers(t, "partial-")
	require.Len(t, servers, 3)
	for _, server := range servers {
		assert.Equal(t, "ERROR", server.Status)
		assert.Empty(t, r.Allocations(t, server.ID))
	}
	assert.Equal(t, free, r.FreeMemoryMB(t, r.Hosts[0]))
	r.berth.AwaitNoClaims(t)
}

// secondCell moves the server too, since only then does the shim read the cell's database.
func (r *rig) secondCell(t *testing.T) {
	far := r.EnableSecondCell(t)
	volume := r.NewVolume(t, r.Member, far)
	r.berth.AwaitHost(t, far)
	id := r.bare(t, r.Boot("far").Beside(volume), r.Member.Nova)
	require.Equal(t, far.Name, r.AwaitActive(t, id).Host)
	r.act(t, id, "shelve", nil, "SHELVED_OFFLOADED")
	assert.Equal(t, far.Name, r.act(t, id, "unshelve", nil, "ACTIVE").Host)
	assert.True(t, r.decisionsOn(t, id)[0].Request.Move)
}

// withTheBootAPI expects of each server one decision, which the shim then replays.
func (r *rig) withTheBootAPI(t *testing.T) {
	through := r.berth.Nova(r.Member)
	r.bare(t, r.Boot("both-pinned").Beside(r.volumes[1]), through)
	r.bare(t, r.Boot("both-spread-").With("min_count", len(r.Hosts)).Hint("group", r.NewGroup(t, r.Member, "anti-affinity")), through)
	servers := r.AwaitServers(t, "both-")
	hosts := hostsOf(t, servers)
	assert.Equal(t, r.Hosts[1].Name, hosts[0])
	assert.ElementsMatch(t, r.hostNames(), hosts[1:])
	for _, server := range servers {
		decided := r.decisionsOn(t, server.ID)
		require.Len(t, decided, 2)
		assert.True(t, decided[0].Replayed, "%+v", decided[0])
		assert.Equal(t, server.Host, decided[0].Placements[0].Host)
		assert.Contains(t, decided[1].Servers, server.ID)
	}
	r.berth.AwaitNoClaims(t)
}

// moves calls the second host home, which hintedBoots made the fullest and so Nova's last choice.
func (r *rig) moves(t *testing.T) {
	home, away := r.Hosts[1].Name, r.Hosts[0].Name
	id := r.bare(t, r.Boot("mover").Beside(r.volumes[1]), r.Member.Nova)
	require.Equal(t, home, r.AwaitActive(t, id).Host)
	leave := func() { require.Equal(t, away, r.liveMigrate(t, id, away), "a hint must not stop a move") }
	confirmed := func(action string, arguments any) string {
		r.act(t, id, action, arguments, "VERIFY_RESIZE")
		return r.act(t, id, "confirmResize", nil, "ACTIVE").Host
	}

	leave()
	assert.Equal(t, home, r.liveMigrate(t, id, nil), "live migration")
	assert.Equal(t, id, r.decisionsOn(t, r.lastAction)[0].Placements[0].InstanceID, "Nova's request id finds the decision")
	leave()
	assert.Equal(t, home, confirmed("migrate", nil), "cold migration")
	leave()
	assert.Equal(t, home, confirmed("resize", object{"flavorRef": r.NewFlavor(t, "bigger", 1024)}), "resize")
	leave()

	asked := len(r.decisionsOn(t, id))
	assert.Equal(t, away, r.act(t, id, "rebuild", object{"imageRef": r.NewImage(t)}, "ACTIVE").Host, "rebuild")
	assert.Len(t, r.decisionsOn(t, id), asked, "a rebuild asks nothing")

	r.act(t, id, "shelve", nil, "SHELVED_OFFLOADED")
	assert.Equal(t, home, r.act(t, id, "unshelve", nil, "ACTIVE").Host, "unshelve")

	attached := r.bare(t, r.Boot("attached").Beside(r.volumes[0]).With("block_device_mapping_v2", []object{
		{"source_type": "image", "destination_type": "local", "uuid": r.Image, "boot_index": 0},
		{"source_type": "volume", "destination_type": "volume", "uuid": r.NewVolume(t, r.Member, r.Hosts[1]), "boot_index": -1},
	}), r.Member.Nova)
	require.Equal(t, away, r.AwaitActive(t, attached).Host)
	assert.Equal(t, home, r.liveMigrate(t, attached, nil), "an attached volume draws the server too")
	for _, decided := range r.decisionsOn(t, attached) {
		assert.Len(t, decided.Request.Volumes, 1)
	}
	r.berth.AwaitNoClaims(t)
}

func (r *rig) evacuation(t *testing.T) {
	home := r.Hosts[1].Name
	id := r.bare(t, r.Boot("evacuee").Beside(r.volumes[1]), r.Member.Nova)
	require.Equal(t, home, r.AwaitActive(t, id).Host)

	r.TakeDown(t, home)
	r.act(t, id, "evacuate", object{}, "ACTIVE")
	server := r.AwaitEvacuated(t, id, home)
	decided := r.decisionsOn(t, id)[0]
	assert.True(t, decided.Request.Move)
	assert.Equal(t, server.Host, decided.Placements[0].Host)
	r.berth.AwaitNoClaims(t)
}

func (r *rig) stopBerth(t *testing.T) {
	r.berth.Stop(t)
	t.Cleanup(func() { r.berth.Start(t) })
}

func (r *rig) stoppedWithFallback(t *testing.T) {
	id := r.bare(t, r.Boot("earlier").Beside(r.volumes[0]), r.Member.Nova)
	r.AwaitActive(t, id)
	r.stopBerth(t)

	r.AwaitActive(t, r.bare(t, r.Boot("plain"), r.Member.Nova))
	strict := r.AwaitServer(t, r.bare(t, r.Boot("strict").Beside(r.volumes[0]), r.Member.Nova))
	assert.Equal(t, "ERROR", strict.Status)
	assert.Contains(t, strict.Fault.Message, "Berth gave no decision")
	assert.NotEqual(t, r.Hosts[0].Name, r.liveMigrate(t, id, nil), "a hinted server still moves")
}

func (r *rig) stoppedWithRefuse(t *testing.T) {
	r.useShim(t, "on_failure = refuse")
	r.AwaitActive(t, r.bare(t, r.Boot("answered"), r.Member.Nova))
	r.stopBerth(t)
	server := r.AwaitServer(t, r.bare(t, r.Boot("unanswered"), r.Member.Nova))
	assert.Equal(t, "ERROR", server.Status)
	assert.Contains(t, server.Fault.Message, "Berth gave no decision")
}

// shadow hints twice each at two hosts. Nova spreads, so it cannot follow every hint.
func (r *rig) shadow(t *testing.T) {
	r.useShim(t, "shadow = true")
	differed := 0
	for i := range 4 {
		at := i / 2
		server := r.AwaitActive(t, r.bare(t, r.Boot(fmt.Sprint("shadow-", i)).Beside(r.volumes[at]), r.Member.Nova))
		decided := r.decisionsOn(t, server.ID)[0]
		assert.True(t, decided.Request.DryRun)
		assert.Equal(t, server.Host, decided.Request.Labels["nova_choice"])
		if server.Host != r.Hosts[at].Name {
			differed++
		}
	}
	assert.Positive(t, differed)
	assert.Equal(t, []int{differed, 4 - differed}, []int{r.shadowCount(t, "different"), r.shadowCount(t, "same")})
}
