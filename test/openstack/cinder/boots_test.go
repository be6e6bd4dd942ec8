//go:build openstack

package cinder

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestThirtyBootsFromVolumeWithTheCLIAreLocal(t *testing.T) {
	r := newRig(t, patient)
	openstack := r.Member.CLI(t, r.Member.Region)
	const boots = 30
	require.NoError(t, berthtest.Parallel(boots, 3, func(i int) error {
		_, err := openstack("server", "create", "--flavor", r.Flavor, "--image", r.Image, "--network", r.Network,
			"--boot-from-volume", "1", r.Name(fmt.Sprintf("cli-%02d", i)))
		return err
	}))
	servers, hosts := r.AwaitServers(t, "cli-"), map[string]int{}
	require.Len(t, servers, boots)
	for _, server := range servers {
		hosts[r.assertLocal(t, server.ID, 1).Host]++
	}
	assert.Len(t, hosts, len(r.Hosts), "the servers did not spread")
	t.Logf("servers by host: %v", hosts)
}

func TestNewVolumesAreLocalByEveryWayIn(t *testing.T) {
	r := newRig(t, patient)
	everyKind := func(through berthtest.Client) func(*testing.T) {
		return func(t *testing.T) {
			together(t, map[string]func(*testing.T){
				"several volumes": func(t *testing.T) { r.bootsWithSeveralVolumes(t, through) },
				"snapshot":        func(t *testing.T) { r.bootsBesideASnapshot(t, through, r.Hosts...) },
				"multi-create":    func(t *testing.T) { r.multiCreates(t, through) },
			})
			t.Run("one request id", func(t *testing.T) { r.bootsShareARequestID(t, through) })
		}
	}
	t.Run("rpc", everyKind(r.Member.Nova))
	t.Run("anti-affinity", r.avoidsTheGroupsDisks)
	t.Run("boot api on rpc", r.bootAPILeavesVolumesToNova)
	r.useNovaShim(t)
	t.Run("shim", everyKind(r.Member.Nova))
	t.Run("boot api on the shim", r.bootAPILeavesVolumesToNova)
	cloudtest.Control(t, "shim", "off")
	t.Run("boot api", everyKind(r.berth.Nova(r.Member)))
	t.Run("boot api alone", r.bootAPILeavesVolumesToNova)
}

func (r *rig) bootsWithSeveralVolumes(t *testing.T, through berthtest.Client) {
	r.assertLocal(t, strict(r.boot("several", r.root(2), blank(3), blank(3))).Create(t, nova(through)), 3)
}

func (r *rig) bootsBesideASnapshot(t *testing.T, through berthtest.Client, hosts ...cloudtest.Host) {
	for _, host := range hosts {
		boot := r.boot("snapshot", fromSnapshot(r.newSnapshot(t, r.anchors[host])))
		assert.Equal(t, host.Name, r.assertLocal(t, boot.Create(t, nova(through)), 1).Host)
	}
}

// The group puts the servers on three hosts, and their volumes differ in nothing.
func (r *rig) multiCreates(t *testing.T, through berthtest.Client) {
	name := "multi-" + uuid.NewString()[:8]
	r.boot(name, r.root(1), blank(1)).With("min_count", 3).With("max_count", 3).
		Hint("group", r.NewGroup(t, r.Member, "anti-affinity")).Create(t, nova(through))
	servers := r.AwaitServers(t, name)
	require.Len(t, servers, 3)
	for _, server := range servers {
		r.assertLocal(t, server.ID, 2)
	}
}

// The later boot asks for its volume first, and before that a stranger asks for the very same.
func (r *rig) bootsShareARequestID(t *testing.T, through berthtest.Client) {
	const header, sizeGB = "X-OpenStack-Request-Id", 7
	requestID, gate := "req-"+uuid.NewString(), r.newGate(t)
	var ids []string
	for _, host := range r.Hosts[:2] {
		boot := gate.before(strict(r.bootOn(host, "twin", r.root(sizeGB))))
		ids = append(ids, boot.Create(t, nova(through).With(header, requestID)))
		r.awaitHold(t, ids[len(ids)-1], host, sizeGB)
	}

	forged, err := r.tryCreate(r.Stranger.Cinder.With(header, requestID), on(r.Hosts[2]), object{"size": sizeGB, "imageRef": r.Image})
	require.NoError(t, err)
	r.assertOn(t, r.Hosts[2], forged)

	for _, i := range []int{1, 0} {
		require.Equal(t, []cloudtest.Hold{{Pool: r.Hosts[i].Pool, SizeGB: sizeGB}}, r.holds(t, ids[i]))
		gate.open(t, r.Hosts[i])
		assert.Equal(t, r.Hosts[i].Name, r.assertLocal(t, ids[i], 1).Host)
	}
}

// The answer comes while the gate is shut, so it waited for no volume.
func (r *rig) bootAPILeavesVolumesToNova(t *testing.T) {
	const sizeGB = 11
	host, gate := r.Hosts[2], r.newGate(t)
	id := gate.before(strict(r.bootOn(host, "api", r.root(sizeGB)))).Create(t, nova(r.berth.Nova(r.Member)))
	r.awaitHold(t, id, host, sizeGB)
	for _, volume := range r.volumes(t) {
		assert.NotContains(t, volume.Name, r.Name("api-volume-"))
	}
	gate.open(t, host)
	for _, volume := range r.assertLocal(t, id, 1).Volumes {
		assert.Empty(t, r.atRest(t, volume.ID).Name, "Nova gives a volume from an image no name")
	}
}

// The first host has no pool of the type, and Cinder by itself prefers the second host's to the third's.
func (r *rig) avoidsTheGroupsDisks(t *testing.T) {
	r.newVolume(t, r.Hosts[2], 300)
	poolOf := func(boot cloudtest.Boot) string {
		server := r.AwaitActive(t, r.start(t, boot))
		require.Len(t, server.Volumes, 1)
		return r.atRest(t, server.Volumes[0].ID).Pool
	}
	group := r.NewGroup(t, r.Member, "anti-affinity")
	r.assertLocal(t, r.start(t, r.bootOn(r.Hosts[1], "replica", blank(1)).Hint("group", group)), 1)
	away := r.bootOn(r.Hosts[0], "away", ofType(r.notOnFirstType, blank(1)))
	assert.Equal(t, r.Hosts[2].Pool, poolOf(away.Hint("group", group)))
	assert.Equal(t, r.Hosts[1].Pool, poolOf(away), "outside the group")
}
