package filters

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

func strictly(hinted bool, volumes ...hoststate.Volume) request {
	var req request
	for _, volume := range volumes {
		volume.ID = "v"
		req.Volumes = append(req.Volumes, hoststate.VolumeRequest{
			Existing: &volume, Locality: hoststate.StrictLocal, Hinted: hinted,
		})
	}
	return req
}

func TestVolumeAffinityFilter(t *testing.T) {
	type volume = hoststate.Volume
	cloud := hoststate.Cloud{
		Hosts: named("a", "b", "c.east", "c.west"), Pools: []hoststate.Pool{{Name: "a@rbd#rbd", Protocol: "ceph"}},
	}
	onA, onCeph := volume{Host: "a@lvm#p"}, volume{Host: "a@rbd#rbd"}
	mirrored := volume{Host: "b@lvm#p", Replicas: []string{"a@lvm#p"}}
	for _, early := range []bool{false, true} {
		o := Options{VolumeAffinityEarlyExit: early}
		run(t, VolumeAffinity, cloud, map[string]scenario{
			"no volume": {options: o},
			"best effort": {
				options: o,
				req:     request{Volumes: []hoststate.VolumeRequest{{Existing: &onA, Locality: hoststate.BestEffort}}},
			},
			"new volume": {
				options: o, req: request{Volumes: []hoststate.VolumeRequest{{SizeGB: 1, Locality: hoststate.StrictLocal}}},
			},
			"one volume": {options: o, req: strictly(true, onA), pass: []string{"a"},
				reasons: texts{"b": "does not hold volume v, which is on a@lvm#p"}},
			"replicas":           {options: o, req: strictly(true, mirrored), pass: []string{"a", "b"}},
			"all volumes count":  {options: o, req: strictly(true, mirrored, onA), pass: []string{"a"}},
			"volumes apart":      {options: o, req: strictly(true, onA, volume{Host: "b"}), pass: nobody},
			"shared, not hinted": {options: o, req: strictly(false, onCeph), pass: []string{"a", "b", "c.east", "c.west"}},
		})

		s, req := snapshot(&cloud), strictly(true, onA)
		check, err := prepare(t, VolumeAffinity, o, &req, s)
		require.NoError(t, err)
		leader, canLead := check.(Leader)
		assert.Equal(t, early, canLead && leader.Leads())

		for cause, nowhere := range map[string]volume{
			"volume v is on shared storage, which is local to no host":       onCeph,
			"volume v is not placed on any host yet, or its creation failed": {},
			"the scheduler's credentials may not see the host of volume v":   {HostHidden: true},
			"the host of volume v is ambiguous":                              {Host: "c@lvm#p"},
			"volume v is not stored on a compute host":                       {Host: "store@lvm#p"},
		} {
			req := strictly(true, nowhere)
			_, err := prepare(t, VolumeAffinity, o, &req, s)
			var refusal *Refusal
			require.ErrorAs(t, err, &refusal)
			assert.Equal(t, cause, refusal.Cause)
		}
	}
}
