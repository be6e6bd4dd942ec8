//go:build openstack

package rollout_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/planning/rebalance"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/openstack/cloudtest"
	"github.com/berth/berth/test/rollouttest"
)

func TestARebalanceMakesRoomForARefusedFlavor(t *testing.T) {
	cloudtest.NeedLab(t, "it fills three equal hosts")
	l := openLab(t)
	a, b, c := l.Hosts[0], l.Hosts[1], l.Hosts[2]
	// Sizes are in percent of a host's memory.
	whole := l.FreeMemoryMB(t, a)
	sized := func(name string, percent int) cloudtest.Boot {
		return l.Boot(name).With("networks", "none").With("flavorRef", l.NewFlavor(t, name, whole*percent/100))
	}
	tied := sized("tied", 42).With("host", a.Name).With("block_device_mapping_v2", []object{
		{"uuid": l.Image, "source_type": "image", "destination_type": "local", "boot_index": 0},
		{"uuid": l.NewVolume(t, l.Admin, a), "source_type": "volume", "destination_type": "volume", "boot_index": -1},
	}).Create(t, l.nova)
	light, heavy := sized("light", 44).With("host", b.Name).Create(t, l.nova), sized("heavy", 46).With("host", c.Name).Create(t, l.nova)
	for _, id := range []string{tied, light, heavy} {
		l.AwaitActive(t, id)
	}
	large := sized("large", 60)
	refused := l.AwaitServer(t, large.Create(t, l.nova))
	require.Equal(t, "ERROR", refused.Status)
	assert.Contains(t, refused.Fault.Message, "No valid host")
	berth, v1 := l.berth(t, "true")
	request := object{"flavor": object{"id": large.Server["flavorRef"]}}
	v1.Call(t, http.MethodPost, "/schedule", request).Expect(t, http.StatusConflict)

	var plan rebalance.Plan
	v1.Must(t, http.MethodPost, "/rebalance/plan", object{"goal": "make_room", "request": request}, &plan)
	require.True(t, plan.Reached, plan.Reason)
	require.Len(t, plan.Moves, 1)
	assert.Equal(t, []string{light, b.Name, c.Name}, []string{plan.Moves[0].InstanceID, plan.Moves[0].From, plan.Moves[0].To},
		"the smallest stays with its volume")

	r := rollouttest.Start(t, v1, object{"action": "rebalance", "moves": plan.Moves, "approved": true})
	r.Await(t, "the move has begun", func(s rollout.Status) bool { return len(s.Hosts[0].Moves) > 0 })
	berth.Kill(t)
	berth.Start(t)
	r.AwaitEnd(t, rollout.Succeeded)
	assert.Equal(t, c.Name, l.AwaitActive(t, light).Host)
	var migrations struct{ Migrations []struct{ Status string } }
	l.nova.Must(t, http.MethodGet, "/os-migrations?instance_uuid="+light, nil, &migrations)
	assert.Len(t, migrations.Migrations, 1)
	berth.AwaitNoClaims(t)
	assert.Equal(t, b.Name, l.AwaitActive(t, large.Create(t, berth.Nova(l.Admin).With("OpenStack-API-Version", "compute 2.74"))).Host)

	// The second move needs the room that the first frees, and the third is not allowed.
	small := l.AwaitActive(t, sized("small", 30).With("host", b.Name).Create(t, l.nova)).ID
	status := rollouttest.Start(t, v1, object{"action": "rebalance", "budget": 3, "max_failures": 3, "approved": true,
		"moves": []rollout.PlannedMove{
			{InstanceID: light, From: c.Name, To: a.Name}, {InstanceID: small, From: b.Name, To: c.Name},
			{InstanceID: tied, From: a.Name, To: b.Name},
		},
	}).AwaitEnd(t, rollout.Failed)
	assert.Equal(t, []string{a.Name, c.Name, a.Name},
		[]string{l.AwaitActive(t, light).Host, l.AwaitActive(t, small).Host, l.AwaitActive(t, tied).Host}, "%+v", status)
	assert.Equal(t, 2, slices.IndexFunc(status.Hosts, func(h rollout.HostStatus) bool { return h.Step == rollout.StepFailed }))
	assert.Contains(t, status.Hosts[2].Error, "it cannot move to "+b.Name)
}
