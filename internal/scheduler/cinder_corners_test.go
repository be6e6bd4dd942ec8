package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/pools"
)

func strictly(req *scheduler.Request) *scheduler.Request {
	req.Locality = hoststate.StrictLocal
	return req
}

func TestAStrictBootsVolumeMayBeOnSharedStorageIfItCanBeNowhereElse(t *testing.T) {
	const ceph = "store@ceph#p"
	r := withPlugin(t, setup{})
	r.publish(func(cloud *hoststate.Cloud) {
		cloud.Pools = append(cloud.Pools, hoststate.Pool{
			Name: ceph, Total: hoststate.GB(100), Free: hoststate.GB(100), Capabilities: map[string]any{"kind": "ceph"},
		})
	})
	r.place(strictly(bootWith("one", 10)))
	onCeph := func(req *pools.Request) { req.Offered = []string{ceph} }
	r.noPoolFor(create("v", 10, under("one"), onCeph))
	assert.Equal(t, ceph, r.poolFor(create("v", 10, under("one"), onCeph, func(req *pools.Request) {
		req.ExtraSpecs = map[string]string{"kind": "ceph"}
	})))
	assert.Equal(t, []float64{0, 0, 0}, r.allHeld())
}

func TestVolumesOfOneSizeAreToldApartByType(t *testing.T) {
	r := withPlugin(t, setup{})
	boot := bootWith("one", 10, 10)
	boot.NewVolumes[0].Type, boot.NewVolumes[0].Locality = &hoststate.VolumeType{ID: "near"}, hoststate.StrictLocal
	boot.NewVolumes[1].Type, boot.NewVolumes[1].Locality = &hoststate.VolumeType{ID: "any"}, hoststate.LocalityDisabled
	r.place(boot)
	assert.Equal(t, poolC, r.poolFor(create("v1", 10, under("one"), func(req *pools.Request) { req.TypeID = "any" })))
	assert.Equal(t, poolA, r.poolFor(create("v2", 10, under("one"), func(req *pools.Request) { req.TypeID = "near" })))
	assert.Equal(t, []float64{10, 0, 10}, r.allHeld())
}

func TestASecondAttemptKeepsToItsServerAfterTheBootsClaimIsGone(t *testing.T) {
	r := withPlugin(t, setup{})
	r.place(strictly(bootWith("one", 10)))
	r.poolFor(create("v", 10, under("one")))
	require.NoError(t, r.Release(t.Context(), "one"))
	assert.Equal(t, poolA, r.poolFor(create("v", 10, under("one"), func(req *pools.Request) { req.Tried = []string{poolA} })))
}

func TestAProxyOnAComputeHostDoesNotDrawEveryVolume(t *testing.T) {
	r := withPlugin(t, setup{})
	r.place(with(strictly(bootWith("one", 10)), func(req *scheduler.Request) { req.InstanceIDs = []string{"one", "two"} }))
	fromA := func(req *pools.Request) { req.RemoteAddress = "192.0.2.1" }
	r.poolFor(create("v1", 10, under("one"), fromA))
	assert.Contains(t, r.noPoolFor(create("v2", 10, under("one"), fromA)), "its server is not known")
}

func TestASnapshotNeitherGathersAGroupNorCostsOtherVolumesTheirHost(t *testing.T) {
	fromSnapshot := func(req *scheduler.Request) *scheduler.Request {
		req.NewVolumes = append(req.NewVolumes, hoststate.VolumeRequest{SnapshotID: "p"})
		return req
	}
	r := withPlugin(t, setup{})
	r.publish(func(cloud *hoststate.Cloud) {
		cloud.Groups = []hoststate.Group{{ID: "soft", Policy: hoststate.SoftAntiAffinity}}
	})
	var chosen []string
	for _, id := range []string{"one", "two", "three"} {
		chosen = append(chosen, r.place(hinted(fromSnapshot(bootWith(id)), hoststate.HintGroup, "soft")).Host)
	}
	assert.ElementsMatch(t, []string{"a", "b", "c"}, chosen)

	r = withPlugin(t, setup{})
	r.poolFor(create("filler", 60, only(pools.Create, poolA)))
	boot := fromSnapshot(bootWith("one", 50))
	boot.IgnoreHosts = []string{"c"}
	assert.Equal(t, "b", r.place(boot).Host)
}

func TestABootIsClaimedAnewIfNovaKnowsOfMoreVolumes(t *testing.T) {
	r := withPlugin(t, setup{})
	provisional := r.place(with(bootWith("one"), func(req *scheduler.Request) { req.InstanceIDs = nil })).InstanceID
	r.place(hinted(bootWith("one", 10), scheduler.HintClaim, provisional))
	assert.Equal(t, []string{"one"}, r.claimed())
	assert.Equal(t, poolA, r.poolFor(create("v", 10, under("one"))))
}

func TestANewVolumeDoesNotHideThatAMoveCanNeverFit(t *testing.T) {
	r := withPlugin(t, setup{})
	r.poolFor(create("small", 1))
	_, err := r.PlaceVolumes(t.Context(), []hoststate.Volume{{ID: "v", SizeGB: 500}}, []string{"c"})
	assert.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(err))
}
