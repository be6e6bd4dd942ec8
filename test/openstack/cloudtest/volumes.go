package cloudtest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// Volume is a volume as Cinder shows it to an admin.
type Volume struct {
	ID, Name, Status string
	Size             int
	Type             string `json:"volume_type"`
	Pool             string `json:"os-vol-host-attr:host"`
	MigrationStatus  string `json:"migration_status"`
}

// NewVolume creates an available 1 GB volume on a host's pool and returns its id.
// Further fields of Cinder's request, such as "size" or "imageRef", may follow.
func (e *Env) NewVolume(t testing.TB, owner *Account, on Host, fields ...Object) string {
	t.Helper()
	volume := Object{"name": e.Name(on.Name), "size": 1}
	for _, more := range fields {
		maps.Copy(volume, more)
	}
	var answer struct{ Volume named }
	owner.Cinder.Must(t, http.MethodPost, "/volumes", Object{
		"volume":                     volume,
		"OS-SCH-HNT:scheduler_hints": Object{"query": fmt.Sprintf(`["=", "$backend_id", %q]`, on.Pool)},
	}, &answer)
	created := e.AwaitVolume(t, answer.Volume.ID, func(v Volume) bool { return v.Status == "available" })
	require.Equal(t, on.Pool, created.Pool, "Cinder ignored the query hint; does it have etc/cinder/berth.conf?")
	return created.ID
}

// NewVolumes creates one volume on each of Hosts, and returns their ids in that order.
func (e *Env) NewVolumes(t testing.TB, owner *Account) []string {
	t.Helper()
	ids := make([]string, len(e.Hosts))
	for i, host := range e.Hosts {
		ids[i] = e.NewVolume(t, owner, host)
	}
	return ids
}

// MigrateVolume moves a volume to a host's pool and waits until it is there.
func (e *Env) MigrateVolume(t testing.TB, id string, to Host) {
	t.Helper()
	e.Admin.Cinder.Must(t, http.MethodPost, "/volumes/"+id+"/action", Object{"os-migrate_volume": Object{"host": to.Pool}}, nil)
	e.AwaitVolume(t, id, func(v Volume) bool { return v.Pool == to.Pool && v.MigrationStatus == "success" })
}

// AwaitVolume returns a volume once done accepts it, and ends the test if it fails first.
func (e *Env) AwaitVolume(t testing.TB, id string, done func(Volume) bool) Volume {
	t.Helper()
	var volume Volume
	berthtest.Eventually(t, "the volume is as expected", func() error {
		volume = Volume{}
		e.Admin.Cinder.Call(t, http.MethodGet, "/volumes/"+id, nil).Expect(t, http.StatusOK).DecodeKey(t, "volume", &volume)
		if done(volume) {
			return nil
		}
		require.NotContains(t, []string{volume.Status, volume.MigrationStatus}, "error", "%+v", volume)
		return fmt.Errorf("it is %+v", volume)
	})
	return volume
}

// Volumes lists the volumes that have a name made by Name.
func (e *Env) Volumes(t testing.TB) []Volume {
	t.Helper()
	volumes := list[Volume](t, e.Admin.Cinder, "/volumes/detail?all_tenants=1", "volumes")
	return slices.DeleteFunc(volumes, func(v Volume) bool { return !strings.HasPrefix(v.Name, e.prefix) })
}

// deleteVolumes keeps asking, because a deleted server's volumes take a moment to detach.
func (e *Env) deleteVolumes(t testing.TB) {
	t.Helper()
	berthtest.Eventually(t, "the test's volumes are gone", func() error {
		volumes := e.Volumes(t)
		for _, volume := range volumes {
			if volume.Status != "deleting" {
				e.Admin.Cinder.Call(t, http.MethodDelete, "/volumes/"+volume.ID, nil)
			}
		}
		return none(volumes)
	})
}
