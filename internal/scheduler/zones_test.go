package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
)

// The roomiest host is a. The pool on d is not in d's zone.
var zonedCloud = hosts(8000, 4000, 2000, 1000) + `
aggregates:
  - {name: first, hosts: [a], metadata: {availability_zone: Hall A}}
  - {name: second, hosts: [b, d], metadata: {availability_zone: Hall B}}
pools:
  - {name: "ctl@rbd-a#p", total_capacity_gb: 99, free_capacity_gb: 99, availability_zone: Hall A}
  - {name: "ctl@rbd-b#p", total_capacity_gb: 99, free_capacity_gb: 99, availability_zone: Hall B}
  - {name: "ctl@rbd-c#p", total_capacity_gb: 99, free_capacity_gb: 99, availability_zone: nova}
  - {name: "ctl@rbd-x#p", total_capacity_gb: 99, free_capacity_gb: 99, availability_zone: storage}
  - {name: "d@lvm#p", total_capacity_gb: 99, free_capacity_gb: 99, availability_zone: Hall A}
volume_types:
  - {name: second, extra_specs: {"RESKEY:availability_zones": "Hall C, Hall B"}}
volumes:
  - {id: in-a, host: "ctl@rbd-a#p"}
  - {id: in-b, host: "ctl@rbd-b#p"}
  - {id: in-b-too, host: "ctl@rbd-b#p"}
  - {id: in-default, host: "ctl@rbd-c#p"}
  - {id: in-storage, host: "ctl@rbd-x#p"}
  - {id: retyped, host: "ctl@rbd-a#p", availability_zone: Hall B}
  - {id: on-d, host: "d@lvm#p"}
  - {id: unknown, host: "ctl@rbd-unlisted#p"}
`

func attaching(zone string, ids ...string) *scheduler.Request {
	req := ask(1)
	req.AvailabilityZone, req.DryRun = zone, true
	for _, id := range ids {
		req.Volumes = append(req.Volumes, hoststate.VolumeRequest{ID: id})
	}
	return req
}

func noCrossZoneAttach(cfg *config.Config) { cfg.Cinder.CrossAZAttach = false }

func TestWithoutCrossZoneAttachAServerGoesToItsVolumesZone(t *testing.T) {
	r := start(t, zonedCloud, setup{config: noCrossZoneAttach})
	moving := func(req *scheduler.Request) { req.Move, req.InstanceIDs = true, []string{"web"} }
	creating := func(v hoststate.VolumeRequest) *scheduler.Request {
		return with(attaching(""), func(req *scheduler.Request) { req.Volumes = append(req.Volumes, v) })
	}
	type outcome struct {
		req  *scheduler.Request
		host string
	}
	subtests(t, map[string]outcome{
		"no zone named":         {attaching("", "in-b", "in-b-too"), "b"},
		"the same zone named":   {attaching("Hall B", "in-b"), "b"},
		"the default zone":      {attaching("", "in-default"), "c"},
		"an unknown zone":       {attaching("", "unknown"), "a"},
		"locality disabled":     {hinted(attaching("", "in-b"), hoststate.HintLocality, "disabled"), "b"},
		"only hinted":           {hinted(attaching("", "in-b"), hoststate.HintVolume, "on-d"), "d"},
		"a new volume":          {creating(hoststate.VolumeRequest{SizeGB: 1, TypeName: "second"}), "b"},
		"not on a foreign pool": {creating(hoststate.VolumeRequest{SizeGB: 1}), "a"},
		"a move":                {with(attaching("", "in-b"), moving), "b"},
		"a move in its zone":    {with(attaching("Hall A", "in-b"), moving), "a"},
		"a move, two zones":     {with(attaching("", "in-b", "in-a"), moving), "a"},
		"a move, default zone":  {with(attaching("", "in-default"), moving), "a"},
		"a move, no such zone":  {with(attaching("", "in-storage"), moving), "a"},
		"the volume's own word": {attaching("", "retyped"), "b"},
	}, func(t *testing.T, c outcome) { assert.Equal(t, c.host, r.place(c.req).Host) })

	assert.Equal(t, "a", start(t, zonedCloud, setup{}).place(attaching("", "in-b", "in-a")).Host, "by default")
}

func TestWithoutCrossZoneAttachZonesThatDifferAreRefused(t *testing.T) {
	r := start(t, zonedCloud, setup{config: noCrossZoneAttach})
	assert.Contains(t, r.fail(attaching("", "in-a", "in-b"), scheduler.BadRequest).Public,
		"different availability zones (Hall A, Hall B)")
	assert.Contains(t, r.fail(attaching("Hall A", "in-b"), scheduler.BadRequest).Public,
		"zone Hall A, its volumes are in Hall B")

	explained := with(attaching("", "in-storage"), func(req *scheduler.Request) { req.Explain = true })
	assert.Equal(t, scheduler.Verdict{
		Name: "a", RejectedBy: "VolumeZoneFilter", Reason: "is in zone Hall A, not storage, where the volumes are",
	}, r.fail(explained, scheduler.NoValidHost).Decision.Hosts[0])
}
