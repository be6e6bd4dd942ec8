//go:build openstack

package cells_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func holds(condition bool) error {
	if !condition {
		return errors.New("not yet")
	}
	return nil
}

const blockedWrites = `SELECT COUNT(*) FROM information_schema.processlist
	WHERE info LIKE 'UPDATE compute_nodes %' AND time_ms > 500`

// lockNode stops a compute node in the middle of its claim, as it is about to write its row.
func lockNode(lab mariadb, host string) (unlock func()) {
	id := lab.value(`SELECT id FROM nova.compute_nodes WHERE host = ? AND deleted = 0`, host)
	ctx, cancel := context.WithTimeout(lab.t.Context(), 30*time.Second) // A failing test must not stall the node.
	lab.t.Cleanup(cancel)
	tx, err := lab.db.BeginTx(ctx, nil)
	require.NoError(lab.t, err)
	_, err = tx.Exec(`SELECT id FROM nova.compute_nodes WHERE id = ? FOR UPDATE`, id)
	require.NoError(lab.t, err)
	return func() { require.NoError(lab.t, tx.Rollback()) }
}

func TestAHeartbeatShowsInNovasListOfServices(t *testing.T) {
	lab, host := labDatabase(t), "berth-test-"+uuid.NewString()
	defer lab.exec(`DELETE FROM nova.services WHERE host = ?`, host)
	cells := open(t, novadb.Options{API: lab.url("nova_api"), Main: lab.url("nova")})
	require.NoError(t, cells.ReportUp(t.Context(), host))

	type service struct{ Binary, Status, State string }
	var list struct{ Services []service }
	cloudtest.SignIn(t, "admin").Nova.Must(t, http.MethodGet, "/os-services?host="+host, nil, &list)
	assert.Equal(t, []service{{"nova-scheduler", "enabled", "up"}}, list.Services)
}

func TestAPinnedServerIsArrivingUntilItsNodeCountsIt(t *testing.T) {
	lab, env := labDatabase(t), cloudtest.New(t)
	nova := cloudtest.Microversion(env.Admin.Nova, "2.74")
	cells := open(t, novadb.Options{API: lab.url("nova_api")})
	flavor := env.NewFlavor(t, "pinned", 512, object{"hw:cpu_policy": "dedicated"})
	v := watch(t, cells)
	var id string
	arrives := func(host, claiming string, start func()) {
		t.Helper()
		unlock := lockNode(lab, host)
		free := freeCPUs(v.fresh().host(host))
		start()
		berthtest.Eventually(t, "the node begins its claim", func() error {
			blocked := lab.value(blockedWrites) != "0"
			begun := lab.value(claiming, id, host) == "1"
			if blocked && !begun { // Other work of the node's, such as its periodic update, is ahead of the claim.
				unlock()
				unlock = lockNode(lab, host)
			}
			return holds(begun)
		})
		assert.Contains(t, v.fresh().host(host).Arriving, id)
		assert.Equal(t, free, freeCPUs(v.host(host)))
		unlock()
		berthtest.Eventually(t, "it has arrived", func() error { return holds(!slices.Contains(v.fresh().host(host).Arriving, id)) })
		assert.Contains(t, v.host(host).Instances, id)
		assert.Equal(t, free-1, freeCPUs(v.host(host)))
	}
	instance := func() novadb.Instance {
		found, err := cells.Instances(t.Context(), []string{id})
		require.NoError(t, err)
		return found[id]
	}
	act := func(action object) { nova.Must(t, http.MethodPost, "/servers/"+id+"/action", action, nil) }
	const moving = `SELECT COUNT(*) FROM nova.migrations WHERE instance_uuid = ? AND dest_compute = ? AND dest_host IS NOT NULL`

	arrives("node1", `SELECT COUNT(*) FROM nova.instances WHERE uuid = ? AND host = ?`, func() {
		id = env.Boot("pinned").With("flavorRef", flavor).With("networks", "none").With("host", "node1").Create(t, nova)
	})
	env.AwaitActive(t, id)
	assert.Equal(t, novadb.Instance{Exists: true, Host: "node1", Node: "node1", Cell: v.host("node1").Cell}, instance())
	lab.exec("INSERT INTO nova.instance_system_metadata (instance_uuid, `key`, value, deleted) "+
		"VALUES (?, 'image_os_distro', ?, 0)", id, "plan9")
	require.NoError(t, v.RefreshHosts(t.Context(), "node1"))
	assert.EqualValues(t, 1, v.host("node1").ImageProperties["os_distro=plan9"])

	arrives("node3", moving, func() { act(object{"migrate": object{"host": "node3"}}) })
	require.Equal(t, "VERIFY_RESIZE", env.AwaitServer(t, id).Status)
	assert.True(t, instance().Migrating)
	assert.Contains(t, v.fresh().host("node1").Instances, id)
	assert.NotContains(t, v.host("node1").Arriving, id)
	act(object{"confirmResize": nil})
	berthtest.Eventually(t, "the source is freed", func() error { return holds(!v.fresh().host("node1").HasInstance(id)) })
	env.AwaitActive(t, id)

	nova.Must(t, http.MethodDelete, "/servers/"+id, nil, nil)
	berthtest.Eventually(t, "it is gone", func() error { return holds(!v.fresh().host("node3").HasInstance(id)) })
}
