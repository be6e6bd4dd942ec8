//go:build openstack

package cinder

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// on is the hint that leaves a volume only one host's pool.
func on(host cloudtest.Host) object {
	return object{"query": fmt.Sprintf(`["=", "$backend_id", %q]`, host.Pool)}
}

func localTo(serverID string) object { return object{"local_to_instance": serverID} }

// tryCreate asks for a volume of 1 GB, unless the fields say otherwise, and returns its id at once.
func (r *rig) tryCreate(cinder berthtest.Client, hints, fields object) (string, error) {
	volume := object{"name": r.Name("volume"), "size": 1}
	maps.Copy(volume, fields)
	body := object{"volume": volume}
	if hints != nil {
		body["OS-SCH-HNT:scheduler_hints"] = hints
	}
	var answer struct{ Volume cloudtest.Volume }
	err := cinder.Try(http.MethodPost, "/volumes", body, &answer)
	return answer.Volume.ID, err
}

func (r *rig) create(t *testing.T, as *cloudtest.Account, hints, fields object) string {
	t.Helper()
	id, err := r.tryCreate(as.Cinder, hints, fields)
	require.NoError(t, err)
	return id
}

// act begins one of Cinder's actions on a volume, as an admin.
func (r *rig) act(t *testing.T, id, action string, arguments object) {
	t.Helper()
	r.Admin.Cinder.Must(t, http.MethodPost, "/volumes/"+id+"/action", object{action: arguments}, nil)
}

// atRest returns a volume once Cinder has done with it, for better or worse.
func (r *rig) atRest(t *testing.T, id string) (volume cloudtest.Volume) {
	t.Helper()
	berthtest.Eventually(t, "the volume is at rest", func() error {
		volume = cloudtest.Volume{}
		r.Admin.Cinder.Call(t, http.MethodGet, "/volumes/"+id, nil).Expect(t, http.StatusOK).DecodeKey(t, "volume", &volume)
		if strings.HasSuffix(volume.Status, "ing") || strings.HasSuffix(volume.MigrationStatus, "ing") {
			return fmt.Errorf("it is %+v", volume)
		}
		return nil
	})
	return volume
}

// assertOn checks that a volume ends up available in a host's pool, and returns it.
func (r *rig) assertOn(t *testing.T, host cloudtest.Host, id string) cloudtest.Volume {
	t.Helper()
	volume := r.atRest(t, id)
	assert.Equal(t, "available", volume.Status, "%+v", volume)
	assert.Equal(t, host.Pool, volume.Pool, "%+v", volume)
	return volume
}

// assertFailed checks that a new volume gets no pool.
func (r *rig) assertFailed(t *testing.T, id string) {
	t.Helper()
	volume := r.atRest(t, id)
	assert.Equal(t, "error", volume.Status, "%+v", volume)
	assert.Empty(t, volume.Pool)
}

func (r *rig) newVolume(t *testing.T, host cloudtest.Host, sizeGB int) string {
	t.Helper()
	return r.assertOn(t, host, r.create(t, r.Member, on(host), object{"size": sizeGB})).ID
}

func (r *rig) newSnapshot(t *testing.T, volumeID string) string {
	t.Helper()
	var answer struct{ Snapshot struct{ ID, Status string } }
	r.Member.Cinder.Must(t, http.MethodPost, "/snapshots", object{"snapshot": object{"volume_id": volumeID}}, &answer)
	berthtest.Eventually(t, "the snapshot is available", func() error {
		r.Member.Cinder.Must(t, http.MethodGet, "/snapshots/"+answer.Snapshot.ID, nil, &answer)
		require.NotEqual(t, "error", answer.Snapshot.Status)
		if answer.Snapshot.Status != "available" {
			return fmt.Errorf("it is %s", answer.Snapshot.Status)
		}
		return nil
	})
	return answer.Snapshot.ID
}

// usedGB adds up the volumes in a host's pool.
func (r *rig) usedGB(t *testing.T, host cloudtest.Host) (used int) {
	t.Helper()
	for _, volume := range append(r.volumes(t), r.older...) {
		if volume.Pool == host.Pool {
			used += volume.Size
		}
	}
	return used
}

// freeGB returns a pool's room, once Berth holds none and the pool's report counts every volume.
func (r *rig) freeGB(t *testing.T, host cloudtest.Host) int {
	t.Helper()
	r.berth.AwaitNoClaims(t)
	return r.AwaitPool(t, host, func(p cloudtest.Pool) bool {
		return p.Capabilities.FreeGB == p.Capabilities.TotalGB-r.usedGB(t, host)
	}).Capabilities.FreeGB
}
