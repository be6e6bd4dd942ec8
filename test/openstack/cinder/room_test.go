//go:build openstack

package cinder

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestFiftyCreatesAtOnceOverbookNothing(t *testing.T) {
	const creates, sizeGB, roomGB, bootGB = 50, 10, 105, 40
	r := newRig(t, patient)
	for _, host := range r.Hosts {
		r.create(t, r.Member, on(host), object{"size": r.freeGB(t, host) - roomGB})
	}
	for _, host := range r.Hosts {
		r.AwaitPool(t, host, func(p cloudtest.Pool) bool { return p.Capabilities.FreeGB == roomGB })
	}
	r.berth.AwaitNoClaims(t)
	_, finishBoot := r.pausedBoot(t, r.Hosts[0], bootGB)

	fit := map[string]int{
		r.Hosts[0].Pool: (roomGB - bootGB) / sizeGB, r.Hosts[1].Pool: roomGB / sizeGB, r.Hosts[2].Pool: roomGB / sizeGB,
	}
	byPool := map[string]int{}
	succeeds := func(id string) bool {
		volume := r.atRest(t, id)
		if volume.Status != "available" {
			r.assertFailed(t, id)
			return false
		}
		byPool[volume.Pool]++
		return true
	}

	ids := make([]string, creates)
	require.NoError(t, berthtest.Parallel(creates, creates, func(i int) (err error) {
		ids[i], err = r.tryCreate(r.Member.Cinder, nil, object{"size": sizeGB})
		return err
	}))
	placed := slices.DeleteFunc(ids, func(id string) bool { return !succeeds(id) })
	t.Logf("%d succeeded at once: %v", len(placed), byPool)
	require.NotEmpty(t, placed)

	// A volume counts twice between a report that has it and the end of its hold. Those refused for that fit afterwards.
	for len(placed) > 0 {
		for _, id := range placed {
			r.awaitNoHold(t, id)
		}
		for placed = nil; ; {
			id := r.create(t, r.Member, nil, object{"size": sizeGB})
			if !succeeds(id) {
				break
			}
			placed = append(placed, id)
		}
	}
	assert.Equal(t, fit, byPool)

	finishBoot()
	for _, host := range r.Hosts {
		assert.GreaterOrEqual(t, r.freeGB(t, host), 0, host.Pool)
	}
}

// operationGB is the room that each operation takes.
const operationGB = 20

// An operation needs room in the first host's pool. begin returns the id of the volume that it is for.
type operation struct {
	begin func(*testing.T) string
	// refused checks what is left of the volume if there is no room.
	refused func(*testing.T, string)
	// sizeGB is that of the volume if there is.
	sizeGB int
}

// newOperations creates the volumes that the operations work on.
func (r *rig) newOperations(t *testing.T) map[string]operation {
	here, there := r.Hosts[0], r.Hosts[1]
	source, grown := r.newVolume(t, here, operationGB), r.newVolume(t, here, 1)
	migrated, retyped := r.newVolume(t, there, operationGB), r.newVolume(t, there, operationGB)
	snapshot := r.newSnapshot(t, source)

	creation := func(hints, fields object) operation {
		fields["size"] = operationGB
		return operation{func(t *testing.T) string { return r.create(t, r.Member, hints, fields) }, r.assertFailed, operationGB}
	}
	action := func(id, name string, arguments object, sizeGB int) operation {
		before := r.atRest(t, id)
		begin := func(t *testing.T) string {
			r.act(t, id, name, arguments)
			return id
		}
		unchanged := func(t *testing.T, id string) {
			after := r.atRest(t, id)
			after.MigrationStatus = before.MigrationStatus
			assert.Equal(t, before, after)
		}
		return operation{begin, unchanged, sizeGB}
	}
	return map[string]operation{
		"create":        creation(on(here), object{}),
		"clone":         creation(nil, object{"source_volid": source}),
		"from snapshot": creation(nil, object{"snapshot_id": snapshot}),
		"extend":        action(grown, "os-extend", object{"new_size": 1 + operationGB}, 1+operationGB),
		"migrate":       action(migrated, "os-migrate_volume", object{"host": here.Pool}, operationGB),
		"retype":        action(retyped, "os-retype", object{"new_type": "on-" + here.Name, "migration_policy": "on-demand"}, operationGB),
	}
}

// refusesWhatABootHolds has a boot hold nearly all of a pool that Cinder sees as nearly empty.
func (r *rig) refusesWhatABootHolds(t *testing.T, operations map[string]operation) {
	const roomGB = operationGB - 1
	host := r.Hosts[0]
	heldGB := r.freeGB(t, host) - roomGB
	id, finishBoot := r.pausedBoot(t, host, heldGB)
	subtests := map[string]func(*testing.T){}
	for name, operation := range operations {
		subtests[name] = func(t *testing.T) {
			volume := operation.begin(t)
			operation.refused(t, volume)
			r.assertNoRoom(t, volume, host, operationGB, roomGB, heldGB)
			assert.Empty(t, r.holds(t, volume))
		}
	}
	together(t, subtests)
	finishBoot()
	r.deleteServer(t, id)
}

func (r *rig) holdsRoomFor(t *testing.T, operations map[string]operation) {
	host, subtests := r.Hosts[0], map[string]func(*testing.T){}
	for name, operation := range operations {
		subtests[name] = func(t *testing.T) {
			volume := operation.begin(t)
			r.awaitHold(t, volume, host, operationGB)
			assert.Equal(t, operation.sizeGB, r.assertOn(t, host, volume).Size)
		}
	}
	together(t, subtests)
}
